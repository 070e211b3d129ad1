"""The events and the recoveries that are made about a job."""

from typing import Any

from notif_router.detectors.trouble import Trouble
from notif_router.jobs.desk import Desk
from notif_router.model.events import Event, fingerprint_of_failed_runs, key_of_fingerprint
from notif_router.model.jobs.job import Job, Kind, Problem
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase, joined

ROUTER = "notif-router"
_WAS_DEAF = Phrase("The router could not hear when it was due, so check whether it has run.")


def tell(desk: Desk, job: Job, trouble: Trouble, *, run: str = "", due: tuple[float, float] | None = None) -> None:
    """`due` is the span of time in which a report should have come."""
    problem = Problem(f"job {job.key} {trouble.kind}", desk.now, trouble.is_a_guess)
    if earlier := job.problems.get(trouble.kind):
        problem.fingerprint, problem.times = earlier.fingerprint, earlier.times + 1
    job.problems[trouble.kind] = problem
    message = trouble.message
    if due and any(start <= due[1] and due[0] <= end for start, end in desk.situation.outages):
        message = joined(message, _WAS_DEAF)
    fields = {"workflow": job.name, "kind": trouble.kind, **trouble.fields}
    more: dict[str, Any] = {"fields": fields, "fingerprint": problem.fingerprint, "ongoing": True, "run": run}
    if trouble.is_a_guess:
        more["severity"] = "warning"
    elif run:
        more["in_a_row"] = problem.times
    _emit(desk, job, message, desk.now, job=job.key, **more)


def end(desk: Desk, job: Job, kind: Kind, message: str) -> None:
    if problem := job.problems.pop(kind, None):
        _emit(desk, job, message, desk.now, fingerprint=problem.fingerprint, recovered=True)


def end_failures(desk: Desk, job: Job, at: float, message: str = Phrase("A later run has succeeded")) -> None:
    """Those of the scheduled runs that had failed by that time."""
    _emit(desk, job, message, at, fingerprint=fingerprint_of_failed_runs(job.key), recovered=True)


def end_all(desk: Desk, job: Job, message: str) -> None:
    for kind in list(job.problems):
        end(desk, job, kind, message)
    if job.failed_in_a_row:
        end_failures(desk, job, desk.now, message)


def failure_without_a_cause(desk: Desk, job: Job, at: float) -> Event:
    return _event(desk, job, Phrase("The run ended with an error"), at, fields={"workflow": job.name})


def is_open(desk: Desk, fingerprint: str) -> bool:
    return bool(desk.listed.get(key_of_fingerprint(fingerprint)))


def _emit(desk: Desk, of: Job, message: str, at: float, **more: Any) -> None:
    desk.changes.events.append(_event(desk, of, message, at, **more))


def _event(desk: Desk, of: Job, message: str, at: float, **more: Any) -> Event:
    unique = f"{of.key} {desk.now} {len(desk.changes.events)} {len(desk.changes.runs)}"
    event_id = digest(unique)
    source = of.source or ROUTER
    return Event(id=event_id, at=at, event="workflow_error", source=source, message=message, phrase=message, **more)
