"""The routing file and the settings as the gateway knows them. It must not depend on Redis for either."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import redis
import structlog

from notif_router import settings
from notif_router.routing import loading
from notif_router.routing.table import RoutingTable
from notif_router.store.routing.tables import Tables
from notif_router.support.environment import Environment
from notif_router.support.text import write_atomically
from notif_router.telemetry.budgets import Meter, meters_of

log = structlog.get_logger()


class Configuration(NamedTuple):
    upstreams: Mapping[str, str]
    stop_loops: bool
    stopping_budgets: list[Meter]
    variables: Mapping[str, str]


class ConfigurationWatch:
    """This host's routing file, if it has a good one. Otherwise the table in force, or else the last that it used."""

    def __init__(self, environment: Environment, client: redis.Redis) -> None:
        self.current = Configuration({}, False, [], environment.current())
        self._environment = environment
        self._tables = Tables(client)
        self._saved = Path(settings.home(), "gateway-table.json")
        self._content: bytes | None = None
        self._own: RoutingTable | None = None
        self._table: RoutingTable | None = None

    def look(self) -> None:
        table = self._from_the_file() or self._from_redis() or self._table or self._from_the_last_run()
        configuration = self.current._replace(variables=self._environment.current())
        if table and (self._table is None or table.digest != self._table.digest):
            gateway, budgets = table.file.gateway, [meter for meter in meters_of(table.file) if meter.budget.stop]
            upstreams, stop_loops = (gateway.upstreams, gateway.stop_loops) if gateway else ({}, False)
            configuration = Configuration(upstreams, stop_loops, budgets, configuration.variables)
            self._table = table
            if upstreams or self.current.upstreams:
                self._save(table)
                log.info("upstreams_loaded", names=list(upstreams))
        self.current = configuration

    def _from_the_file(self) -> RoutingTable | None:
        path = loading.routing_file_path()
        if path == loading.PACKAGED_FILE:
            return None
        try:
            content = loading.read_bytes(path)
            if content != self._content:
                self._content, self._own = content, None
                self._own = loading.load_bytes(content, path).table
        except loading.RoutingFileError:
            # The route worker reports it.
            return None
        return self._own

    def _from_redis(self) -> RoutingTable | None:
        with contextlib.suppress(redis.RedisError):
            return self._tables.in_force()
        return None

    def _from_the_last_run(self) -> RoutingTable | None:
        with contextlib.suppress(OSError, ValueError):
            return RoutingTable.from_stored(self._saved.read_bytes(), "saved")
        return None

    def _save(self, table: RoutingTable) -> None:
        with contextlib.suppress(OSError):
            settings.make_private_folder(settings.home())
            write_atomically(self._saved, table.stored)
