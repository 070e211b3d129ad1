"""What successful LLM calls say about an incident: its proportion, and whether the outage is over."""

from typing import NamedTuple

from notif_router.limits import LONGEST_STREAK
from notif_router.model.events import Event, as_text
from notif_router.model.incident import Incident, Proportion

# Faults of one request. That other requests succeed says nothing about them.
_NOT_OUTAGES = ("truncated", "context_length", "bad_request", "content_filter", "malformed")
_OUTAGES = ("rate_limited", "quota", "auth", "provider_error", "timeout", "network", "empty")
_LEAST_STREAK = 5
_SOONEST_LOOK, _LATEST_LOOK = 5.0, 120.0

# A source and a model.
Caller = tuple[str, str]


class RecentCalls(NamedTuple):
    proportion: Proportion | None
    # The times of the successes since the last failure, latest first.
    successes: list[float]


def caller_of(event: Event) -> Caller | None:
    model = event.fields.get("model") if event.event == "llm_error" else None
    return None if model is None else (event.source, as_text(model))


def next_look(incident: Incident) -> float:
    """When to see whether calls succeed again: soon after a failure, then less and less often."""
    kind = incident.event.fields.get("kind")
    is_outage = kind in _OUTAGES or (incident.proportion is not None and kind not in _NOT_OUTAGES)
    has_one_caller = caller_of(incident.event) is not None and not (incident.crowded or incident.is_group)
    if not is_outage or incident.state == "pending" or not has_one_caller:
        return float("inf")
    last = max(incident.touched_at, incident.looked_at)
    return last + min(_LATEST_LOOK, max(_SOONEST_LOOK, (last - incident.touched_at) / 4))


def has_recovered(incident: Incident, calls: RecentCalls | None) -> bool:
    """Each time a recovery proves false, the next takes four times the successes, so a flaky model cannot flap."""
    needed = min(LONGEST_STREAK, _LEAST_STREAK << 2 * incident.false_recoveries)
    return calls is not None and sum(at > incident.last_seen for at in calls.successes) >= needed
