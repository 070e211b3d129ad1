"""Which routing table a process goes by. Every process and command asks here."""

import contextlib
from functools import lru_cache
from pathlib import Path

import redis

from notif_router.routing import loading
from notif_router.routing.loading import Loaded, RoutingFileError
from notif_router.routing.schema import Watch
from notif_router.routing.table import RoutingTable
from notif_router.store.routing.tables import Tables


class RoutingSource:
    def __init__(self, client: redis.Redis | None, saved_copy: Path | None = None) -> None:
        """`saved_copy` is for a process that must start without Redis."""
        self.error: RoutingFileError | None = None
        # The last good version of this host's file. That is the packaged one, where the host has none.
        self.own: Loaded | None = None
        self._tables = None if client is None else Tables(client)
        self._saved_copy = saved_copy
        self._last_in_force: RoutingTable | None = None

    @property
    def is_packaged(self) -> bool:
        return self.own is not None and self.own.table.path == str(loading.PACKAGED_FILE)

    def read_the_file(self) -> None:
        path = loading.routing_file_path()
        try:
            read = _loaded(loading.read_bytes(path), path)
        except RoutingFileError as error:
            read = error
        if isinstance(read, Loaded):
            self.own, self.error = read, None
        else:
            self.error = read

    def table(self) -> RoutingTable:
        """This host's file as it last was good, else the table in force, else the saved copy or the packaged file.

        Raises RoutingFileError when there is none of those.
        """
        self.read_the_file()
        if self.own and not self.is_packaged:
            return self.own.table
        with contextlib.suppress(redis.RedisError):
            self._last_in_force = (self._tables and self._tables.in_force()) or self._last_in_force
        if table := self._last_in_force or self._saved() or (self.own and self.own.table):
            return table
        raise RoutingFileError(self.error.problems if self.error else [])

    def table_or_none(self) -> RoutingTable | None:
        with contextlib.suppress(RoutingFileError):
            return self.table()
        return None

    def watches(self) -> tuple[Watch, ...]:
        """A host with no file of its own has none, since another host's logs are not here."""
        table = self.table_or_none()
        return table.file.watch if table and not self.is_packaged else ()

    def _saved(self) -> RoutingTable | None:
        with contextlib.suppress(OSError, ValueError):
            if self._saved_copy:
                return RoutingTable.from_stored(self._saved_copy.read_bytes(), "saved")
        return None


@lru_cache(maxsize=2)
def _loaded(content: bytes, path: Path) -> Loaded | RoutingFileError:
    """Contents are compared, not times or inodes, so a rename and a symlink swap are changes like any other."""
    try:
        return loading.load_bytes(content, path)
    except RoutingFileError as error:
        return error
