"""The deliver worker: it serves the outbox of each channel that it is woken for."""

import contextlib
from collections.abc import Callable

import redis
import structlog

from notif_router.delivery.channel import OpenChannel
from notif_router.delivery.serve import serve
from notif_router.model.transport import Transport
from notif_router.producer.dispatch import make_inert
from notif_router.store.jobs import Wake, Wakes
from notif_router.store.outbox import RedisOutbox
from notif_router.store.scripts import LeaseLostError
from notif_router.store.tables import Tables
from notif_router.support.environment import Environment
from notif_router.transports.choosing import Transports, has_any_setting
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.rq_worker import RqWorker

log = structlog.get_logger()


class DeliverWorker:
    def __init__(self, environment: Environment, stand_in: Callable[[str], Transport] | None = None) -> None:
        make_inert("this process delivers alerts, and a failure here must never become one (rule E5)")
        self._life = Lifecycle("deliver")
        self._life.describe(draws_in_terminal=stand_in is not None)
        self._environment = environment
        self._transports = Transports(stand_in)
        self._tables = Tables(self._life.client)
        self._wakes = Wakes(self._life.client)
        self._unclosed: RedisOutbox | None = None

    def run(self) -> None:
        # RQ's loop ends at some errors of Redis. Each new start is a new RQ worker under the same name.
        self._life.run(self._wait_for_wakes)

    def serve_channel(self, name: str) -> None:
        with self._life.busy, contextlib.suppress(redis.RedisError):
            outbox = self._unclosed = RedisOutbox.open(self._life.client, name)
            if outbox is None:
                return
            try:
                self._serve(outbox)
            except LeaseLostError:
                log.warning("lease_lost", channel=name)
            self._unclosed = None

    def _serve(self, outbox: RedisOutbox) -> None:
        table = self._tables.usable(outbox.table_digest)
        self._life.note_table_problem(self._tables.problem)
        if table is None:
            outbox.close(0)
            return
        variables = self._environment.current()
        transport = self._transports.for_channel(outbox.channel, table, variables)
        wait = serve(OpenChannel.of(outbox, transport, table, variables, lambda: self._life.stop.requested))
        if outbox.close(wait.until, is_failing=wait.is_failing):
            self._wakes.send([Wake(outbox.channel, is_failing=False)], ahead=False)

    def _wait_for_wakes(self) -> None:
        # Redis went away while a channel was served. That channel need not wait for its lease to run out.
        if self._unclosed:
            self._unclosed.close(0)
            self._unclosed = None
        RqWorker(self._life, self.serve_channel, self._while_idle).serve()

    def _while_idle(self) -> None:
        """`status` must stop saying what has ceased to be true."""
        worker = self._life.worker
        if not (worker.draws_in_terminal or worker.table_error):
            return
        table = self._tables.in_force()
        self._life.note_table_problem(self._tables.problem)
        if has_any_setting(table, self._environment.current()):
            self._life.describe(draws_in_terminal=False)
