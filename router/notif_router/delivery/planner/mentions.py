"""Whom a post pings."""

from dataclasses import replace
from typing import NamedTuple

from notif_router.delivery.planner.owed import WHOLE_CHANNEL, needs_attention, owes_escalation, untold_alarms
from notif_router.limits import PING_PAUSE_SECONDS
from notif_router.model.channel import ChannelState
from notif_router.model.delivery import Delivery, Single
from notif_router.model.incident import Incident
from notif_router.model.progress import PostKind, Told
from notif_router.model.summary import Summary

# A ping this recent stands for the next one too.
_MERGE = 30
_MOST_REMEMBERED = 200


class Mentions(NamedTuple):
    pinged: tuple[str, ...] = ()
    # Left out, because they have just been pinged about the same incident.
    paused: tuple[str, ...] = ()


def wanted_mentions(delivery: Delivery, kind: PostKind, told: Told, *, is_only_post: bool = False) -> list[str]:
    """Those that the routing file asks for. `is_only_post` when no escalation will follow this post."""
    subject = delivery.subject
    if isinstance(subject, Summary):
        return subject.mention.split()
    rule = subject.destination.rule
    if isinstance(subject, Single):
        return (rule.mention or "").split()
    if not needs_attention(subject):
        return []

    says_escalation = kind == "escalation" or is_only_post or not subject.is_live or delivery.meant_for is not None
    alarms = [alarm for alarm in untold_alarms(delivery, told) if says_escalation or alarm.kind != "escalation"]
    written: list[str | None] = [alarm.mention for alarm in alarms]
    # Format 1 stored no alarms, so the rule is asked too. A root that replaces a deleted one does not ping again.
    is_first_news = kind == "first" and not told.posts and not told.summarised
    if is_first_news and delivery.addressee == subject.destination.channel:
        written.append(rule.mention)
    if says_escalation and rule.escalate and owes_escalation(delivery, told):
        written.append(rule.escalate.mention)
    return list(dict.fromkeys(name for mention in written for name in (mention or "").split()))


def mentions_for(delivery: Delivery, kind: PostKind, told: Told, state: ChannelState, now: float) -> Mentions:
    wanted, incident = wanted_mentions(delivery, kind, told), delivery.subject
    if not wanted or not isinstance(incident, Incident):
        return Mentions(tuple(wanted))
    urgent = [alarm for alarm in untold_alarms(delivery, told) if alarm.kind in ("graver", "reminder")]
    never_paused = {name for alarm in urgent for name in alarm.mention.split()}
    pinged, paused = [], []
    for name in wanted:
        pinged_at = state.pinged.get(_key(incident, name))
        if name in never_paused or pinged_at is None or now - pinged_at >= _pause(incident, kind, name):
            pinged.append(name)
        else:
            paused.append(name)
    return Mentions(tuple(pinged), tuple(paused))


def after_pinging(state: ChannelState, delivery: Delivery, names: tuple[str, ...], now: float) -> ChannelState:
    if not names or not isinstance(delivery.subject, Incident):
        return state
    recent = {key: at for key, at in state.pinged.items() if now - at < PING_PAUSE_SECONDS}
    recent |= {_key(delivery.subject, name): now for name in names}
    newest = sorted(recent.items(), key=lambda ping: ping[1])[-_MOST_REMEMBERED:]
    return replace(state, pinged=dict(newest))


def _pause(incident: Incident, kind: PostKind, name: str) -> float:
    """How long after a ping about this incident the same name is not pinged again."""
    is_critical = incident.severity == "critical"
    if kind == "escalation":
        has_become_critical = is_critical and incident.severity_of_events is not None
        return _MERGE if has_become_critical else PING_PAUSE_SECONDS
    # A fault that is back again pings a person every time. Only a critical one does so for the whole channel.
    return PING_PAUSE_SECONDS if name in WHOLE_CHANNEL and not is_critical else 0


def _key(incident: Incident, name: str) -> str:
    # @here reaches fewer people than the other two, so it does not stand for them.
    return f"{incident.thread or incident.id} {'@channel' if name == '@all' else name}"
