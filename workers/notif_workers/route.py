"""The route worker: a loop around `Router.turn`."""

import gc
import time

import structlog

from notif_router.model.finding import Finding
from notif_router.pipeline.router import Result, Router
from notif_router.settings import SettingError
from notif_router.store.routing.tables import Tables
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase, joined
from notif_workers.runtime.file_watch import FileWatch
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.outside_monitor import OutsideMonitor

log = structlog.get_logger()

_IDLE_WAIT = 0.4
_PAUSED_WAIT = 0.05
# A turn for every few events would keep Redis busy, and producers waiting behind it.
_TRICKLE_WAIT = 0.01


class RouteWorker:
    def __init__(self, environment: Environment) -> None:
        self._life = Lifecycle("route")
        self._life.describe(active=False)
        self._tables = Tables(self._life.client)
        self._router = Router(self._life.client, self._life.worker.name, self._tables)
        self._file = FileWatch(self._life.client)
        self._monitor = OutsideMonitor(self._life.client, environment)
        self._has_routed = False

    def run(self) -> None:
        gc.freeze()
        self._life.run(self.turn, on_leaving=self._router.turns.release, on_outage=self._router.looks.note_outage)

    def turn(self) -> None:
        if self._file.look():
            self._life.report("routing file", Finding("routing file", self._file.error) if self._file.error else None)
        result = self._router.turn()
        self._report(is_active=result is not Result.STANDING_BY)
        if result in (Result.IDLE, Result.TRICKLE, Result.BUSY):
            self._has_routed = True
            self._monitor.routing_runs()
        match result:
            case Result.STANDING_BY:
                self._life.stop.sleep(_IDLE_WAIT)
            case Result.NO_TABLE:
                self._do_without_table()
            case Result.PAUSED:
                self._life.stop.sleep(_PAUSED_WAIT)
            case Result.IDLE:
                self._router.turns.wait_for_entries(_IDLE_WAIT)
            case Result.TRICKLE:
                time.sleep(_TRICKLE_WAIT)

    def _report(self, *, is_active: bool) -> None:
        if is_active != self._life.worker.active:
            log.info("routing" if is_active else "standing_by")
        self._life.describe(active=is_active)

    def _do_without_table(self) -> None:
        if self._file.error and not self._has_routed:
            self._router.turns.release()
            broken = Phrase("the routing file is broken, and there is no earlier good one:")
            raise SettingError(joined(broken, self._file.error, by="\n"))
        self._file.publish()
        self._life.stop.sleep(_IDLE_WAIT)
