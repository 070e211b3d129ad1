"""The routing table in force, shared through Redis so that every process uses the same one."""

import socket
from functools import lru_cache
from typing import Any

import redis

from notif_router.routing.table import RoutingTable
from notif_router.store import keys
from notif_router.store.scripts import run

_parsed = lru_cache(maxsize=4)(RoutingTable.from_stored)


class Tables:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client
        self._last: RoutingTable | None = None

    def publish(self, table: RoutingTable, *, is_fallback: bool = False) -> bool:
        """False when this host had published it already."""
        host = socket.gethostname()
        return bool(run(self._client, "publish_table", host, table.digest, table.stored, int(is_fallback)))

    def get(self, digest: str) -> RoutingTable | None:
        if self._last is None or self._last.digest != digest:
            stored = self._client.hget(keys.TABLES, digest)
            self._last = _parsed(stored) if stored else None
        return self._last

    def in_force(self) -> RoutingTable | None:
        return self.get((self._client.hget(keys.TABLE, "digest") or b"").decode())

    def in_force_since(self) -> float | None:
        since = self._client.hget(keys.TABLE, "at")
        return float(since) if since else None
