"""The `unacknowledged` steps. Each case has its own rule and clock, and a step that is taken serves all that wait."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter

from notif_router.model.events import RANK, Severity
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import StoredStep
from notif_router.routing.on_call import OnCall

# After the last step, whoever it woke has this long to find the incident still open.
_TIME_TO_ANSWER = 15 * 60


def steps_of(case: Case) -> dict[str, StoredStep]:
    """Those that apply at its severity, by name."""
    return _named(case.rule.steps, case.shown_severity)


def next_step_at(cases: Iterable[Case]) -> float:
    """For those of the cases that wait, whether or not they are held."""
    waiting = [case for case in cases if case.is_waiting and case.waiting_since]
    return min((_due_at(case, *step) for case in waiting for step in steps_of(case).items()), default=math.inf)


def take_due_steps(thread: Thread, on_call: OnCall, now: float) -> float:
    """A step that was due several times while nothing ran is taken once. Gives when the next is due."""
    calling = [case for case in thread.cases if case.is_calling]
    if (due_at := next_step_at(calling)) > now:
        return due_at
    for case in filter(attrgetter("waiting_since"), calling):
        for name, step in steps_of(case).items():
            if _due_at(case, name, step) <= now:
                _take(thread, case, step, on_call, now)
                _count_as_taken(calling, name, now)
    return next_step_at(calling)


def take_next_step_now(thread: Thread, on_call: OnCall, now: float) -> None:
    """The first that has yet to be taken. Those after it keep their times."""
    calling = [case for case in thread.cases if case.is_calling and case.waiting_since]
    untaken = [(case, *step) for case in calling for step in steps_of(case).items() if step[0] not in case.steps_taken]
    if not untaken:
        return
    first, name, step = min(untaken, key=lambda it: _due_at(*it))
    _take(thread, first, step, on_call, now)
    for case, its_name, _ in untaken:
        if its_name == name:
            case.steps_taken, case.newest_step_at = case.steps_taken | {name: now}, now


def open_at_least_until(case: Case) -> float:
    """A case that its escalation has made critical does not go quiet before each of its steps was taken once."""
    steps = steps_of(case) if case.escalated_to == "critical" and case.is_waiting else {}
    if steps.keys() - case.steps_taken.keys():
        return math.inf
    return case.newest_step_at + min(case.rule.resolve_after, _TIME_TO_ANSWER) if steps else 0


def step_name(step: StoredStep) -> str:
    """A step is known by whom it calls, so an edit of its time or of another step does not make it a new one."""
    return " ".join(filter(None, [step.mention, *step.channel]))


@lru_cache(maxsize=256)
def _named(steps: tuple[StoredStep, ...], severity: Severity) -> dict[str, StoredStep]:
    seen: Counter[str] = Counter()
    named = {}
    for step in sorted(steps, key=lambda step: step.after):
        whom = step_name(step)
        seen[whom] += 1
        if RANK[step.severity] <= RANK[severity]:
            named[f"{whom} {seen[whom]}"] = step
    return named


def _take(thread: Thread, case: Case, step: StoredStep, on_call: OnCall, now: float) -> None:
    channels = on_call.all_at(step.channel or (case.destination.channel,), now)
    thread.raise_alarm("reminder", channels, step.mention, now)
    whom = " ".join([*on_call.all_at((step.mention or "").split(), now), *(f"~{channel}" for channel in channels)])
    thread.note("step taken", now, detail=whom)


def _count_as_taken(cases: list[Case], name: str, now: float) -> None:
    """Not for a case that has only just come, of which nobody could need reminding yet."""
    for case in cases:
        step = steps_of(case).get(name)
        if step is None or now < case.waiting_since + step.after / 2:
            continue
        if name not in case.steps_taken:
            case.newest_step_at = now
        case.steps_taken = case.steps_taken | {name: now}


def _due_at(case: Case, name: str, step: StoredStep) -> float:
    if name not in case.steps_taken:
        return case.waiting_since + step.after
    return case.steps_taken[name] + (step.every or math.inf)
