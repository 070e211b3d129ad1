"""Publish this host's routing file whenever it is saved, unless it is broken."""

import time

import structlog

from notif_router.routing import loading
from notif_router.routing.loading import Loaded, RoutingFileError
from notif_router.store.routing.tables import Tables

log = structlog.get_logger()

_EVERY = 0.25


class FileWatch:
    """Compares contents, not times or inodes, so a rename and a symlink swap are changes like any other."""

    def __init__(self, tables: Tables) -> None:
        self.error: str | None = None
        self._tables = tables
        self._path = loading.routing_file_path()
        self._looked_at = 0.0
        self._last_read: bytes | str | None = None
        self._handled: bytes | str | None = None
        self._good: Loaded | None = None

    def look(self) -> None:
        if time.monotonic() - self._looked_at < _EVERY:
            return
        self._looked_at = time.monotonic()
        if self._path == loading.PACKAGED_FILE != (own := loading.routing_file_path()):
            self._path, self._handled = own, None
        try:
            content: bytes | str = loading.read_bytes(self._path)
        except RoutingFileError as error:
            content = str(error)
        # An editor may be in the middle of saving, so a change counts once it has been read twice.
        is_steady, self._last_read = self._last_read in (None, content), content
        if is_steady and content != self._handled:
            self._take_up(content)
            self._handled = content

    def restore(self) -> None:
        """For a Redis that has lost its data, and the table with it."""
        if self._good:
            self._publish(self._good)

    def _take_up(self, content: bytes | str) -> None:
        if isinstance(content, str):
            return self._refuse(content)
        try:
            loaded = loading.load_bytes(content, self._path)
        except RoutingFileError as error:
            return self._refuse(str(error))
        self._publish(loaded)
        self._good, self.error = loaded, None
        for warning in loaded.warnings:
            log.warning("routing_file_warning", warning=str(warning))
        return None

    def _publish(self, loaded: Loaded) -> None:
        self._tables.publish(loaded.table, is_fallback=self._path == loading.PACKAGED_FILE)
        if table := self._tables.in_force():
            is_ours = table.digest == loaded.table.digest
            log.info("routing_file_loaded" if is_ours else "newer_table_kept", path=table.path, digest=table.digest)

    def _refuse(self, error: str) -> None:
        self.error = error
        table = self._tables.in_force()
        log.error("routing_file_broken", error=error, last_good=table.digest if table else "none")
