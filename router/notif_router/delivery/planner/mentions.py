"""Whom a post pings."""

from dataclasses import replace
from typing import NamedTuple

from notif_router.delivery.planner.owed import untold_alarms
from notif_router.delivery.planner.policy import Policy
from notif_router.limits import PING_PAUSE_SECONDS
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.incidents.thread import Alarm
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import Delivery, Single
from notif_router.model.posts.progress import PostKind, Told
from notif_router.model.posts.summary import Summary
from notif_router.model.rule import WHOLE_CHANNEL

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
    if isinstance(subject, Single):
        return (subject.destination.rule.mention or "").split()

    alarms = _alarms_told_by(delivery, kind, told, is_only_post=is_only_post)
    return list(dict.fromkeys(name for alarm in alarms for name in alarm.mention.split()))


def mentions_for(
    delivery: Delivery, kind: PostKind, told: Told, state: ChannelState, policy: Policy, now: float
) -> Mentions:
    wanted, thread = policy.on_call.all_at(wanted_mentions(delivery, kind, told), now), delivery.subject
    if not wanted or not isinstance(thread, Snapshot):
        return Mentions(tuple(wanted))
    pinged = set()
    for alarm in _alarms_told_by(delivery, kind, told):
        for name in policy.on_call.all_at(alarm.mention.split(), now):
            if not _is_paused(thread, alarm, name, state.pinged.get(_key(thread, name), 0), now):
                pinged.add(name)
    return Mentions(tuple(it for it in wanted if it in pinged), tuple(it for it in wanted if it not in pinged))


def after_pinging(state: ChannelState, delivery: Delivery, names: tuple[str, ...], now: float) -> ChannelState:
    # A ping in a post that says that all is over stands for no later one.
    if not (names and isinstance(delivery.subject, Snapshot) and delivery.subject.is_live):
        return state
    recent = {key: at for key, at in state.pinged.items() if now - at < PING_PAUSE_SECONDS}
    recent |= {_key(delivery.subject, name): now for name in names}
    newest = sorted(recent.items(), key=lambda ping: ping[1])[-_MOST_REMEMBERED:]
    return replace(state, pinged=dict(newest))


def _alarms_told_by(delivery: Delivery, kind: PostKind, told: Told, *, is_only_post: bool = False) -> list[Alarm]:
    """An escalation has a post of its own after the first, and pings there."""
    is_live = isinstance(delivery.subject, Snapshot) and delivery.subject.is_live
    says_escalation = kind == "escalation" or is_only_post or not is_live or delivery.meant_for is not None
    return [alarm for alarm in untold_alarms(delivery, told) if says_escalation or alarm.kind != "escalation"]


def _is_paused(thread: Snapshot, alarm: Alarm, name: str, pinged_at: float, now: float) -> bool:
    """Whether a ping about this incident at that time stands for this one."""
    if alarm.kind == "escalation":
        # One from before the unanswered cases began was about others.
        pause = _MERGE if thread.is_critical_by_escalation else PING_PAUSE_SECONDS
        return pinged_at >= thread.waiting_since and now - pinged_at < pause
    # A fault that is back again pings a person every time. Only a critical one does so for the whole channel.
    is_back = alarm.kind == "back" or (alarm.kind == "mention" and thread.returned is not None)
    is_mild = not any(entry.is_critical for entry in thread.affected) and thread.severity != "critical"
    return is_back and is_mild and name in WHOLE_CHANNEL and now - pinged_at < PING_PAUSE_SECONDS


def _key(thread: Snapshot, name: str) -> str:
    # @here reaches fewer people than the other two, so it does not stand for them.
    return f"{thread.first_incident} {'@channel' if name == '@all' else name}"
