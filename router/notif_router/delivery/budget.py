"""How many posts and pings a channel takes. Applied when sending, so it also holds after an outage."""

import math

from notif_router.incidents.model import Delivery, Incident, Lane, Summary
from notif_router.incidents.progress import PostKind, Told
from notif_router.store.outbox import ChannelState

_MINUTE = 60
_LEAST_CRITICAL_BUDGET = 20
_PING_EVERY = 15 * 60
_WHOLE_CHANNEL = ("@channel", "@all", "@here")
# Long enough for a burst to end and for its counts to reach the outbox, so that it takes one summary.
_GATHER_FOR = 12


def _is_critical(lane: Lane) -> bool:
    return lane <= Lane.CRITICAL_EVENT


def next_free(state: ChannelState, lane: Lane, per_minute: int | None, now: float) -> float:
    """When a post of this lane may go out: `now` or later."""
    if per_minute is None:
        return now
    posts = state.critical_posts if _is_critical(lane) else state.posts
    room = max(per_minute, _LEAST_CRITICAL_BUDGET) if _is_critical(lane) else per_minute
    for second in sorted(posts, reverse=True):
        room -= posts[second]
        if room <= 0:
            return max(now, second + _MINUTE)
    return now


def spend(state: ChannelState, lane: Lane, now: float) -> None:
    posts = state.critical_posts if _is_critical(lane) else state.posts
    for second in [second for second in posts if second + _MINUTE <= now]:
        del posts[second]
    posts[math.ceil(now)] = posts.get(math.ceil(now), 0) + 1


def summary_due(state: ChannelState, now: float) -> float:
    """Called while incidents wait for the budget. A channel gets at most one summary a minute."""
    if state.over_budget_since is None:
        state.over_budget_since = now
    return max(state.over_budget_since + _GATHER_FOR, state.summarised_at + _MINUTE)


def wanted_mentions(delivery: Delivery, kind: PostKind, told: Told) -> list[str]:
    subject = delivery.subject
    if isinstance(subject, Summary):
        return subject.mention.split()
    rule = subject.destination.rule
    if isinstance(subject, Incident) and subject.state != "open":
        return []
    if kind == "escalation":
        return ((rule.escalate and rule.escalate.mention) or "").split()
    # A root that replaces a deleted one does not ping again.
    return (rule.mention or "").split() if kind == "first" and not told.posts else []


def allowed_mentions(state: ChannelState, delivery: Delivery, kind: PostKind, told: Told, now: float) -> list[str]:
    """The whole channel is pinged once in 15 minutes. So is a person, unless a rule names them for a new fault."""
    is_new_fault = kind == "first" and not isinstance(delivery.subject, Summary)
    return [
        name
        for name in wanted_mentions(delivery, kind, told)
        if now - state.pinged.get(_pinged_as(name), -math.inf) >= _PING_EVERY
        or (is_new_fault and name not in _WHOLE_CHANNEL)
    ]


def note_pings(state: ChannelState, mentions: tuple[str, ...], now: float) -> None:
    recent = {name: at for name, at in state.pinged.items() if now - at < _PING_EVERY}
    state.pinged = recent | {_pinged_as(name): now for name in mentions}


def _pinged_as(name: str) -> str:
    return "@channel" if name in _WHOLE_CHANNEL else name
