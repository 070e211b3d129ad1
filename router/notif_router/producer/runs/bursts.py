"""A handler may wrap a function that is called thousands of times a second. Its reports then go in batches."""

import atexit
import os
import threading
import time
from collections import Counter, deque

from notif_router.producer.dispatch import collectors, dispatch_runs
from notif_router.producer.envelope import Envelope
from notif_router.support.late_threads import start_daemon
from notif_router.support.swallow import swallow

_SECONDS = 0.5
_SENT_AT_ONCE = 4
_MOST_WAITING = 2000


class _Bursts:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._waiting: deque[Envelope] = deque()
        # By job, since that time.
        self._counts: Counter[str] = Counter()
        self._counted_since = time.monotonic()
        self._flusher = threading.Lock()
        self._flushes_at_exit = False

    def send(self, job: str, report: Envelope) -> None:
        """A job's first few in a while go at once, since its process may end with no chance to send them."""
        if collectors:
            return
        if time.monotonic() - self._counted_since > _SECONDS:
            self._counts, self._counted_since = Counter(), time.monotonic()
        self._counts[job] += 1
        self._waiting.append(report)
        if self._counts[job] <= _SENT_AT_ONCE or len(self._waiting) >= _MOST_WAITING:
            self.flush()
        elif self._flusher.acquire(blocking=False) and not start_daemon(self._flush_soon, "runs"):
            self._flusher.release()
            self.flush()

    def flush(self) -> None:
        with swallow("reporting runs"):
            reports = []
            while report := self._next():
                reports.append(report)
            if reports:
                dispatch_runs(reports)
                self._flush_at_exit()

    def _next(self) -> Envelope | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None

    def _flush_soon(self) -> None:
        time.sleep(_SECONDS)
        self._flusher.release()
        self.flush()

    def _flush_at_exit(self) -> None:
        """After the sender's own handler is registered, so that this one runs before it."""
        if not self._flushes_at_exit:
            self._flushes_at_exit = True
            atexit.register(self.flush)


bursts = _Bursts()
os.register_at_fork(after_in_child=bursts.start_afresh)
