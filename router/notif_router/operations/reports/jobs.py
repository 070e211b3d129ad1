"""Every job as it stands, and the latest runs of each."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import redis

from notif_router.model.events import key_of_fingerprint
from notif_router.model.jobs.job import TROUBLED, Job, Run, Standing, State
from notif_router.operations import NotFoundError, OperationError, Time, iso
from notif_router.producer.dispatch import dispatch_runs
from notif_router.producer.runs.reports import seal_report
from notif_router.routing.llm_schema import Telemetry
from notif_router.routing.values import did_you_mean
from notif_router.store import connection
from notif_router.store.jobs import lookup
from notif_router.store.routing.reader import RedisReader
from notif_router.support.phrases import Phrase
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.past_runs import PastRun, PastRuns, Spent, row_of

RUNS_SHOWN = 100


class JobReport(TypedDict):
    name: str
    source: str | None
    state: str
    last_run_at: Time | None
    next_due_at: Time | None
    schedule: str


class RunReport(TypedDict):
    id: str
    started_at: Time
    duration_s: float | None
    outcome: str
    items: int | None
    calls: int
    # None when a call could not be priced.
    cost: float | None
    link: str | None


class JobStory(JobReport):
    key: str
    incidents: list[str]
    # Newest first.
    runs: list[RunReport]
    # Why only the latest few are given, and without their calls.
    note: str | None


def standings(client: redis.Redis) -> list[tuple[State, Standing]]:
    """Those that need someone first. One whose deadline has passed is late, even while no worker runs to say so."""
    now, found = connection.now(client), []
    for job in lookup.standings(client):
        is_overdue = job.state not in TROUBLED and job.deadline is not None and job.deadline < now
        found.append(("late" if is_overdue else job.state, job))
    order = {state: rank for rank, state in enumerate(TROUBLED)}
    return sorted(found, key=lambda it: (order.get(it[0], len(order)), it[1].name.lower(), it[1].source))


def jobs(client: redis.Redis) -> list[JobReport]:
    return [_report(state, job) for state, job in standings(client)]


def job_named(client: redis.Redis, variables: Mapping[str, str], config: Telemetry, name: str) -> JobStory:
    """`name` may be "SOURCE/NAME". Of several with one name, it is the one that most needs someone."""
    known, name = standings(client), name.strip()
    found = [it for it in known if it[1].name == name] or [it for it in known if _long_name(it[1]) == name]
    if not found:
        hint = did_you_mean(name, [job.name for _, job in known])
        raise NotFoundError(Phrase('no job is named "{name}".{mend}', name=name, mend=hint))
    (story,) = stories(client, variables, config, found[:1], RUNS_SHOWN)
    if others := ", ".join(_long_name(job) for _, job in found[1:]):
        story["note"] = story["note"] or Phrase("Other sources have a job of this name: {names}.", names=others)
    return story


def stories(
    client: redis.Redis,
    variables: Mapping[str, str],
    config: Telemetry,
    chosen: Sequence[tuple[State, Standing]],
    most_runs: int,
) -> list[JobStory]:
    whole, note = lookup.jobs(client, [job.key for _, job in chosen]), None
    # Redis has the latest, which the database may not have yet.
    rows = {key: {run.key: row_of(run, config.prices_per_million) for run in _runs_of(it)} for key, it in whole.items()}
    spent: dict[str, Spent] = {}
    try:
        with PastRuns(variables, config) as table:
            for row in table.latest(rows, most_runs):
                rows[row.job].setdefault(row.run, row)
            spent = table.spent_in([run for of_job in rows.values() for run in of_job])
    except DatabaseError as error:
        note = Phrase("The earlier runs and the LLM calls cannot be read: {cause}", cause=str(error))
    listed = RedisReader(client).listed([key_of_fingerprint(it) for _, job in chosen for it in job.fingerprints])
    found = []
    for state, job in chosen:
        latest = sorted(rows.get(job.key, {}).values(), key=lambda row: -row.started_at)[:most_runs]
        incidents = [key for fingerprint in job.fingerprints for key in listed[key_of_fingerprint(fingerprint)]]
        runs = [_run(row, spent.get(row.run, Spent())) for row in latest]
        found.append(JobStory(**_report(state, job), key=job.key, incidents=incidents, runs=runs, note=note))
    return found


def forget(job: Standing) -> None:
    (receipt,) = dispatch_runs([seal_report(job.name, job.source, "forget")])
    if receipt.status == "rejected":
        raise OperationError(receipt.reason)


def _report(state: str, job: Standing) -> JobReport:
    return JobReport(
        name=job.name,
        source=job.source or None,
        state=state,
        last_run_at=iso(job.last_run_at),
        next_due_at=iso(job.next_due_at),
        schedule=_schedule_in_words(job),
    )


def _schedule_in_words(job: Standing) -> str:
    if job.schedule.cron:
        return job.schedule.cron
    if job.schedule.every:
        return Phrase("every {period:duration}", period=job.schedule.every)
    if job.usual_gap:
        return Phrase("about every {period:duration}", period=job.usual_gap)
    return Phrase("none known")


def _long_name(job: Standing) -> str:
    return f"{job.source}/{job.name}"


def _runs_of(job: Job) -> list[Run]:
    going = [(key, run) for key, run in job.open_runs.items() if not run.is_stalled]
    return [*job.runs, *(Run(job.key, key, run.id, run.started_at, "running") for key, run in going)]


def _run(row: PastRun, spent: Spent) -> RunReport:
    cost = None if row.cost is None or spent.cost is None else round(row.cost + spent.cost, 9)
    return RunReport(
        id=row.shown_as,
        started_at=iso(float(row.started_at)),
        duration_s=None if row.seconds is None else round(row.seconds, 3),
        outcome=row.outcome,
        items=row.items,
        calls=row.calls + spent.calls,
        cost=cost,
        link=row.link,
    )
