"""Every worker drains the spool of its disk, criticals first."""

import contextlib
from functools import partial

import redis
import structlog

from notif_router.model.events import Event
from notif_router.model.flows import FLOWS, Flow, NotStoredError
from notif_router.producer.spool import Spool
from notif_router.producer.spool_file import IsUrgent, is_marked_critical
from notif_router.routing.table import RoutingTable
from notif_router.store import codec
from notif_router.store.ingest.inlet import Inlet
from notif_router.store.routing.tables import Tables

log = structlog.get_logger()


class SpoolDrainer:
    def __init__(self, client: redis.Redis, *, asks_the_table: bool) -> None:
        """With `asks_the_table` it also finds the events that the routing file makes critical, which takes longer."""
        self._flows = {flow: (Spool(flow), Inlet(flow)) for flow in FLOWS}
        self._tables = Tables(client) if asks_the_table else None
        self._table_digest = ""

    def drain(self) -> None:
        for flow in FLOWS:
            with contextlib.suppress(NotStoredError, redis.RedisError):
                self._drain(flow)

    def _drain(self, flow: Flow) -> None:
        spool, inlet = self._flows[flow]
        if not spool.files():
            return
        urgent = spool.send_urgent(inlet, is_urgent=self._what_is_urgent())
        if urgent:
            log.info("spool_drained", **{flow: urgent}, urgent=True)
        drained = spool.drain(inlet)
        if drained.sent or drained.torn:
            log.info("spool_drained", **{flow: drained.sent}, torn_lines=drained.torn)

    def _what_is_urgent(self) -> IsUrgent:
        table = self._tables.in_force() if self._tables else None
        if table is None or all(rule.severity != "critical" for rule in table.rules):
            return is_marked_critical
        if table.digest != self._table_digest:
            self._table_digest = table.digest
            self._flows["events"][0].search_again()
        return partial(_is_critical_by, table)


def _is_critical_by(table: RoutingTable, line: bytes) -> bool:
    event = codec.decode_or_none(Event, line)
    return event is not None and table.route(event).is_critical
