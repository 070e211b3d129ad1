"""The record worker: counts LLM calls in the budgets, and moves them, the incidents and the runs to the database."""

import contextlib
import threading
import time
from collections.abc import Mapping

import redis
import structlog

from notif_router.limits import DAY, HOUR
from notif_router.model.calls import Call
from notif_router.model.finding import Finding
from notif_router.notices.words import Words
from notif_router.operations import OperationError
from notif_router.operations.people import on_call
from notif_router.operations.reports.usage import usage
from notif_router.recording import memories
from notif_router.recording.calls import CallCounter
from notif_router.recording.incidents import record_incidents
from notif_router.recording.runs import record_runs
from notif_router.routing.llm_schema import Telemetry
from notif_router.routing.schema import RoutingFile
from notif_router.routing.table import RoutingTable
from notif_router.store import keys, sessions
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.calls import CallStream, StoredCall
from notif_router.store.spending.unrecorded import mark_all_unrecorded
from notif_router.support.environment import Environment
from notif_router.support.swallow import swallow
from notif_router.telemetry.database import URL, Database, DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.past_incidents import PastHours, PastIncidents
from notif_router.telemetry.past_notes import PastNotes
from notif_router.telemetry.past_runs import PastRuns
from notif_router.telemetry.rows import Row, priced, to_row
from notif_workers.periodic_posts import PeriodicPosts
from notif_workers.runtime.lifecycle import Lifecycle

log = structlog.get_logger()

_RECORD_INCIDENTS_EVERY = 2
_SUM_HOURS_EVERY = 15 * 60
# The longest period that the console shows, and the one before it.
_HOURS_SUMMED_FOR = 60 * DAY


