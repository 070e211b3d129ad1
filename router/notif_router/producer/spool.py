"""Events kept on disk while Redis cannot take them.

A file is a header line, then one event a line. Each process appends to a file of its own and anyone may
drain it; whoever touches a file holds its lock. The header says how far the file has been sent.
"""

import contextlib
import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from notif_router import limits, settings
from notif_router.model.flows import AnyInlet, Flow, in_chunks
from notif_router.store.tags import tag_of

_FILE_BYTES = limits.MIB
_SECONDS_BETWEEN_MEASURES = 0.25
_SUFFIX = ".jsonl"


class SpoolError(Exception):
    """The event is not on disk. The message says why."""


@dataclass
class Drained:
    sent: int = 0
    torn: int = 0


class Spool:
    def __init__(self, flow: Flow = "events") -> None:
        self._home = settings.home()
        if flow == "events":
            self.folder = os.path.join(self._home, "spool")
            self._cap = limits.SPOOL_BYTES
        else:
            self.folder = os.path.join(self._home, f"spool-{flow}")
            self._cap = limits.CALLS_SPOOL_BYTES
        # Re-entrant, since a signal handler may emit while its thread is in here.
        self._guard = threading.RLock()
        self._file: BinaryIO | None = None
        self._room = 0
        self._measured_at = 0.0
        self._last_written = ""

    def append(self, payload: bytes) -> None:
        """Not synced to the disk: the event survives the end of any process, but maybe not a power cut."""
        line = payload + b"\n"
        with self._guard:
            try:
                self._reserve(len(line))
                file = self._locked_file()
                try:
                    _write_whole(file, line)
                finally:
                    fcntl.flock(file, fcntl.LOCK_UN)
                self._last_written = str(file.name)
            except OSError as error:
                # The line may be half written, so the next event goes to a new file.
                self.close()
                raise SpoolError(f"the spool {self.folder} cannot be written: {error.strerror}") from None

    def close(self) -> None:
        if self._file is not None:
            with contextlib.suppress(OSError):
                self._file.close()
            self._file = None

    def holds_own_events(self) -> bool:
        return os.path.exists(self._last_written)

    def files(self) -> list[str]:
        """Oldest first."""
        try:
            names = sorted(os.listdir(self.folder))
        except OSError:
            return []
        return [os.path.join(self.folder, name) for name in names if name.endswith(_SUFFIX)]

    def waiting(self) -> Iterator[bytes]:
        """The events that are not yet sent."""
        for path in self.files():
            with contextlib.suppress(OSError), open(path, "rb") as file:
                lines, skip = _read(file)
                yield from (line for line in lines[skip:] if line.endswith(b"}"))

    def count(self) -> int:
        return sum(1 for _ in self.waiting())

    def drain(self, inlet: AnyInlet, until: float | None = None) -> Drained:
        """Send every file that nobody else holds. Raises NotStoredError when Redis stops taking events."""
        drained = Drained()
        for path in self.files():
            with contextlib.suppress(OSError), open(path, "r+b", buffering=0) as file:
                if _try_lock(file):
                    try:
                        if _send_file(file, inlet, drained, until):
                            os.unlink(path)
                    finally:
                        # Closing is not enough: a child forked meanwhile would keep the lock.
                        fcntl.flock(file, fcntl.LOCK_UN)
            if until is not None and time.monotonic() > until:
                break
        return drained

    def _reserve(self, size: int) -> None:
        # Other processes write and drain too, so the measure is taken again often.
        if time.monotonic() - self._measured_at > _SECONDS_BETWEEN_MEASURES:
            self._room = self._cap - sum(map(_size_of, self.files()))
            self._measured_at = time.monotonic()
        if size > self._room:
            raise SpoolError(f"the spool {self.folder} is full ({self._cap // limits.MIB} MiB)")
        self._room -= size

    def _locked_file(self) -> BinaryIO:
        while True:
            if self._file is None:
                settings.make_private_folder(self._home)
                settings.make_private_folder(self.folder)
                name = f"{time.time_ns():020d}-{os.urandom(4).hex()}{_SUFFIX}"
                path = os.path.join(self.folder, name)
                self._file = open(path, "xb", buffering=0, opener=_open_private)  # noqa: SIM115
            # Whoever drains a file may hold it for as long as Redis hangs, so we start a new one rather than wait.
            if self._file.tell() < _FILE_BYTES and _try_lock(self._file):
                if self._file.tell() == 0:
                    _write_whole(self._file, _header(0))
                return self._file
            self.close()


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _size_of(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _write_whole(file: BinaryIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _try_lock(file: BinaryIO) -> bool:
    """False when someone holds the file, or has drained and deleted it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return os.fstat(file.fileno()).st_nlink > 0


def _header(lines_sent: int) -> bytes:
    """Of fixed width, so that it can be rewritten in place on a full disk."""
    return b'{"spool":%d,"sent":%10d}\n' % (limits.FORMAT, lines_sent)


def _parse(line: bytes) -> dict[str, object]:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _read(file: BinaryIO) -> tuple[list[bytes], int | None]:
    """The lines, and how many to skip: the header and those sent. None for a file of a later format."""
    lines = file.read().splitlines()
    header = _parse(lines[0]) if lines else {}
    if "spool" not in header:
        return lines, 0
    sent = header.get("sent")
    if header["spool"] != limits.FORMAT or not isinstance(sent, int):
        return lines, None
    return lines, sent + 1


def _send_file(file: BinaryIO, inlet: AnyInlet, drained: Drained, until: float | None) -> bool:
    """True once Redis has every whole line."""
    lines, skip = _read(file)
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
        drained.torn += len(chunk) - len(events)
        sent += len(chunk)
        if skip:
            os.pwrite(file.fileno(), _header(sent), 0)
    return True
