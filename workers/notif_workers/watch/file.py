"""Follow a file through rotation, truncation and our own restarts."""

import contextlib
import hashlib
import os
import time
from pathlib import Path
from typing import BinaryIO

import structlog

from notif_workers.watch.lines import Feed, Position, next_line, pause

log = structlog.get_logger()

_LOOK_EVERY = 0.2
# A last line that has no end yet is taken as it is once it has stayed so for this long.
_UNFINISHED_FOR = 2.0
_MARK_BYTES = 256


class FileFollower:
    def __init__(self, path: str, source: str) -> None:
        self._path = Path(os.path.abspath(os.path.expanduser(path)))
        self._position = Position("file", str(self._path), source)
        self._file: BinaryIO | None = None
        self._offset = 0
        self._mark = ""
        # New each time that reading starts from the top, so that equal lines at equal places still count.
        self._pass = os.urandom(4).hex()
        self._unfinished: tuple[int, float] | None = None

    def skip_the_past(self) -> None:
        """For a log that is seen for the first time: what it holds already is old news."""
        if self._position.load() is None:
            try:
                with self._path.open("rb") as file:
                    self._offset = file.seek(0, os.SEEK_END)
                    self._save(file)
            except OSError:
                self._position.save(inode=None)

    def follow(self, feed: Feed) -> None:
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
        if self._file:
            self._file.close()

    def _resume(self) -> BinaryIO:
        saved = self._position.load() or {}
        if inode := saved.get("inode"):
            # It may have been rotated while we were away, and then its end is in a neighbour.
            for candidate in (self._path, *self._path.parent.glob(f"{self._path.stem}*")):
                with contextlib.suppress(OSError):
                    if candidate.stat().st_ino == inode:
                        self._offset, self._mark, self._pass = saved["offset"], saved["mark"], saved["reading"]
                        return candidate.open("rb")
        return self._from_the_top(self._path.open("rb"))

    def _from_the_top(self, file: BinaryIO) -> BinaryIO:
        self._offset, self._pass = 0, os.urandom(4).hex()
        self._save(file)
        return file

    def _read(self, file: BinaryIO, feed: Feed) -> None:
        # Not by size alone: a truncated file may have grown past our place since the last look.
        if self._mark != self._mark_of(file):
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
            if not feed.take(line, f"{self._pass}:{self._offset}"):
                break
            self._offset = file.tell()
        self._save(file)
        if is_rotated and not feed.stopping():
            self._file = self._from_the_top(self._path.open("rb"))
            file.close()

    def _is_rotated(self, file: BinaryIO) -> bool:
        """Only once the new file has something in it: until then its writer may still be using the old one."""
        with contextlib.suppress(FileNotFoundError):
            found = self._path.stat()
            return found.st_size > 0 and not os.path.samestat(found, os.fstat(file.fileno()))
        return False

    def _stays_unfinished(self, end: int) -> bool:
        if self._unfinished is None or self._unfinished[0] != end:
            self._unfinished = end, time.monotonic()
        return time.monotonic() - self._unfinished[1] > _UNFINISHED_FOR

    def _mark_of(self, file: BinaryIO) -> str:
        size = min(self._offset, _MARK_BYTES)
        return hashlib.sha256(os.pread(file.fileno(), size, self._offset - size)).hexdigest()[:16]

    def _save(self, file: BinaryIO) -> None:
        self._mark, inode = self._mark_of(file), os.fstat(file.fileno()).st_ino
        self._position.save(inode=inode, offset=self._offset, mark=self._mark, reading=self._pass)
