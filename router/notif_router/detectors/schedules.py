"""What a schedule and a watchdog ask of a job."""

import math

from notif_router.detectors.trouble import Due, Trouble
from notif_router.limits import HOUR
from notif_router.model.jobs.job import Job, OpenRun
from notif_router.model.jobs.report import Schedule
from notif_router.support.cron import next_time
from notif_router.support.phrases import Phrase

# A job may run this much before its time, by a clock that is ahead of ours.
_EARLY = 30


def next_run(job: Job, schedule: Schedule) -> Due | None:
    """Only a run that has ended counts, or a job that is killed each time would look healthy."""
    since = job.last_scheduled_at or job.known_at
    if schedule.cron:
        due = _by_cron(job, schedule, schedule.cron)
    elif schedule.every:
        due = Due(since + schedule.every, since + schedule.every + grace_of(schedule, schedule.every / 10))
    else:
        return None
    started_in_time = [run for run in job.open_runs.values() if since < run.started_at <= due.by]
    if started_in_time and (limit := longest_run(started_in_time[0], schedule)):
        # It is told as frozen instead.
        return due._replace(by=max(due.by, started_in_time[0].started_at + limit))
    if started_in_time and schedule.cron:
        # Nothing says how long it may take, so it has until the next one is due.
        following = next_time(schedule.cron, due.at, schedule.timezone or "UTC")
        return due._replace(by=max(due.by, following))
    return due


def first_time_after(schedule: Schedule, due: Due, moment: float) -> float:
    """For a job that has missed `due`, and all its times since."""
    if schedule.every:
        return due.at + schedule.every * math.ceil((moment - due.at) / schedule.every)
    return next_time(schedule.cron or "", moment, schedule.timezone or "UTC")


def grace_of(schedule: Schedule, by_default: float) -> float:
    return by_default if schedule.grace is None else schedule.grace


def missed(schedule: Schedule, due: Due, now: float) -> Trouble:
    if schedule.every:
        message = Phrase(
            "No heartbeat for {age:duration}; one is expected every {period:duration}",
            age=schedule.every + _time_since(due, now),
            period=schedule.every,
        )
    else:
        message = Phrase("A run was due {age:duration} ago ({cron})", age=_time_since(due, now), cron=schedule.cron)
    return Trouble("missed_heartbeat", message)


def longest_run(run: OpenRun, schedule: Schedule) -> float | None:
    return schedule.max_duration or (schedule.grace if run.must_end_in_grace else None)


def stalls_at(run: OpenRun, schedule: Schedule) -> float:
    if run.is_stalled:
        return math.inf
    return min(_idle_at(run), run.started_at + (longest_run(run, schedule) or math.inf))


def is_an_overrun(run: OpenRun, schedule: Schedule) -> bool:
    """Rather than a watchdog that has heard nothing."""
    return stalls_at(run, schedule) < _idle_at(run)


def stalled(run: OpenRun, schedule: Schedule) -> Trouble:
    if is_an_overrun(run, schedule):
        message = Phrase("Still not finished after {age:duration}", age=longest_run(run, schedule))
    else:
        message = Phrase("No sign of life for {age:duration}", age=run.idle)
    if not run.step:
        return Trouble("stalled", message)
    message = Phrase("{message}; last step: {step}", message=message, step=run.step)
    return Trouble("stalled", message, fields={"step": run.step})


def _by_cron(job: Job, schedule: Schedule, cron: str) -> Due:
    zone = schedule.timezone or "UTC"
    at = next_time(cron, max(job.last_scheduled_at, job.cron_set_at), zone)
    following = next_time(cron, at, zone)
    if at - job.last_scheduled_at < min(_EARLY, (following - at) / 10) and _was_early_for(job, at):
        at, following = following, next_time(cron, following, zone)
    # Most jobs report only as they end.
    usual_length = min(max(job.durations.usual, default=0), following - at)
    return Due(at, at + usual_length + grace_of(schedule, min(HOUR, (following - at) / 10)))


def _was_early_for(job: Job, at: float) -> bool:
    """Rather than a long run that began at the time before."""
    return not job.runs or at - job.runs[-1].started_at < _EARLY


def _idle_at(run: OpenRun) -> float:
    return run.heard_at + run.idle if run.idle else math.inf


def _time_since(due: Due, now: float) -> float:
    """The router notices a moment after the deadline, and that moment is not worth telling."""
    return (due.by if now - due.by < 5 else now) - due.at
