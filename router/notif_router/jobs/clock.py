"""What the passing of time does to a job, and how it then stands."""

import math

from notif_router import limits
from notif_router.detectors import rhythm, schedules
from notif_router.detectors.trouble import Due
from notif_router.jobs import failures, runs, telling
from notif_router.jobs.desk import Desk
from notif_router.jobs.terms import Terms
from notif_router.jobs.turn import Saved
from notif_router.model.events import fingerprint_of_failed_runs
from notif_router.model.jobs.job import TROUBLED, Job, OpenRun, Problem, Run, Standing, State
from notif_router.support.phrases import Phrase

NO_LONGER_WATCHED = Phrase("It is no longer watched")


def look_at(desk: Desk, job: Job) -> None:
    _mend_if_set_back(job, desk.now)
    terms = desk.terms(job)
    if _can_be_forgotten(desk, job, terms):
        telling.end_all(desk, job, NO_LONGER_WATCHED)
        desk.remove(job)
        return
    runs.note_cron(job, terms, desk.now)
    heard_until = desk.situation.heard_until if desk.now >= job.catching_up_until else -math.inf
    stalls_at = _look_at_open_runs(desk, job, terms, heard_until)
    due = _next_run(desk, job, terms)
    missed_at = _look_at_next_run(desk, job, terms, due, heard_until)
    idle_at = max(_idle_since(job) + limits.IDLE_JOB_SECONDS, desk.now + limits.DAY)
    next_look = min(max(min(stalls_at, missed_at), job.catching_up_until), failures.tell_the_untold(desk, job), idle_at)
    next_look = min([next_look, *(_lost_at(run, terms) for run in job.open_runs.values())])
    deadline = min(stalls_at, due.by if due else math.inf)
    desk.changes.jobs[job.key] = Saved(job, _standing_of(job, terms, due, deadline), next_look)


def _look_at_open_runs(desk: Desk, job: Job, terms: Terms, heard_until: float) -> float:
    job.open_runs = {key: run for key, run in job.open_runs.items() if _lost_at(run, terms) > desk.now}
    for key, run in job.open_runs.items():
        if (stalls_at := schedules.stalls_at(run, terms.schedule)) <= heard_until:
            telling.tell(desk, job, schedules.stalled(run, terms.schedule), run=run.id, due=(run.heard_at, stalls_at))
            runs.record(
                desk, job, Run(job.key, run.id if key == runs.NAMELESS else key, run.id, run.started_at, "stalled")
            )
            run.has_overrun = job.problems["stalled"].is_an_overrun = schedules.is_an_overrun(run, terms.schedule)
            run.is_stalled = True
            # It did start, so it is not missed as well.
            job.last_scheduled_at = max(job.last_scheduled_at, run.started_at)
    return min((schedules.stalls_at(run, terms.schedule) for run in job.open_runs.values()), default=math.inf)


def _lost_at(run: OpenRun, terms: Terms) -> float:
    """A run that was killed never says so. One that has a deadline stays until that has been told."""
    return run.heard_at + 7 * limits.DAY if schedules.stalls_at(run, terms.schedule) == math.inf else math.inf


def _next_run(desk: Desk, job: Job, terms: Terms) -> Due | None:
    if terms.schedule.is_set:
        return schedules.next_run(job, terms.schedule)
    if terms.learns:
        return rhythm.next_run(job.rhythm, max(job.durations.usual, default=0), desk.zone)
    return None


def _look_at_next_run(desk: Desk, job: Job, terms: Terms, due: Due | None, heard_until: float) -> float:
    """Gives when to look again."""
    problem = job.problems.get("missed_heartbeat")
    if due is None:
        # One that an earlier release has told has no schedule until its next run.
        if problem and job.last_run_at:
            telling.end(desk, job, "missed_heartbeat", NO_LONGER_WATCHED)
        return math.inf
    if due.by > heard_until:
        return due.by
    if not terms.schedule.is_set:
        if problem is None:
            telling.tell(desk, job, rhythm.late(job.rhythm, desk.now), due=due)
        return math.inf
    if problem and problem.look_at > desk.now:
        return problem.look_at
    # Resolving its incident does not make it run, so it is told again at its next time.
    if problem is None or problem.is_a_guess or not telling.is_open(desk, problem.fingerprint):
        telling.tell(desk, job, schedules.missed(terms.schedule, due, desk.now), due=due)
        problem = job.problems["missed_heartbeat"]
    problem.look_at = _next_miss(terms, due, problem, desk.now)
    return problem.look_at


def _next_miss(terms: Terms, due: Due, problem: Problem, now: float) -> float:
    """Less and less often, up to a day, for a job whose route makes no incident that could stay open."""
    soonest = now + min(2.0 ** min(problem.times, 20), limits.DAY)
    return schedules.first_time_after(terms.schedule, due, soonest - (due.by - due.at)) + due.by - due.at


def _can_be_forgotten(desk: Desk, job: Job, terms: Terms) -> bool:
    if terms.schedule.is_set:
        return False
    if job.is_only_declared:
        return True
    is_idle = desk.now - _idle_since(job) >= limits.IDLE_JOB_SECONDS
    return is_idle and not any(telling.is_open(desk, fingerprint) for fingerprint in _fingerprints(job))


def _idle_since(job: Job) -> float:
    return max(job.known_at, job.last_run_at, *(run.heard_at for run in job.open_runs.values()))


def _mend_if_set_back(job: Job, now: float) -> None:
    """No deadline must wait for the clock to catch up."""
    latest = now + limits.CLOCK_SLACK_SECONDS
    for record in (job, *job.open_runs.values()):
        for name, value in vars(record).items():
            if name.endswith(("_at", "_until")) and value > latest:
                setattr(record, name, now)


def _standing_of(job: Job, terms: Terms, due: Due | None, deadline: float) -> Standing:
    is_learnt = due is not None and not terms.schedule.is_set
    return Standing(
        name=job.name,
        source=job.source,
        state=_state_of(job),
        last_run_at=job.last_run_at or None,
        next_due_at=due.at if due else None,
        deadline=None if deadline == math.inf else deadline,
        schedule=terms.schedule,
        usual_gap=rhythm.usual_gap(job.rhythm) if is_learnt else None,
        has_a_watchdog=any(run.idle for run in job.open_runs.values()),
        fingerprints=tuple(_fingerprints(job)),
        succeeded_in_a_row=job.succeeded_in_a_row,
        failed_at=job.failed_at,
    )


def _state_of(job: Job) -> State:
    found: set[str] = set(job.problems)
    if missed := job.problems.get("missed_heartbeat"):
        found.add("late" if missed.is_a_guess else "missed")
    if job.failed_in_a_row or job.failed_at > job.succeeded_at:
        found.add("failed")
    if trouble := next((state for state in TROUBLED if state in found), None):
        return trouble
    if any(run.started_at >= job.last_run_at or run.idle for run in job.open_runs.values()):
        return "running"
    if job.runs and job.runs[-1].outcome == "stopped":
        return "stopped"
    return "ok" if job.succeeded_at else "waiting"


def _fingerprints(job: Job) -> list[str]:
    of_failures = [fingerprint_of_failed_runs(job.key)] if job.failed_in_a_row else []
    return of_failures + [problem.fingerprint for problem in job.problems.values()]