class RecordWorker:
    def __init__(self, environment: Environment) -> None:
        self._life = Lifecycle("record")
        self._environment = environment
        self._stream = CallStream(self._life.client, self._life.worker.name)
        self._tables = Tables(self._life.client)
        self._database: Database | None = None
        self._opened_with: object = None
        self._retry_refused_at = 0.0
        self._record_incidents_at = 0.0
        self._forget_runs_at = time.monotonic() + HOUR
        # The hour and the routing table for which memories were last restored.
        self._restored_for: object = None
        self._posts = PeriodicPosts(self._life.client)

    def run(self) -> None:
        for chore in (self._keep_counting, self._keep_summing_hours):
            threading.Thread(target=chore, daemon=True).start()
        self._life.run(self._turn, on_leaving=lambda: self._stream.hold_lease(0.001))

    def _keep_counting(self) -> None:
        """In a thread of its own, since a database that hangs must not delay a budget's alert or a handover."""
        counter, tables = CallCounter(self._life.client), Tables(self._life.client)
        while not self._life.stop.requested:
            with contextlib.suppress(redis.RedisError), swallow("counting calls", let_through=(redis.RedisError,)):
                self._hand_over(tables)
                if counter.turn(wait=1):
                    continue
            self._life.stop.sleep(0.25)

    def _hand_over(self, tables: Tables) -> None:
        if self._life.is_ready and (table := tables.in_force()):
            on_call.hand_over(self._life.client, table, time.time())

    def _turn(self) -> None:
        is_active = self._stream.hold_lease()
        calls = self._stream.read(wait=1 if self._record_incidents_at else 0.001) if is_active else []
        table = self._tables.in_force()
        if table is None or not is_active:
            return self._life.stop.sleep(0.5)
        variables = self._environment.current()
        try:
            database = self._database_for(variables, table.file.telemetry)
            if calls:
                with self._life.busy:
                    self._stream.finish(calls, self._write(database, calls, variables))
                self._note(None)
        except DatabaseError as error:
            self._note(error)
            self._life.stop.sleep(1)
        if time.monotonic() >= self._retry_refused_at:
            self._retry_refused_at = time.monotonic() + HOUR
            self._stream.retry_refused()
        self._record_incidents(table, variables)
        sessions.note_operators(self._life.client, table.file.operators, time.time())
        return self._posts.send_those_due(table.file, variables)

    def _database_for(self, variables: Mapping[str, str], config: Telemetry) -> Database:
        if self._database is None or self._opened_with != (variables.get(URL), config):
            if self._database:
                self._database.close()
            self._database, self._opened_with = open_database(variables, config), (variables.get(URL), config)
            self._retry_refused_at = 0
            mark_all_unrecorded(self._life.client)
        return self._database

    def _write(self, database: Database, calls: list[StoredCall], variables: Mapping[str, str]) -> list[StoredCall]:
        """Gives those that cannot be written. One bad row must not hold up the others."""
        rows: dict[StoredCall, Row] = {}
        read = []
        for stored in calls:
            try:
                read.append(priced(Call.model_validate_json(stored.payload), database.config.prices_per_million))
                rows[stored] = to_row(read[-1])
            except ValueError:
                log.error("call_refused", cause="it is not in a format that this release reads")
        # First, since writing these twice does no harm.
        with PastRuns(variables, database.config) as runs:
            runs.save_calls(read)
        refused = [stored for stored in calls if stored not in rows]
        if _refusal(database, list(rows.values())):
            for stored, row in rows.items():
                if cause := _refusal(database, [row]):
                    log.error("call_refused", call_id=row["call_id"], cause=cause)
                    refused.append(stored)
        return refused

    def _note(self, error: DatabaseError | None) -> None:
        is_news = self._life.report("calls", Finding("calls", error.cause, error.mend) if error else None)
        if is_news and error:
            log.warning("database_away", cause=error.cause, mend=error.mend)
        elif is_news:
            log.info("database_back")

    def _record_incidents(self, routing: RoutingTable, variables: Mapping[str, str]) -> None:
        if time.monotonic() < self._record_incidents_at:
            return
        file = routing.file
        self._record_incidents_at = time.monotonic() + _RECORD_INCIDENTS_EVERY
        try:
            with PastIncidents(variables, file.telemetry) as table, PastHours(variables, file.telemetry) as hours:
                if record_incidents(self._life.client, table, hours, Words.of(file)):
                    self._record_incidents_at = 0
            self._record_runs(file, variables)
            self._record_memories(routing, variables)
        except DatabaseError as error:
            self._life.report("incidents", Finding("incidents", error.cause, error.mend))
        else:
            self._life.report("incidents", None)

    def _record_runs(self, file: RoutingFile, variables: Mapping[str, str]) -> None:
        with PastRuns(variables, file.telemetry) as table:
            if record_runs(self._life.client, table, file.telemetry.prices_per_million):
                self._record_incidents_at = 0
            if time.monotonic() >= self._forget_runs_at:
                self._forget_runs_at = time.monotonic() + DAY
                table.forget_old(time.time())

    def _record_memories(self, routing: RoutingTable, variables: Mapping[str, str]) -> None:
        client, config = self._life.client, routing.file.telemetry
        is_a_new_redis, occasion = not client.exists(keys.EPISODES_RESTORED), (time.time() // HOUR, routing.digest)
        with PastNotes(variables, config) as notes:
            if is_a_new_redis or occasion != self._restored_for:
                memories.restore_notes(client, notes, routing)
                self._restored_for = occasion
            memories.record_notes(client, notes)
        if is_a_new_redis:
            with PastIncidents(variables, config) as incidents:
                memories.restore_counts(client, incidents)

    def _keep_summing_hours(self) -> None:
        """So that the first report after a quiet while need not read millions of rows."""
        while not self._life.stop.requested:
            table = None
            with contextlib.suppress(OperationError, redis.RedisError):
                if table := Tables(self._life.client).in_force():
                    usage(self._environment.current(), table.file.telemetry, _HOURS_SUMMED_FOR)
            self._life.stop.sleep(_SUM_HOURS_EVERY if table else 1)


def _refusal(database: Database, rows: list[Row]) -> str | None:
    try:
        database.insert(rows)
    except DatabaseError as error:
        if not error.is_about_a_row:
            raise
        return error.cause
    return None
