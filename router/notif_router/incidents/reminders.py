"""The `unacknowledged` steps: when each is due, and taking it."""

import math
from collections import Counter
from functools import lru_cache

from notif_router.incidents.news import note, raise_alarm
from notif_router.model.events import RANK
from notif_router.model.incident import Incident
from notif_router.model.rule import StoredStep

# After the last step, whoever it woke has this long to find the incident still open.
_TIME_TO_ANSWER = 15 * 60
# Sums of times are not exact, and a step must not seem due again at the moment at which it was taken.
_ROUNDING = 0.001


def next_step_at(incident: Incident) -> float:
    steps = _steps_that_apply(incident)
    if not steps:
        return math.inf
    return min(_due_at(incident, name, step) for name, step in steps.items())


def open_at_least_until(incident: Incident) -> float:
    """A critical that nobody has acknowledged does not close as quiet before each of its steps was taken once."""
    steps = _steps_that_apply(incident)
    if not steps or incident.severity != "critical":
        return 0
    if steps.keys() - incident.steps_taken.keys():
        return math.inf
    return incident.newest_step_at + min(incident.rule.resolve_after, _TIME_TO_ANSWER)


def take_due_steps(incident: Incident, now: float) -> Incident:
    """A step that was due several times while nothing ran is taken once."""
    due = {name: step for name, step in _steps_that_apply(incident).items() if _due_at(incident, name, step) <= now}
    if not due:
        return incident
    if due.keys() - incident.steps_taken.keys():
        incident = incident.changed(newest_step_at=now)
    for step in due.values():
        channels = step.channel or (incident.destination.channel,)
        incident = raise_alarm(incident, "reminder", channels, step.mention, now)
        whom = " ".join([*(step.mention or "").split(), *(f"~{channel}" for channel in channels)])
        incident = note(incident, "step taken", now, detail=whom)
    return incident.changed(steps_taken=incident.steps_taken | dict.fromkeys(due, now))


def cancel_acknowledgement(incident: Incident, now: float) -> Incident:
    """An acknowledgement does not cover what is new, so the steps start again."""
    if incident.state != "acknowledged":
        return incident
    return incident.changed(state="open", acted_by=None, steps_from=now, steps_taken={})


def _steps_that_apply(incident: Incident) -> dict[str, StoredStep]:
    if incident.state != "open" or incident.opened_at is None or incident.group:
        return {}
    severity = "error" if _has_lost_its_criticals(incident) else incident.severity
    steps: dict[str, StoredStep] = {}
    for some in (*(incident.roster.other_steps.values() if incident.roster else ()), incident.steps):
        steps |= {name: step for name, step in _named(some) if RANK[step.severity] <= RANK[severity]}
    return steps


def _has_lost_its_criticals(group: Incident) -> bool:
    """Whether the members that made a group critical are over, while milder ones go on."""
    if group.roster is None or group.escalated_at is not None:
        return False
    criticals = [entry for entry in group.roster.named.values() if entry.is_critical]
    return bool(criticals) and all(entry.is_over for entry in criticals)


@lru_cache(maxsize=256)
def _named(steps: tuple[StoredStep, ...]) -> list[tuple[str, StoredStep]]:
    """A step is known by whom it calls, so an edit of its time or of another step does not make it a new one."""
    seen: Counter[str] = Counter()
    named = []
    for step in sorted(steps, key=lambda step: step.after):
        whom = step.mention or " ".join(step.channel)
        seen[whom] += 1
        named.append((f"{whom} {seen[whom]}", step))
    return named


def _due_at(incident: Incident, name: str, step: StoredStep) -> float:
    first = (incident.steps_from or incident.opened_at or 0) + step.after
    if name not in incident.steps_taken:
        return first
    if step.every is None:
        return math.inf
    elapsed = max(0, incident.steps_taken[name] - first + _ROUNDING)
    return first + step.every * (elapsed // step.every + 1)
