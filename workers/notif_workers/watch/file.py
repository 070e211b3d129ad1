"""Follow a file through rotation, truncation and our own restarts."""

import contextlib
import hashlib
import os
import time
from io import BufferedReader
from pathlib import Path

import structlog

from notif_router.operations.health.watches import why_unreadable
from notif_router.sources.logs.events import Place
from notif_workers.watch.lines import Feed, Position, StoppedError, next_line, pause

log = structlog.get_logger()

_LOOK_EVERY = 0.2
# A last line that has no end yet is taken as it is once it has stayed so for this long.
_UNFINISHED_FOR = 2.0
_MARK_BYTES = 256


class FileFollower:
    def __init__(self, path: str, source: str) -> None:
        self._path = Path(os.path.abspath(os.path.expanduser(path)))
        self._position = Position("file", str(self._path), source)
        self._file: BufferedReader | None = None
        self._offset = 0
        self._mark = ""
        # New each time that reading starts from the top, so that equal lines at equal places still count.
        self._pass = os.urandom(4).hex()
        self._unfinished: tuple[int, float] | None = None

    @property
    def why_unreadable(self) -> str | None:
        return why_unreadable(self._path)

    def skip_the_past(self) -> None:
        """For a log that is seen for the first time: what it holds already is old news."""
        if self._position.load() is None:
            try:
                with self._path.open("rb") as file:
                    self._save(file, file.seek(0, os.SEEK_END))
            except OSError:
                self._position.save(inode=None)

    def follow(self, feed: Feed) -> None:
        with contextlib.suppress(StoppedError):
            self._follow(feed)
        if self._file:
            self._file.close()

    def _follow(self, feed: Feed) -> None:
        complaint = None
        while not feed.stopping():
            try:
                self._file = self._file or self._resume()
                self._read(self._file, feed)
                complaint = None
            except OSError as error:
                if complaint != error.strerror:
                    log.warning("log_unreadable", file=str(self._path), cause=(complaint := error.strerror))
            pause(_LOOK_EVERY, feed.stopping)
        feed.flush(at_the_end=True)
        if self._file:
            self._save(self._file, self._offset)

    def _resume(self) -> BufferedReader:
        saved = self._position.load() or {}
        if inode := saved.get("inode"):
            # It may have been rotated while we were away, and then its end is in a neighbour.
            for candidate in (self._path, *self._path.parent.glob(f"{self._path.stem}*")):
                with contextlib.suppress(OSError):
                    if candidate.stat().st_ino == inode:
                        self._offset, self._mark, self._pass = saved["offset"], saved["mark"], saved["reading"]
                        return candidate.open("rb")
        return self._from_the_top(self._path.open("rb"))

    def _from_the_top(self, file: BufferedReader) -> BufferedReader:
        self._offset, self._mark, self._pass = 0, _mark_of(file, 0), os.urandom(4).hex()
        self._save(file, 0)
        return file

    def _read(self, file: BufferedReader, feed: Feed) -> None:
        # Not by size alone: a truncated file may have grown past our place since the last look.
        if self._mark != _mark_of(file, self._offset):
            feed.flush(at_the_end=True)
            self._from_the_top(file)
        # Asked first, so that nothing written before the rotation is missed.
        is_rotated = self._is_rotated(file)
        # Seeking to the end first drops what the reader had buffered.
        file.seek(0, os.SEEK_END)
        file.seek(self._offset)
        while not feed.stopping():
            line, is_whole = next_line(file)
            if not line or not (is_whole or is_rotated or self._stays_unfinished(file.tell())):
                break
            feed.take(line, Place(f"{self._pass}:{self._offset}", self._offset))
            self._offset = file.tell()
        self._mark = _mark_of(file, self._offset)
        feed.flush(at_the_end=is_rotated)
        self._save(file, feed.resume_at(self._offset))
        if is_rotated and not feed.stopping():
            self._file = self._from_the_top(self._path.open("rb"))
            file.close()

    def _is_rotated(self, file: BufferedReader) -> bool:
        """Only once the new file has something in it: until then its writer may still be using the old one."""
        with contextlib.suppress(FileNotFoundError):
            found = self._path.stat()
            return found.st_size > 0 and not os.path.samestat(found, os.fstat(file.fileno()))
        return False

    def _stays_unfinished(self, end: int) -> bool:
        if self._unfinished is None or self._unfinished[0] != end:
            self._unfinished = end, time.monotonic()
        return time.monotonic() - self._unfinished[1] > _UNFINISHED_FOR

    def _save(self, file: BufferedReader, offset: int) -> None:
        inode = os.fstat(file.fileno()).st_ino
        self._position.save(inode=inode, offset=offset, mark=_mark_of(file, offset), reading=self._pass)


def _mark_of(file: BufferedReader, offset: int) -> str:
    size = min(offset, _MARK_BYTES)
    return hashlib.sha256(os.pread(file.fileno(), size, offset - size)).hexdigest()[:16]
