"""What one report does to its job."""

import math
from dataclasses import replace

from notif_router import limits
from notif_router.detectors import items, rhythm, slowness
from notif_router.detectors.trouble import Trouble
from notif_router.jobs import failures, telling
from notif_router.jobs.desk import Desk
from notif_router.jobs.terms import Terms
from notif_router.jobs.turn import Arrived
from notif_router.model.changes import Change, ChangeLog, log_of_source
from notif_router.model.jobs.job import Job, Kind, OpenRun, Problem, Run
from notif_router.model.jobs.report import Outcome, Report
from notif_router.support.phrases import Phrase

_RUNS_KEPT = 12
_CATCHING_UP_SECONDS = 2
# A person has had the time to resolve a warning that is this old.
_SURELY_ROUTED_AFTER = 60
_HEARD_AGAIN = Phrase("It was heard from again")
_ITSELF_AGAIN = Phrase("Its latest run was as it should be")
# The key of an open run that a ping has started without naming it.
NAMELESS = "-"


def take_report(desk: Desk, job: Job, arrived: Arrived) -> None:
    report = arrived.report
    earlier = next((run.outcome for run in job.runs if run.key == report.run), "waiting")
    if earlier == report.says != "waiting" or (
        earlier in ("ok", "failed", "stopped") and report.says in ("start", "progress")
    ):
        # It was sent twice, or its end has overtaken it.
        return
    job.is_only_declared = False
    if report.is_late:
        job.catching_up_until = desk.now + _CATCHING_UP_SECONDS
    if not report.is_manual:
        _take_schedule(job, report)
        note_cron(job, desk.terms(job), arrived.at)
        _take_versions(desk, job, arrived)
    _forget_replaced_runs(desk, job, arrived)
    match report.says:
        case "start" | "progress":
            _keep_open(desk, job, arrived)
        case "ok" | "failed" | "stopped" | "waiting":
            _finish(desk, job, arrived, report.says)
    _end_stall_if_over(desk, job, report)


def record(desk: Desk, job: Job, run: Run) -> None:
    """It replaces what was known of the same run."""
    others = [other for other in job.runs if other.key != run.key]
    job.runs = sorted([*others, run], key=lambda it: it.started_at)[-_RUNS_KEPT:]
    desk.changes.runs.append(run)


def note_cron(job: Job, terms: Terms, at: float) -> None:
    """No run was due by a schedule before it came into force."""
    cron = f"{terms.schedule.cron} {terms.schedule.timezone}" if terms.schedule.cron else ""
    if cron != job.cron:
        job.cron, job.cron_set_at = cron, at


def _take_schedule(job: Job, report: Report) -> None:
    """A report without one, such as that of a run by hand, leaves the job's as it is."""
    given = report.schedule
    if given.is_set and not (report.is_a_guess and job.schedule.is_set):
        job.schedule = given
    elif given.max_duration:
        job.schedule = replace(job.schedule, max_duration=given.max_duration)


def _take_versions(desk: Desk, job: Job, arrived: Arrived) -> None:
    report, logs = arrived.report, {}
    started_at = arrived.at - (report.seconds or 0)
    if report.version:
        change = Change(started_at, Phrase("a new version of the workflow was published"))
        logs[job.key] = desk.change_logs.get_or(job.key, ChangeLog()).with_version(report.version, change)
    if report.release:
        key = log_of_source(job.source)
        logs[key] = desk.change_logs.get_or(key, ChangeLog()).with_release(report.release, started_at)
    for key, log in logs.items():
        if log != desk.change_logs.get(key):
            desk.change_logs.known[key] = desk.changes.change_logs[key] = log
            job.has_a_trigger &= key != job.key


def _forget_replaced_runs(desk: Desk, job: Job, arrived: Arrived) -> None:
    """A frozen run counts as killed once its program has started again. One that ran beside it proves nothing."""
    report = arrived.report
    own = job.open_runs.get(report.run or NAMELESS) if report.says != "start" else None
    if report.uptime is not None:
        began_at = arrived.at - report.uptime
    elif own:
        began_at = own.started_at
    else:
        began_at = arrived.at - (report.seconds or 0)
    if _was_resolved_by_a_person(desk, job.problems.get("stalled")):
        began_at = math.inf
    for key, run in list(job.open_runs.items()):
        if run.is_stalled and run is not own and run.heard_at <= began_at:
            del job.open_runs[key]


def _end_stall_if_over(desk: Desk, job: Job, report: Report) -> None:
    stall = job.problems.get("stalled")
    if stall is None or any(run.is_stalled for run in job.open_runs.values()):
        return
    if report.idle is not None and not stall.is_an_overrun:
        telling.end(desk, job, "stalled", _HEARD_AGAIN)
    elif report.says == "ok":
        telling.end(desk, job, "stalled", Phrase("A run has gone through to its end"))


def _keep_open(desk: Desk, job: Job, arrived: Arrived) -> None:
    report, at = arrived.report, arrived.at
    key = report.run or NAMELESS
    if report.says == "start":
        job.open_runs.pop(NAMELESS, None)
    if key not in job.open_runs and len(job.open_runs) >= limits.OPEN_RUNS_OF_A_JOB:
        desk.changes.refused += 1
        return
    opened = OpenRun(
        report.shown_as or report.run or _id_by_time(at), at, at, must_end_in_grace=report.must_end_in_grace
    )
    run = job.open_runs.setdefault(key, opened)
    run.heard_at = max(run.heard_at, at)
    if report.idle is not None:
        run.idle, run.step, run.is_stalled = report.idle, report.step, run.has_overrun


