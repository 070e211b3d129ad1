"""What a process that is no worker has to tell `status`, such as the supervisor or a watch."""

import contextlib
import os
import socket
import time
from collections.abc import Iterable

import redis

from notif_router.store import connection
from notif_router.store.health import presence, troubles
from notif_router.store.health.troubles import Trouble

_WAIT_FOR_REDIS = 0.5
_TELL_EVERY = 2
_HOLDS_FOR = 6


class Witness:
    def __init__(self, role: str) -> None:
        self._name = f"{role}-{socket.gethostname()}-{os.getpid()}"
        self._client = connection.connect(_WAIT_FOR_REDIS)
        self._told: list[Trouble] = []
        self._told_at = 0.0

    def tell(self, found: Iterable[Trouble]) -> None:
        """Call it again and again with all that is wrong now. What is no longer said is forgotten."""
        now = list(dict.fromkeys(found))
        if now != self._told or time.monotonic() - self._told_at > _TELL_EVERY:
            with contextlib.suppress(redis.RedisError):
                troubles.report(self._client, self._name, now, _HOLDS_FOR)
                self._told, self._told_at = now, time.monotonic()

    def note_death(self, pid: int) -> None:
        """Others then need not wait for its leases to run out."""
        with contextlib.suppress(redis.RedisError):
            presence.release_leases_of(self._client, socket.gethostname(), pid)
