"""What every kind of log shares: bounded lines, emitting them, and a saved position."""

import contextlib
import hashlib
import io
import json
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import structlog

from notif_router import emit_many, settings
from notif_router.sources import Arguments
from notif_router.sources.logs.events import LogReader, Place
from notif_router.sources.logs.line import LONGEST_LINE, read_line
from notif_router.support.text import write_atomically

log = structlog.get_logger()

Stopping = Callable[[], bool]
T = TypeVar("T")

# In UTF-16 a NUL stands between the two.
_LINE_END = re.compile(rb"\r\0?\n|[\r\n]")
_LINES_READ_AHEAD = 100
_PAUSE = 0.2


class StoppedError(Exception):
    """The watch was stopped while an event could not be sent. Its position must not be saved."""


def next_line(stream: io.BufferedReader) -> tuple[bytes, bool]:
    """A line, cut if it is huge, and whether it has its end."""
    line = b""
    while waiting := stream.peek():
        end = _LINE_END.search(waiting)
        line = (line + stream.read(end.end() if end else len(waiting)))[:LONGEST_LINE]
        if end:
            return line, True
    return line, False


def all_lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """It gives None whenever the stream pauses, so that a line need not wait for the next."""
    lines: queue.Queue[bytes] = queue.Queue(_LINES_READ_AHEAD)
    # With a descriptor of its own, a read that is still blocked at exit holds nobody's lock.
    own = open(os.dup(stream.fileno()), "rb")  # noqa: SIM115

    def read() -> None:
        with contextlib.suppress(OSError), own:
            while line := next_line(own)[0]:
                lines.put(line)
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            line = lines.get(timeout=_PAUSE)
        except queue.Empty:
            yield None
            continue
        if not line:
            return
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

    def take(self, raw: bytes, place: Place) -> None:
        self.lines += 1
        self._emit(self.reader.read(read_line(raw), time.time(), place))

    def flush(self, *, at_the_end: bool = False) -> None:
        self._emit(self.reader.flush() if at_the_end else self.reader.flush(time.time()))

    def resume_at(self, position: T) -> T:
        """From where a restart must read, given where reading stands, so that it loses no event."""
        held = self.reader.oldest_held
        return cast(T, held.position) if held else position

    def _emit(self, events: list[Arguments]) -> None:
        for arguments in events:
            # Waiting loses nothing, since the log keeps its lines.
            while (receipt := emit_many([arguments])[0]).status == "rejected":
                log.error("event_rejected", reason=receipt.reason)
                pause(5, self.stopping)
                if self.stopping():
                    raise StoppedError
            self.events += 1
            log.info("line_matched", event_id=receipt.id, name=arguments["event"], source=arguments["source"])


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
