"""The routing table in force, shared through Redis so that every process uses the same one."""

import contextlib
import socket
from functools import lru_cache
from typing import Any

import redis

from notif_router.routing.table import RoutingTable
from notif_router.store import keys
from notif_router.store.scripts import run


class Tables:
    def __init__(self, client: redis.Redis) -> None:
        # Why the table that `usable` last gave is not quite the one in force.
        self.problem: str | None = None
        self._client: Any = client
        self._last: RoutingTable | None = None

    def publish(self, table: RoutingTable, *, is_fallback: bool = False) -> None:
        """Nothing changes if this host has published it already."""
        names = set(table.channel_names)
        if not self._client.exists(keys.KNOWN_CHANNELS):
            # Format 1 kept no such set.
            earlier = filter(None, (self.get(digest.decode()) for digest in self._client.hkeys(keys.TABLES)))
            names.update(name for it in earlier for name in it.channel_names)
        host = socket.gethostname()
        run(self._client, "publish_table", host, table.digest, table.stored, int(is_fallback), *names)

    def get(self, digest: str) -> RoutingTable | None:
        """None when it is gone, or when this release cannot read it."""
        stored = self._client.hget(keys.TABLES, digest)
        return _parsed(stored, digest) if stored else None

    def usable(self, digest: str) -> RoutingTable | None:
        """The table with this digest. If this release cannot read it, the last one that it could."""
        table = self._last
        if table is None or table.digest != digest:
            table = self.get(digest)
            if table is None and self._client.hexists(keys.TABLES, digest):
                return self._instead_of(digest)
            self._last = table
        self.problem = _about_ignored_keys(table)
        return table

    def in_force(self) -> RoutingTable | None:
        return self.usable((self._client.hget(keys.TABLE, "digest") or b"").decode())

    def in_force_if_reachable(self) -> RoutingTable | None:
        """For what must also work while Redis is down."""
        with contextlib.suppress(redis.RedisError):
            return self.in_force()
        return None

    def in_force_since(self) -> float | None:
        since = self._client.hget(keys.TABLE, "at")
        return float(since) if since else None

    def _instead_of(self, digest: str) -> RoutingTable | None:
        self._last = self._last or self._newest_readable()
        self.problem = f"this release cannot read the routing table {digest}"
        if self._last:
            self.problem += f", so it keeps the last one that it could ({self._last.digest})"
        return self._last

    def _newest_readable(self) -> RoutingTable | None:
        for digest in self._client.zrevrange(keys.TABLE_ORDER, 0, -1):
            if table := self.get(digest.decode()):
                return table
        return None


@lru_cache(maxsize=4)
def _parsed(stored: bytes, digest: str) -> RoutingTable | None:
    try:
        return RoutingTable.from_stored(stored, digest)
    except ValueError:
        return None


def _about_ignored_keys(table: RoutingTable | None) -> str | None:
    if table is None or not table.ignored_keys:
        return None
    names = ", ".join(sorted(table.ignored_keys))
    return f"this release ignores keys of the routing table that it does not know: {names}"
