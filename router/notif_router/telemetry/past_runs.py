"""The table of runs, and the one that says which LLM calls were made in each."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from notif_router import limits
from notif_router.model.calls import Call
from notif_router.model.jobs.job import Run
from notif_router.routing.llm_schema import Price
from notif_router.support.text import encodable
from notif_router.telemetry.database import Database
from notif_router.telemetry.ddl import RUN_CALL_TABLE, RUN_TABLE
from notif_router.telemetry.own_tables import OwnTables, as_time, table_in
from notif_router.telemetry.prices import Served, Used, cost_of


class PastRun(NamedTuple):
    job: str
    run: str
    shown_as: str
    started_at: Any
    outcome: str
    seconds: float | None
    items: int | None
    link: str | None
    # Those of its trace. The cost is None unless all of them could be priced.
    calls: int
    cost: float | None


class Spent(NamedTuple):
    calls: int = 0
    cost: float | None = 0


class PastRuns(OwnTables):
    """Each method raises DatabaseError."""

    names = (RUN_TABLE, RUN_CALL_TABLE)

    def save(self, runs: Sequence[PastRun]) -> None:
        database = self.to_write()
        table, values = table_in(database, RUN_TABLE), ", ".join("\0" * len(PastRun._fields))
        changes = ", ".join(f"{name} = excluded.{name}" for name in PastRun._fields[2:])
        statement = f"INSERT INTO {table} ({', '.join(PastRun._fields)}) VALUES ({values})"
        rows = [run._replace(started_at=as_time(run.started_at)) for run in runs]
        database.execute_for_each(f"{statement} ON CONFLICT (job, run) DO UPDATE SET {changes}", rows)
        surplus = f"SELECT run FROM {table} WHERE job = \0 ORDER BY started_at DESC LIMIT 100000 OFFSET \0"
        jobs = [(job, job, limits.RUNS_OF_A_JOB) for job in {run.job for run in runs}]
        database.execute_for_each(f"DELETE FROM {table} WHERE job = \0 AND run IN ({surplus})", jobs)

    def save_calls(self, calls: Sequence[Call]) -> None:
        """`calls` are priced."""
        rows = [(run, it.call, as_time(it.at), _cost_of(it)) for it in calls for run in it.runs or ()]
        if rows:
            database = self.to_write()
            statement = f"INSERT INTO {table_in(database, RUN_CALL_TABLE)} VALUES (\0, \0, \0, \0)"
            database.execute_for_each(f"{statement} ON CONFLICT DO NOTHING", rows)

    def forget_old(self, now: float) -> None:
        database, oldest = self.to_write(), as_time(now - limits.PAST_RUNS_SECONDS)
        database.execute(f"DELETE FROM {table_in(database, RUN_TABLE)} WHERE started_at < \0", [oldest])
        database.execute(f"DELETE FROM {table_in(database, RUN_CALL_TABLE)} WHERE called_at < \0", [oldest])

    def latest(self, jobs: Collection[str], most: int) -> list[PastRun]:
        """So many of each job."""
        return [run for database in self.to_read() for job in jobs for run in _latest(database, job, most)]

    def spent_in(self, runs: Sequence[str]) -> dict[str, Spent]:
        spent: dict[str, Spent] = {}
        for database in self.to_read() if runs else ():
            table, values = table_in(database, RUN_CALL_TABLE), ", ".join("\0" * len(runs))
            sums = f"SELECT run, count(*), count(cost), sum(cost) FROM {table} WHERE run IN ({values}) GROUP BY run"
            for run, calls, priced, cost in database.execute(sums, runs):
                spent[run] = Spent(calls, cost if priced == calls else None)
        return spent


def row_of(run: Run, prices: Mapping[str, Price]) -> PastRun:
    costs = []
    for model, calls, taken, given in run.usage:
        # Some prices rise with the size of one call.
        mean = {"prompt_tokens": taken // max(calls, 1), "completion_tokens": given // max(calls, 1)}
        cost = cost_of(Used.of(mean), Served(model), run.started_at, prices) if taken or given else None
        costs.append(None if cost is None else cost * calls)
    total = None if None in costs else sum(filter(None, costs))
    key, shown_as = encodable(run.key), encodable(run.id)
    calls = sum(usage.calls for usage in run.usage)
    return PastRun(run.job, key, shown_as, run.started_at, run.outcome, run.seconds, run.items, run.link, calls, total)


def _cost_of(call: Call) -> float | None:
    return None if call.is_unpriced else call.spent


def _latest(database: Database, job: str, most: int) -> list[PastRun]:
    columns, table = ", ".join(PastRun._fields), table_in(database, RUN_TABLE)
    rows = database.execute(
        f"SELECT {columns} FROM {table} WHERE job = \0 ORDER BY started_at DESC LIMIT \0", [job, most]
    )
    return [run._replace(started_at=_seconds(run.started_at)) for run in map(PastRun._make, rows)]


def _seconds(stored: str | datetime) -> float:
    return (datetime.fromisoformat(stored) if isinstance(stored, str) else stored).timestamp()
