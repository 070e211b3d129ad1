"""Hold blocking work on a socket to a deadline.

A socket's timeout applies to each read, so a server that drips bytes outlasts it, and a name lookup ignores it.
So connecting happens in a thread that can be left behind, and one alarm thread cuts sockets that are overdue.
"""

import contextlib
import math
import os
import socket
import threading
import time
from collections.abc import Callable
from typing import Self

from notif_router.support.late_threads import outcome_within, start_daemon


class DeadlineGuard:
    """A context manager, for one request."""

    def __init__(self, seconds: float) -> None:
        self.until = time.monotonic() + seconds
        self.is_cut = False
        self.has_sent = False
        self._lock = threading.RLock()
        self._end_waiting: Callable[[], None] | None = None

    def __enter__(self) -> Self:
        _alarm.watch(self)
        return self

    def __exit__(self, *_: object) -> None:
        _alarm.forget(self)
        with self._lock:
            self._end_waiting = None

    def cut(self) -> None:
        """From any thread: end the work as if its deadline had come."""
        with self._lock, contextlib.suppress(OSError):
            self.is_cut = True
            if self._end_waiting:
                self._end_waiting()

    def connect(self, work: Callable[[], None]) -> None:
        ended = threading.Event()
        self._on_cut(ended.set)
        error = outcome_within(None, work, ended)
        if error:
            raise error

    def about_to_send_on(self, connected: socket.socket) -> None:
        # The TLS socket's own `shutdown` is avoided: it would let a send in progress go on unencrypted.
        self._on_cut(lambda: socket.socket.shutdown(getattr(connected, "socket", connected), socket.SHUT_RDWR))
        self.has_sent = True

    def _on_cut(self, end_waiting: Callable[[], None]) -> None:
        with self._lock:
            if self.is_cut:
                raise TimeoutError
            self._end_waiting = end_waiting


class _Alarm:
    """It is woken only by a deadline that is nearer than the one it sleeps until, so most requests cost it nothing."""

    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._guards: set[DeadlineGuard] = set()
        self._changed = threading.Condition()
        self._rings_at = math.inf
        self._is_running = False

    def watch(self, guard: DeadlineGuard) -> None:
        with self._changed:
            # Without a thread, only the socket's own timeout is left.
            self._is_running = self._is_running or bool(start_daemon(self._run, "deadlines"))
            self._guards.add(guard)
            if guard.until < self._rings_at:
                self._rings_at = guard.until
                self._changed.notify()

    def forget(self, guard: DeadlineGuard) -> None:
        with self._changed:
            self._guards.discard(guard)

    def _run(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                if now >= self._rings_at:
                    for guard in [guard for guard in self._guards if guard.until <= now]:
                        self._guards.remove(guard)
                        guard.cut()
                    self._rings_at = min((guard.until for guard in self._guards), default=math.inf)
                self._changed.wait(min(self._rings_at - now, threading.TIMEOUT_MAX))


_alarm = _Alarm()
os.register_at_fork(after_in_child=_alarm.start_afresh)
