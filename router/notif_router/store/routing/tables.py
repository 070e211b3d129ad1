"""The routing table in force, shared through Redis so that every process uses the same one."""

import socket
from functools import lru_cache
from typing import Any

import redis

from notif_router.routing.table import RoutingTable
from notif_router.store import keys
from notif_router.store.scripts import run


class Tables:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client
        self._last: RoutingTable | None = None

    def publish(self, table: RoutingTable, *, is_fallback: bool = False) -> None:
        """Nothing changes if this host has published it already."""
        host = socket.gethostname()
        run(self._client, "routing/publish_table", host, table.digest, table.stored, int(is_fallback))

    def get(self, digest: str) -> RoutingTable | None:
        """None when it is gone or damaged."""
        stored = self._client.hget(keys.TABLES, digest)
        return _parsed(stored, digest) if stored else None

    def usable(self, digest: str) -> RoutingTable | None:
        """Like `get`, but it is read only when the digest changes."""
        if self._last is None or self._last.digest != digest:
            self._last = self.get(digest)
        return self._last

    def in_force(self) -> RoutingTable | None:
        return self.usable((self._client.hget(keys.TABLE, "digest") or b"").decode())

    def in_force_since(self) -> float | None:
        since = self._client.hget(keys.TABLE, "at")
        return float(since) if since else None


@lru_cache(maxsize=4)
def _parsed(stored: bytes, digest: str) -> RoutingTable | None:
    try:
        return RoutingTable.from_stored(stored, digest)
    except ValueError:
        return None
