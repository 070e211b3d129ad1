"""One file of a spool: a header line, then one event a line. Whoever touches it holds its lock.

The header says how far the file has been sent. A line that was sent out of turn is overwritten with spaces.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from notif_router import limits
from notif_router.model.flows import AnyInlet, NoRoomError, in_chunks
from notif_router.store.ingest.tags import event_tag, tag_of

# Takes a line of a spool.
IsUrgent = Callable[[bytes], bool]


@dataclass
class Drained:
    sent: int = 0
    torn: int = 0


@contextlib.contextmanager
def locked(path: str) -> Iterator[BinaryIO | None]:
    """Gives None when someone else holds the file. Raises OSError."""
    with open(path, "r+b", buffering=0) as file:
        try:
            yield file if try_lock(file) else None
        finally:
            # Closing is not enough: a child forked meanwhile would keep the lock.
            fcntl.flock(file, fcntl.LOCK_UN)


def is_marked_critical(line: bytes) -> bool:
    # The search is far quicker than parsing, and nearly every line fails it.
    return b'"critical"' in line and _parse(line).get("severity") == "critical"


def try_lock(file: BinaryIO) -> bool:
    """False when someone holds the file, or has drained and deleted it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return os.fstat(file.fileno()).st_nlink > 0


def header(lines_sent: int) -> bytes:
    """Of fixed width, so that it can be rewritten in place on a full disk."""
    return b'{"spool":%d,"sent":%10d}\n' % (limits.FORMAT, lines_sent)


def _parse(line: bytes) -> dict[str, object]:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def read(file: BinaryIO) -> tuple[list[bytes], int | None]:
    """The lines, and how many to skip: the header and those sent. None for a file of a later format."""
    lines = file.read().splitlines()
    first = _parse(lines[0]) if lines else {}
    if "spool" not in first:
        return lines, 0
    sent = first.get("sent")
    if first["spool"] != limits.FORMAT or not isinstance(sent, int):
        return lines, None
    return lines, sent + 1


def send_all(file: BinaryIO, inlet: AnyInlet, drained: Drained, until: float | None) -> bool:
    """True once Redis has every whole line."""
    lines, skip = read(file)
    if skip is None:
        return False
    sent = skip - 1
    for chunk in in_chunks(lines[skip:], len):
        if until is not None and time.monotonic() > until:
            return False
        events = []
        for line in chunk:
            event = _parse(line)
            if event:
                events.append((line, tag_of(event)))
        inlet.store(events, hurried=until is not None)
        drained.sent += len(events)
        drained.torn += sum(not line.isspace() for line in chunk) - len(events)
        sent += len(chunk)
        if skip:
            os.pwrite(file.fileno(), header(sent), 0)
    return True


def send_urgent(file: BinaryIO, inlet: AnyInlet, is_urgent: IsUrgent, *, hurried: bool) -> tuple[int, bool]:
    """Send the urgent lines out of turn. Gives their number, and whether Redis had room for them all."""
    lines, skip = read(file)
    if skip is None:
        return 0, True
    by_tag: dict[str, list[tuple[int, bytes]]] = {}
    offset = sum(len(line) + 1 for line in lines[:skip])
    for line in lines[skip:]:
        if is_urgent(line):
            by_tag.setdefault(event_tag(_parse(line).get("source"), is_urgent=True), []).append((offset, line))
        offset += len(line) + 1

    sent = 0
    for tag, placed in by_tag.items():
        # A source that has used up its share must not hold up the others.
        with contextlib.suppress(NoRoomError):
            for chunk in in_chunks(placed, lambda item: len(item[1])):
                inlet.store([(line, tag) for _, line in chunk], hurried=hurried)
                sent += len(chunk)
                _blank(file, chunk)
    return sent, sent == sum(map(len, by_tag.values()))


def _blank(file: BinaryIO, placed: list[tuple[int, bytes]]) -> None:
    for offset, line in placed:
        # An editor may have changed the line endings, and so the offsets. The line is then sent twice, and counts once.
        if os.pread(file.fileno(), len(line), offset) == line:
            os.pwrite(file.fileno(), b" " * len(line), offset)
