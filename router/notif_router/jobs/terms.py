"""What is asked of a job: what its runs have said, under what the routing file says."""

from dataclasses import replace
from typing import NamedTuple

from notif_router.model.jobs.job import Job
from notif_router.model.jobs.report import Schedule
from notif_router.routing.schema import RoutingFile


class Terms(NamedTuple):
    schedule: Schedule
    min_items: int | None = None
    learns: bool = True
    is_declared: bool = False


def terms_of(job: Job, file: RoutingFile) -> Terms:
    own, declared = job.schedule, file.jobs.get(job.name)
    if own.cron and not own.timezone:
        own = replace(own, timezone=file.timezone)
    if declared is None or declared.source not in (None, job.source):
        return Terms(own)
    if declared.cron or declared.every:
        # The grace that a run gave was meant for the schedule that it gave.
        own = Schedule(declared.every, declared.cron, file.timezone, max_duration=own.max_duration)
    grace = own.grace if declared.grace is None else declared.grace
    schedule = replace(own, grace=grace, max_duration=declared.max_duration or own.max_duration)
    return Terms(schedule, declared.min_items, declared.learn, is_declared=True)
