"""Publish this host's routing file whenever it is saved, unless it is broken."""

import time

import redis
import structlog

from notif_router.store.routing.source import RoutingSource
from notif_router.store.routing.tables import Tables

log = structlog.get_logger()

_EVERY = 0.25


class FileWatch:
    def __init__(self, client: redis.Redis) -> None:
        self.error = ""
        self._tables = Tables(client)
        self._source = RoutingSource(client)
        self._looked_at = 0.0
        self._last_read: object = None
        self._handled: object = None

    def look(self) -> bool:
        """Gives whether the file has changed."""
        if time.monotonic() - self._looked_at < _EVERY:
            return False
        self._looked_at = time.monotonic()
        self._source.read_the_file()
        error = str(self._source.error or "")
        read = error or self._source.own
        # An editor may be in the middle of saving, so a change counts once it has been read twice.
        is_steady, self._last_read = self._last_read in (None, read), read
        if not is_steady or read == self._handled:
            return False
        if error:
            table = self._tables.in_force()
            log.error("routing_file_broken", error=error, last_good=table.digest if table else "none")
        else:
            self.publish()
        self._handled, self.error = read, error
        return True

    def publish(self) -> None:
        """Also for a Redis that has lost its data, and the table with it."""
        if (own := self._source.own) is None:
            return
        self._tables.publish(own.table, is_fallback=self._source.is_packaged)
        if table := self._tables.in_force():
            is_ours = table.digest == own.table.digest
            log.info("routing_file_loaded" if is_ours else "newer_table_kept", path=table.path, digest=table.digest)
        for warning in own.warnings:
            log.warning("routing_file_warning", warning=str(warning))
