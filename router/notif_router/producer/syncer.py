"""Get the spool onto the disk, so that it outlasts a power cut. A disk may be slow, so no caller waits for it."""

import contextlib
import os
import threading
import time

from notif_router.support.late_threads import outcome_within, start_daemon

_SECONDS_BETWEEN_SYNCS = 0.1


class Syncer:
    def __init__(self) -> None:
        self._unsynced: set[str] = set()
        self._latest = ""
        self._running = threading.Lock()

    def add(self, path: str) -> None:
        self._unsynced.add(path)
        self._latest = path
        self._start()

    def finish(self, seconds: float) -> None:
        """At exit, which does not wait for the thread."""
        if self._latest:
            self._unsynced.add(self._latest)
            outcome_within(seconds, self._sync)

    def _start(self) -> None:
        if self._running.acquire(blocking=False) and not start_daemon(self._keep_syncing, "sync"):
            self._running.release()

    def _keep_syncing(self) -> None:
        self._sync()
        time.sleep(_SECONDS_BETWEEN_SYNCS)
        self._running.release()
        if self._unsynced:
            self._start()

    def _sync(self) -> None:
        for path in self._unsynced.copy():
            self._unsynced.discard(path)
            # A file that has gone is in Redis by now.
            with contextlib.suppress(OSError):
                _fsync(path)
                _fsync(os.path.dirname(path))


def _fsync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
