"""One turn after another: take a batch, route it, and do the chores in between."""

import time
from dataclasses import replace
from enum import Enum, auto

import redis
import structlog

from notif_router.incidents.turn import Changes
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import Thread
from notif_router.model.jobs.job import Job, Run, Standing
from notif_router.model.jobs.report import Report
from notif_router.model.posts.delivery import Delivery
from notif_router.pipeline.entries import set_aside
from notif_router.pipeline.follow_jobs import follow_jobs
from notif_router.pipeline.look_ahead import LookAhead
from notif_router.pipeline.route_batch import route_batch
from notif_router.routing.table import RoutingTable
from notif_router.store import codec
from notif_router.store.jobs.looks import Looks
from notif_router.store.outbox.jobs import Wakes
from notif_router.store.routing.commit import Decisions, commit
from notif_router.store.routing.forgetting import forget_old
from notif_router.store.routing.tables import Tables
from notif_router.store.routing.turns import Batch, Turns
from notif_router.store.scripts import LeaseLostError
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

log = structlog.get_logger()

_BATCH = 500
_SMALL_BATCH = 100
_CHORES_EVERY = 0.7
# From this many entries a turn, history must be forgotten as fast as it is written.
_STORM = 20
_FAILED_TIMER_FIRES_AGAIN_AFTER = 60


class Result(Enum):
    """How a turn went, which tells the worker how to wait for the next."""

    STANDING_BY = auto()
    NO_TABLE = auto()
    PAUSED = auto()
    IDLE = auto()
    TRICKLE = auto()
    BUSY = auto()


def prepare_records() -> None:
    codec.prepare(Incident, Thread, Delivery, Report, Job, Standing, Run)


class Router:
    def __init__(self, client: redis.Redis, worker_name: str, tables: Tables) -> None:
        self.turns = Turns(client, worker_name)
        self.looks = Looks(client)
        self._client = client
        self._tables = tables
        self._wakes = Wakes(client)
        self._look_ahead = LookAhead(self.turns)
        # After a batch has failed, so many turns take one input each.
        self._single_turns_left = 0
        self._chores_at = 0.0
        prepare_records()

    def turn(self) -> Result:
        started_at, reports = time.monotonic(), 0
        batch = self.turns.begin(1 if self._single_turns_left else _BATCH)
        if batch is None:
            return Result.STANDING_BY
        table = self._tables.usable(batch.table_digest)
        if table is None:
            return Result.NO_TABLE
        try:
            if batch.size:
                self._route(batch, table)
            else:
                self._wakes.send_overdue()
            with swallow("looking ahead", let_through=(redis.RedisError, LeaseLostError)):
                self._look_ahead.after_turn(batch, table, time.monotonic() - started_at)
            has_done_chores = self._do_chores(batch)
            if (has_done_chores or batch.has_reports) and not batch.is_paused:
                reports = follow_jobs(self.looks, batch.token, table, self._client)
        except LeaseLostError:
            log.warning("lease_lost", entries=len(batch.entries))
        return self._result_of(batch, reports)

    def _route(self, batch: Batch, table: RoutingTable) -> None:
        """A batch that fails is gone through again one input at a time, and the culprit is set aside."""
        is_single = self._single_turns_left > 0
        if is_single:
            self._single_turns_left -= 1
        if is_single and batch.entries:
            batch = replace(batch, situation=replace(batch.situation, timers=[]))
        with swallow("routing a batch", let_through=(redis.RedisError, LeaseLostError)) as bug:
            route_batch(batch, table, self._client, self._wakes)
        if bug.error and is_single:
            self._give_up_on(batch, table, Phrase("routing it failed ({error})", error=type(bug.error).__name__))
        elif bug.error:
            self._single_turns_left = batch.size

    def _give_up_on(self, batch: Batch, table: RoutingTable, reason: str) -> None:
        events = [set_aside(entry, reason) for entry in batch.entries if entry.kind == b"event"]
        again_at = batch.situation.now + _FAILED_TIMER_FIRES_AGAIN_AFTER
        changes = Changes(timers=dict.fromkeys(batch.situation.timers, again_at))
        commit(self._client, batch, table.digest, Decisions(changes, set_aside=events))

    def _do_chores(self, batch: Batch) -> bool:
        """Gives whether it was time for them."""
        is_time = time.monotonic() >= self._chores_at
        if is_time:
            self._chores_at = time.monotonic() + _CHORES_EVERY
            if seconds := self.turns.follow_clock():
                log.warning("clock_set_back", seconds=seconds)
            self.looks.adopt_beats()
        if is_time or len(batch.entries) > _STORM:
            forget_old(self._client)
        return is_time

    def _result_of(self, batch: Batch, reports: int) -> Result:
        if batch.is_paused:
            return Result.PAUSED
        if not (batch.size or reports):
            return Result.IDLE
        if batch.size + reports < _SMALL_BATCH and not self._single_turns_left:
            return Result.TRICKLE
        return Result.BUSY
