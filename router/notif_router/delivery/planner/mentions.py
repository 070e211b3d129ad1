"""Whom a post pings."""

from dataclasses import replace

from notif_router.model.channel import ChannelState
from notif_router.model.delivery import Delivery
from notif_router.model.incident import Incident
from notif_router.model.progress import PostKind, Told
from notif_router.model.summary import Summary

_PAUSE = 15 * 60
_WHOLE_CHANNEL = ("@channel", "@all", "@here")


def wanted_mentions(delivery: Delivery, kind: PostKind, told: Told) -> list[str]:
    """Those that the routing file asks for."""
    subject = delivery.subject
    if isinstance(subject, Summary):
        return subject.mention.split()
    if isinstance(subject, Incident) and subject.state != "open":
        return []
    rule = subject.destination.rule
    if kind == "escalation" and rule.escalate and rule.escalate.mention:
        return rule.escalate.mention.split()
    # A root that replaces a deleted one does not ping again.
    if kind == "first" and rule.mention and not told.posts:
        return rule.mention.split()
    return []


def mentions_for(delivery: Delivery, kind: PostKind, told: Told, state: ChannelState, now: float) -> tuple[str, ...]:
    """The whole channel is pinged once in 15 minutes. So is a person, unless a rule names them for a new fault."""
    is_new_fault = kind == "first" and not isinstance(delivery.subject, Summary)
    mentions = []
    for name in wanted_mentions(delivery, kind, told):
        pinged_at = state.pinged.get(_pinged_as(name))
        is_paused = pinged_at is not None and now - pinged_at < _PAUSE
        if not is_paused or (is_new_fault and name not in _WHOLE_CHANNEL):
            mentions.append(name)
    return tuple(mentions)


def after_pinging(state: ChannelState, mentions: tuple[str, ...], now: float) -> ChannelState:
    if not mentions:
        return state
    recent = {name: at for name, at in state.pinged.items() if now - at < _PAUSE}
    return replace(state, pinged=recent | {_pinged_as(name): now for name in mentions})


def _pinged_as(name: str) -> str:
    return "@channel" if name in _WHOLE_CHANNEL else name
