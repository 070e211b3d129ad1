"""What every kind of log shares: bounded lines, emitting them, and a saved position."""

import contextlib
import hashlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import structlog

from notif_router import emit_many, settings
from notif_router.sources.log_events import LogReader
from notif_router.sources.log_line import LONGEST_LINE, read_line
from notif_router.support.text import write_atomically

log = structlog.get_logger()

Stopping = Callable[[], bool]


def next_line(stream: IO[bytes]) -> tuple[bytes, bool]:
    """A line, cut if it is huge, and whether it has its end."""
    line = rest = stream.readline(LONGEST_LINE)
    while len(rest) == LONGEST_LINE and not rest.endswith(b"\n"):
        rest = stream.readline(LONGEST_LINE)
    return line, rest.endswith(b"\n")


def all_lines(stream: IO[bytes]) -> Iterator[bytes]:
    while line := next_line(stream)[0]:
        yield line


def pause(seconds: float, stopping: Stopping) -> None:
    until = time.monotonic() + seconds
    while not stopping() and time.monotonic() < until:
        time.sleep(0.05)


class Feed:
    def __init__(self, reader: LogReader, stopping: Stopping) -> None:
        self.reader = reader
        self.lines = self.events = 0
        self.stopping = stopping

    def take(self, raw: bytes, place: str | None = None) -> bool:
        """`place` names the line for good, so that it counts once if it is read again. False if it is not out."""
        self.lines += 1
        arguments = self.reader.read(read_line(raw), time.time())
        if arguments is None:
            return True
        # Waiting loses nothing, since the log keeps its lines.
        while (receipt := emit_many([arguments | {"event_id": place}])[0]).status == "rejected":
            log.error("event_rejected", reason=receipt.reason)
            pause(5, self.stopping)
            if self.stopping():
                return False
        self.events += 1
        log.info("line_matched", event_id=receipt.id, name=arguments["event"], source=arguments["source"])
        return True


class Position:
    def __init__(self, *identity: str) -> None:
        name = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        self._path = Path(settings.home(), "watch", f"{name}.json")
        self._saved: dict[str, Any] | None = None

    def load(self) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, ValueError):
            self._saved = dict(json.loads(self._path.read_bytes()))
        return self._saved

    def save(self, **facts: Any) -> None:
        if (record := {"v": 1, **facts}) != self._saved:
            try:
                settings.make_private_folder(settings.home())
                settings.make_private_folder(str(self._path.parent))
                write_atomically(self._path, json.dumps(record), sync=False)
            except OSError as error:
                log.warning("position_not_saved", cause=error.strerror)
            self._saved = record
