"""What the file makes critical, at once or by escalation, calls whoever a critical would. It keeps its channels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from notif_router.model.rule import Destination, StoredRule, StoredStep


def with_calls_of(places: Sequence[Destination], as_a_critical: Sequence[Destination]) -> Iterator[Destination]:
    """For what may escalate. Both have the same channels. The steps of a lesser severity stay."""
    for place, critical in zip(places, as_a_critical, strict=True):
        if not place.rule.may_escalate_to_critical:
            yield place
            continue
        lesser = tuple(step for step in place.rule.steps if step.severity != "critical")
        yield replace(place, rule=_calling_also(replace(place.rule, unacknowledged=lesser), critical.rule))


def with_calls_added(places: Sequence[Destination], rule: StoredRule) -> Iterator[Destination]:
    """`rule` is that of a route which sends criticals to channels of its own."""
    for place in places:
        if place.rule.severity == "critical" or place.rule.may_escalate_to_critical:
            yield replace(place, rule=_calling_also(place.rule, rule))
            rule = without_steps_to_other_channels(rule)
        else:
            yield place


def without_steps_to_other_channels(rule: StoredRule) -> StoredRule:
    """A rule with several channels makes an incident in each. Only the first may call the phone that a step names."""
    if not rule.unacknowledged:
        return rule
    return replace(rule, unacknowledged=tuple(step for step in rule.unacknowledged if not step.channel))


def _calling_also(rule: StoredRule, other: StoredRule) -> StoredRule:
    own = set(map(_for_a_critical, rule.steps))
    steps = (*rule.steps, *(step for step in map(_for_a_critical, other.steps) if step not in own))
    rule = replace(rule, unacknowledged=steps or None)
    names = [name for name in other.names if name not in rule.names]
    if rule.escalate and rule.severity != "critical":
        return replace(rule, escalate=replace(rule.escalate, mention=_joined(rule.escalate.mention, names)))
    return replace(rule, mention=_joined(rule.mention, names))


def _for_a_critical(step: StoredStep) -> StoredStep:
    return replace(step, severity="critical")


def _joined(mention: str | None, names: list[str]) -> str | None:
    return " ".join(dict.fromkeys([*(mention or "").split(), *names])) or None
