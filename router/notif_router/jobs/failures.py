"""A run that fails, and a later one that succeeds.

A producer tells of a failure at once, without knowing its job. The same event is sent again from here, marked with
what the job's history says. It counts once, and its incident takes the marks.
"""

import math

from notif_router.jobs import telling
from notif_router.jobs.desk import Desk
from notif_router.jobs.turn import Arrived
from notif_router.model.events import Event
from notif_router.model.jobs.job import Job, Run, UntoldFailure

# n8n's error item mostly comes before the spans.
_WAIT_FOR_AN_ITEM = 10
_MOST_UNTOLD = 20


def take_failure(desk: Desk, job: Job, arrived: Arrived, run: Run, *, is_scheduled: bool) -> None:
    report, at = arrived.report, arrived.at
    job.failed_at = max(job.failed_at, at)
    if at >= job.succeeded_at:
        job.succeeded_in_a_row = 0
    if is_scheduled and at >= job.scheduled_success_at:
        job.failed_in_a_row += 1
        job.scheduled_failure_at = max(job.scheduled_failure_at, run.started_at)
    if not (is_scheduled or report.told_as):
        return
    event = report.failure or telling.failure_without_a_cause(desk, job, at)
    marks = {"job": job.key, "run": event.run or report.shown_as or report.run, "fails_its_run": True}
    if is_scheduled:
        marks |= {"ongoing": True, "in_a_row": job.failed_in_a_row}
    event = event.model_copy(update=marks)
    if report.told_as:
        job.untold.append(UntoldFailure(event, report.told_as, desk.now + _WAIT_FOR_AN_ITEM))
    else:
        _send(desk, job, event, at)


def take_success(desk: Desk, job: Job, arrived: Arrived, run: Run, *, is_scheduled: bool) -> None:
    at = arrived.at
    job.succeeded_at = max(job.succeeded_at, at)
    job.succeeded_in_a_row += at >= job.failed_at
    if not is_scheduled or run.started_at < job.scheduled_failure_at:
        return
    job.scheduled_success_at = max(job.scheduled_success_at, run.started_at)
    if job.failed_in_a_row:
        # The failure was dated by the same host, whose clock may be ahead of ours.
        telling.end_failures(desk, job, max(at, arrived.report.at))
    job.failed_in_a_row = 0


def tell_the_untold(desk: Desk, job: Job, *, at_once: bool = False) -> float:
    """Gives when to look again."""
    desk.told.read_ahead(untold.told_as for untold in job.untold)
    waiting: list[UntoldFailure] = []
    for untold in job.untold:
        own, item = untold.event, desk.told.get(untold.told_as)
        # A longer wait began before the clock was set back.
        is_due = not desk.now < untold.due_at <= desk.now + _WAIT_FOR_AN_ITEM
        if item and own.ongoing:
            marks = own.model_dump(include={"job", "ongoing", "in_a_row", "fails_its_run"})
            _send(desk, job, item.model_copy(update=marks), own.at)
        elif item:
            continue
        elif at_once or is_due or len(waiting) >= _MOST_UNTOLD:
            _send(desk, job, own, own.at)
        else:
            waiting.append(untold)
    job.untold = waiting
    return desk.now + 1 if waiting else math.inf


def _send(desk: Desk, job: Job, event: Event, failed_at: float) -> None:
    desk.changes.events.append(event)
    if event.ongoing and job.scheduled_success_at > failed_at and not job.failed_in_a_row:
        # The run that has made up for it was heard of first.
        telling.end_failures(desk, job, desk.now)