def _finish(desk: Desk, job: Job, arrived: Arrived, outcome: Outcome) -> None:
    report, at, terms = arrived.report, arrived.at, desk.terms(job)
    opened = job.open_runs.pop(report.run or NAMELESS, None)
    run = _run_of(job, arrived, opened, outcome)
    record(desk, job, run)
    is_latest, job.last_run_at = at >= job.last_run_at, max(job.last_run_at, at)
    job.has_a_trigger |= report.trigger == "schedule" and bool(report.version)
    is_scheduled = report.trigger == "schedule" or (terms.schedule.is_set and not job.has_a_trigger)
    # A run that `timeout` has stopped looks the same as one that a person has.
    if (is_scheduled or report.trigger == "unknown") and outcome != "stopped":
        _count_as_on_time(desk, job, arrived, run)
    # Reports that are read together all end at one moment, so durations alone would put the longer run first.
    in_order = replace(run, started_at=max(run.started_at, opened.started_at)) if opened else run
    if outcome == "failed":
        failures.take_failure(desk, job, arrived, in_order, is_scheduled=is_scheduled)
    elif outcome == "ok":
        # A retry makes up for the run that it repeats.
        failures.take_success(desk, job, arrived, in_order, is_scheduled=is_scheduled or report.trigger == "unknown")
    if outcome == "ok" and is_latest and not (report.is_partial or report.is_manual):
        _judge_items(desk, job, arrived, terms, run)
        _judge_duration(desk, job, arrived, terms, run, was_told=bool(opened and opened.is_stalled))


def _run_of(job: Job, arrived: Arrived, opened: OpenRun | None, outcome: Outcome) -> Run:
    report, seconds = arrived.report, arrived.report.seconds
    earlier = opened or next((run for run in job.runs if run.key == report.run), None)
    if earlier and (seconds is None or report.is_partial):
        seconds = max(0, arrived.at - earlier.started_at)
    run_id = report.shown_as or report.run or (opened.id if opened else _id_by_time(arrived.at))
    link = report.failure.link if report.failure else None
    started_at = round(arrived.at - (seconds or 0), 3)
    return Run(job.key, report.run or run_id, run_id, started_at, outcome, seconds, report.items, report.usage, link)


def _id_by_time(at: float) -> str:
    return f"{round(at * 1e6):x}"


def _count_as_on_time(desk: Desk, job: Job, arrived: Arrived, run: Run) -> None:
    report = arrived.report
    if arrived.at < job.last_scheduled_at:
        return
    job.last_scheduled_at = arrived.at
    if not (report.is_partial or report.is_manual):
        has_paused = rhythm.learn(job.rhythm, run.started_at, desk.zone)
        was_told = job.problems.get("missed_heartbeat")
        if was_told and was_told.is_a_guess and not has_paused:
            # By its own clock it was never late.
            job.rhythm.lag = min(arrived.arrived_at - arrived.at, limits.HOUR)
    telling.end(desk, job, "missed_heartbeat", Phrase("It has run again"))


def _judge_items(desk: Desk, job: Job, arrived: Arrived, terms: Terms, run: Run) -> None:
    report = arrived.report
    if report.items is None and not report.nodes:
        return
    if _was_resolved(desk, job, "no_items"):
        items.accept_as_usual(job.reached)
    guess = items.learn(job.reached, report, arrived.at)
    found = items.too_few(report.items, terms.min_items) if terms.min_items and report.items is not None else None
    if found and report.nodes:
        found = found._replace(fields={"node": report.nodes[-1]})
    _follow(desk, job, "no_items", found or (guess if terms.learns and terms.min_items != 0 else None), run)


def _judge_duration(desk: Desk, job: Job, arrived: Arrived, terms: Terms, run: Run, *, was_told: bool) -> None:
    if run.seconds is None:
        return
    if _was_resolved(desk, job, "slow"):
        slowness.accept_as_usual(job.durations)
    guess = slowness.learn(job.durations, run.seconds, run.items, arrived.at)
    most = terms.schedule.max_duration
    if most and not was_told:
        _follow(desk, job, "slow", slowness.too_long(run.seconds, most), run)
    elif not most:
        _follow(desk, job, "slow", guess if terms.learns else None, run)


def _was_resolved(desk: Desk, job: Job, kind: Kind) -> bool:
    """Whoever resolves a guess says that this is how the job is from now on."""
    problem = job.problems.get(kind)
    if not (problem and problem.is_a_guess and _was_resolved_by_a_person(desk, problem)):
        return False
    del job.problems[kind]
    return True


def _was_resolved_by_a_person(desk: Desk, problem: Problem | None) -> bool:
    if problem is None or desk.now - problem.told_at < _SURELY_ROUTED_AFTER:
        return False
    return not telling.is_open(desk, problem.fingerprint)


def _follow(desk: Desk, job: Job, kind: Kind, trouble: Trouble | None, run: Run) -> None:
    """A guess is told once. A run that breaks what the routing file asks is told each time, as a failure is."""
    if trouble is None:
        telling.end(desk, job, kind, _ITSELF_AGAIN)
    elif not (trouble.is_a_guess and kind in job.problems):
        telling.tell(desk, job, trouble, run=run.id)
