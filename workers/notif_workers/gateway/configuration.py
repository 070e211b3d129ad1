"""The routing file and the settings as the gateway knows them. It must not depend on Redis for either."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import redis
import structlog

from notif_router import settings
from notif_router.routing.table import RoutingTable
from notif_router.store.routing.source import RoutingSource
from notif_router.support.environment import Environment
from notif_router.support.text import write_atomically
from notif_router.telemetry.budgets import Meter, meters_of

log = structlog.get_logger()


class Configuration(NamedTuple):
    upstreams: Mapping[str, str]
    stop_loops: bool
    stopping_budgets: list[Meter]
    variables: Mapping[str, str]


def saved_copy() -> Path:
    return Path(settings.home(), "gateway-table.json")


class ConfigurationWatch:
    def __init__(self, environment: Environment, client: redis.Redis) -> None:
        self.current = Configuration({}, False, [], environment.current())
        self._environment = environment
        self._source = RoutingSource(client, saved_copy())
        self._table: RoutingTable | None = None

    def look(self) -> None:
        table = self._source.table_or_none()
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

    def _save(self, table: RoutingTable) -> None:
        with contextlib.suppress(OSError):
            settings.make_private_folder(settings.home())
            write_atomically(saved_copy(), table.stored)
