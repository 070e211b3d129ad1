"""The `unacknowledged` steps: when each is due, and taking it."""

import math

from notif_router.incidents.news import note, raise_alarm
from notif_router.model.events import RANK
from notif_router.model.incident import Incident
from notif_router.model.rule import StoredStep

# After the last step, whoever it woke has this long to find the incident still open.
_TIME_TO_ANSWER = 15 * 60
# Sums of times are not exact, and a step must not seem due again at the moment at which it was taken.
_ROUNDING = 0.001


def next_step_at(incident: Incident) -> float:
    return min((_due_at(incident, step) for step in _steps_that_apply(incident)), default=math.inf)


def open_at_least_until(incident: Incident) -> float:
    """A critical that nobody has acknowledged does not close as quiet before each of its steps was taken once."""
    steps = _steps_that_apply(incident)
    if not steps or incident.severity != "critical":
        return 0
    if not all(_was_taken(incident, step) for step in steps):
        return math.inf
    return incident.newest_step_at + min(incident.rule.resolve_after, _TIME_TO_ANSWER)


def take_due_steps(incident: Incident, now: float) -> Incident:
    """A step that was due several times while nothing ran is taken once."""
    due = [step for step in _steps_that_apply(incident) if _due_at(incident, step) <= now]
    if not due:
        return incident
    if not all(_was_taken(incident, step) for step in due):
        incident = incident.changed(newest_step_at=now)
    for step in due:
        channels = step.channel or (incident.destination.channel,)
        incident = raise_alarm(incident, "reminder", channels, step.mention, now)
        whom = " ".join([*(step.mention or "").split(), *(f"~{channel}" for channel in channels)])
        incident = note(incident, "step taken", now, detail=whom)
    return incident.changed(steps_taken_until=incident.steps_taken_until | {step.severity: now for step in due})


def restart(incident: Incident, now: float) -> Incident:
    return incident.changed(steps_from=now, steps_taken_until={})


def _steps_that_apply(incident: Incident) -> list[StoredStep]:
    if incident.state != "open" or incident.opened_at is None:
        return []
    return [step for step in incident.steps if RANK[step.severity] <= RANK[incident.severity]]


def _first_due_at(incident: Incident, step: StoredStep) -> float:
    return (incident.steps_from or incident.opened_at or 0) + step.after


def _was_taken(incident: Incident, step: StoredStep) -> bool:
    return _first_due_at(incident, step) <= incident.steps_taken_until.get(step.severity, 0)


def _due_at(incident: Incident, step: StoredStep) -> float:
    first = _first_due_at(incident, step)
    if not _was_taken(incident, step):
        return first
    if step.every is None:
        return math.inf
    elapsed = incident.steps_taken_until[step.severity] - first + _ROUNDING
    return first + step.every * (elapsed // step.every + 1)
