"""`track`: reports and timers in, events and the jobs' new state out."""

from collections.abc import Sequence

from notif_router.jobs import clock, failures, runs, telling
from notif_router.jobs.desk import Desk
from notif_router.jobs.turn import Arrived, Changes, Saved, Situation, Store
from notif_router.model.jobs.job import Standing
from notif_router.routing.schema import RoutingFile
from notif_router.support.digests import job_key
from notif_router.support.swallow import swallow

_FAILED_LOOK_AGAIN_AFTER = 60


def track(reports: Sequence[Arrived], situation: Situation, store: Store, file: RoutingFile) -> Changes:
    """A report or a job that meets a bug of ours holds up no other."""
    desk = Desk(situation, store, file)
    desk.jobs.read_ahead([*situation.timers, *(job_key(it.report.job, it.report.source) for it in reports)])
    desk.changes.jobs |= dict.fromkeys(situation.timers)
    for arrived in reports:
        with swallow("taking a run's report", let_through=store.errors):
            _take(desk, arrived)
    for job in desk.jobs.existing(situation.timers):
        desk.touch(job)
    if situation.has_a_new_table or any(it.report.says == "forget" for it in reports):
        desk.add_the_declared()
    for job in list(desk.touched.values()):
        with swallow("looking at a job", let_through=store.errors) as bug:
            clock.look_at(desk, job)
        if bug.error:
            unknown = Standing(job.name, job.source, "waiting")
            desk.changes.jobs[job.key] = Saved(job, unknown, desk.now + _FAILED_LOOK_AGAIN_AFTER)
    return desk.changes


def _take(desk: Desk, arrived: Arrived) -> None:
    report = arrived.report
    if report.says == "told":
        _note_as_told(desk, arrived)
    elif report.says == "forget":
        _forget(desk, arrived)
    elif job := desk.find(report):
        runs.take_report(desk, desk.touch(job), arrived)
    elif report.is_manual:
        # A run by hand does not begin to watch a job (rule E6).
        return
    elif job := desk.add(report.job, report.source):
        job.known_at = min(job.known_at, arrived.at)
        runs.take_report(desk, job, arrived)
    else:
        _refuse(desk, arrived)


def _note_as_told(desk: Desk, arrived: Arrived) -> None:
    """A child's item comes before that of its parent, which counts as the same event."""
    name, event = arrived.report.told_as, arrived.report.failure
    if event and not desk.told.get(name):
        desk.told.known[name] = desk.changes.told[name] = event


def _forget(desk: Desk, arrived: Arrived) -> None:
    report = arrived.report
    for job in desk.named(report.job):
        if report.is_from_any_source or job.source == report.source:
            failures.tell_the_untold(desk, job, at_once=True)
            telling.end_all(desk, job, clock.NO_LONGER_WATCHED)
            desk.remove(job)


def _refuse(desk: Desk, arrived: Arrived) -> None:
    """Past the bound a job is not followed, but its failure is still told."""
    desk.changes.refused += 1
    report = arrived.report
    if report.failure and report.told_as and not desk.told.get(report.told_as):
        desk.changes.events.append(report.failure)
