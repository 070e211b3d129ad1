"""What a process that is no worker has to tell `status`, such as the supervisor or a watch."""

import contextlib
import os
import socket
import time
from collections.abc import Iterable
from dataclasses import replace

import redis

from notif_router.model.finding import Finding
from notif_router.store import connection
from notif_router.store.health import presence

_WAIT_FOR_REDIS = 0.5


class Witness:
    def __init__(self, role: str) -> None:
        host, pid = socket.gethostname(), os.getpid()
        self._told = presence.Process(f"witness-{role}-{host}-{pid}", role, host, pid, is_a_worker=False)
        self._told_at = 0.0
        self._client = connection.connect(_WAIT_FOR_REDIS)

    def tell(self, found: Iterable[Finding]) -> None:
        """Call it again and again with all that is wrong now. What is no longer said is forgotten."""
        now = replace(self._told, findings=tuple(dict.fromkeys(found)))
        if now != self._told or time.monotonic() - self._told_at > presence.ANNOUNCE_EVERY:
            with contextlib.suppress(redis.RedisError):
                presence.announce(self._client, now)
                self._told, self._told_at = now, time.monotonic()

    def note_death(self, pid: int) -> None:
        """Others then need not wait for its leases to run out."""
        with contextlib.suppress(redis.RedisError):
            presence.release_leases_of(self._client, socket.gethostname(), pid)
