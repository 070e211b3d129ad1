"""Events kept on disk while Redis cannot take them.

Each process appends to a file of its own, and anyone may drain it.
"""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from typing import BinaryIO

from notif_router import limits, settings
from notif_router.model.flows import AnyInlet, Flow
from notif_router.producer import spool_file
from notif_router.producer.spool_file import Drained, IsUrgent, is_marked_critical
from notif_router.producer.syncer import Syncer
from notif_router.support.phrases import Phrase

_FILE_BYTES = limits.MIB
_SECONDS_BETWEEN_MEASURES = 0.25
_SUFFIX = ".jsonl"


class SpoolError(Exception):
    """The event is not on disk. The message says why."""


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
        self._flow = flow
        self.syncer = Syncer()
        # The size that each file had when it was last searched for urgent events.
        self._searched: dict[str, int] = {}

    def append(self, payload: bytes, *, is_urgent: bool = False) -> None:
        line = payload + b"\n"
        with self._guard:
            try:
                self._reserve(len(line), limits.SPOOL_BYTES_FOR_CRITICALS if is_urgent else 0)
                file = self._locked_file()
                try:
                    _write_whole(file, line)
                finally:
                    fcntl.flock(file, fcntl.LOCK_UN)
                self._last_written = str(file.name)
                self.syncer.add(self._last_written)
            except OSError as error:
                # The line may be half written, so the next event goes to a new file.
                self._abandon_file()
                raise SpoolError(
                    Phrase("the spool {folder} cannot be written: {cause}", folder=self.folder, cause=error.strerror)
                ) from None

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
                lines, skip = spool_file.read(file)
                yield from (line for line in lines[skip:] if line.endswith(b"}"))

    def count(self) -> int:
        return sum(1 for _ in self.waiting())

    def drain(self, inlet: AnyInlet, until: float | None = None) -> Drained:
        """Send every file that nobody else holds. Raises NotStoredError when Redis stops taking events."""
        drained = Drained()
        for path in self.files():
            with contextlib.suppress(OSError), spool_file.locked(path) as file:
                if file and spool_file.send_all(file, inlet, drained, until):
                    os.unlink(path)
            if until is not None and time.monotonic() > until:
                break
        return drained

    def send_urgent(self, inlet: AnyInlet, until: float | None = None, is_urgent: IsUrgent = is_marked_critical) -> int:
        """Before `drain`, so that a critical does not wait behind a flood. Gives how many were sent."""
        if self._flow != "events":
            return 0
        sizes, sent = {path: _size_of(path) for path in self.files()}, 0
        self._searched = {path: size for path, size in self._searched.items() if sizes.get(path) == size}
        for path in [path for path in sizes if path not in self._searched]:
            with contextlib.suppress(OSError), spool_file.locked(path) as file:
                if file:
                    number, is_done = spool_file.send_urgent(file, inlet, is_urgent, hurried=until is not None)
                    sent += number
                    if is_done:
                        self._searched[path] = sizes[path]
            if until is not None and time.monotonic() > until:
                break
        return sent

    def search_again(self) -> None:
        """What counts as urgent has changed."""
        self._searched = {}

    def _abandon_file(self) -> None:
        """On a full disk a file can still be made, so each failed call would leave one with no event in it."""
        if self._file is not None and self._file.name != self._last_written:
            with contextlib.suppress(OSError):
                os.unlink(self._file.name)
        self.close()

    def _reserve(self, size: int, headroom: int) -> None:
        # Other processes write and drain too, so the measure is taken again often.
        if time.monotonic() - self._measured_at > _SECONDS_BETWEEN_MEASURES:
            self._room = self._cap - sum(map(_size_of, self.files()))
            self._measured_at = time.monotonic()
        if size > self._room + headroom:
            raise SpoolError(
                Phrase("the spool {folder} is full ({size} MiB)", folder=self.folder, size=self._cap // limits.MIB)
            )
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
            if self._file.tell() < _FILE_BYTES and spool_file.try_lock(self._file):
                if self._file.tell() == 0:
                    _write_whole(self._file, spool_file.header(0))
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
