"""Give calls to each detector of drift, and make events of what they find."""

from collections.abc import Callable, Iterable
from typing import Any

from notif_router.detectors.drift import Drift, cache, models, speed, spending
from notif_router.model.calls import Call
from notif_router.model.drift import Habits

# The arguments of `emit`, and whether they say that it has passed.
Finding = tuple[dict[str, Any], bool]


def follow(calls: Iterable[Call], habits_of: Callable[[str, str], Habits]) -> list[Finding]:
    """`calls` are priced. `habits_of` takes a source and a model, and what it gives is changed in place."""
    found: list[tuple[Habits, Drift | None]] = []
    for call in calls:
        if call.spent:
            of_source = habits_of(call.source, "")
            found.append((of_source, spending.learn(of_source.spending, call.spent, call.at)))
        if call.success:
            own = habits_of(call.source, call.model)
            found.append((own, cache.learn(own.cache, call)))
            found.append((own, speed.learn(own.speed, call)))
            found.append((own, models.learn(own.answerers, call)))
    return [_finding(habits, drift) for habits, drift in found if drift]


def look(of_sources: Iterable[Habits], now: float) -> list[Finding]:
    return [_finding(habits, drift) for habits in of_sources if (drift := spending.look(habits.spending, now))]


def _finding(habits: Habits, drift: Drift) -> Finding:
    fields = {"kind": drift.kind} | ({"model": habits.model} if habits.model else {})
    arguments = {"event": "llm_drift", "message": drift.message, "source": habits.source, "severity": "warning"}
    fingerprint = f"drift {drift.kind} {habits.source} {habits.model}"
    return arguments | {"fields": fields, "fingerprint": fingerprint}, drift.has_passed
