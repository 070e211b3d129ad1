"""How a group and its members bear on each other."""

import hashlib
import math
from dataclasses import replace

from notif_router.incidents import naming, reminders
from notif_router.incidents.news import note, raise_alarm
from notif_router.limits import PING_PAUSE_SECONDS
from notif_router.model.events import RANK, Severity
from notif_router.model.incident import Incident
from notif_router.model.roster import Roster
from notif_router.model.rule import StoredEscalation, StoredRule

_MOST_OTHER_ROUTES = 10
_MOST_TWINS = 200
_LOOK_AGAIN = 300


def group_from(first: Incident, now: float) -> Incident:
    """It goes on where its first member stands: the same post, escalation and steps."""
    digest = hashlib.blake2b(f"{first.id}\0{first.episode_id}".encode(), digest_size=6).hexdigest()
    group = first.changed(
        id=f"grp-{digest}", thread=first.id, roster=Roster(), reserve=None, proportion=None, waiting=0
    )
    group = naming.with_member(group, first, naming.sources_of(first), now)
    return note(group.changed(roster=replace(naming.roster_of(group), called_at=first.started_at)), "gathered", now)


def as_member(incident: Incident, group: Incident, now: float) -> Incident:
    return follow(note(incident.changed(group=group.id, recent=()), "joined a group", now, detail=group.id), group)


def follow(member: Incident, group: Incident | None) -> Incident:
    """The member as it stands, given what has become of its group."""
    if group is None or not member.is_live or progress_of(member) == progress_of(group):
        return member
    opened_at = None if group.opened_at is None else member.opened_at or max(group.opened_at, member.started_at)
    member = member.changed(state=group.state, acted_by=group.acted_by, resolved_at=group.resolved_at)
    if group.state == "acknowledged":
        member = member.changed(
            acknowledged_at=member.acknowledged_at or max(group.acknowledged_at or 0, member.started_at)
        )
    if group.severity_of_events and RANK[group.severity] > RANK[member.severity]:
        member = member.changed(severity=group.severity, severity_of_events=_own_severity(member))
    return member.changed(opened_at=opened_at, escalated_at=group.escalated_at, quiet_not_before=0)


def progress_of(incident: Incident) -> tuple[str, float | None, bool]:
    """What a member shares with its group."""
    return incident.state, incident.escalated_at, incident.opened_at is None


def has_lost(group: Incident | None) -> bool:
    """Whether a live member is left without its group. Only a person closes a group before its members."""
    return group is None or (not group.is_live and group.acted_by is None)


def on_its_own(member: Incident, now: float) -> Incident:
    """It is posted anew."""
    return member.changed(group=None, started_at=now, opened_at=None, state="open", acted_by=None, escalated_at=None)


def join(group: Incident, member: Incident, *, is_back: bool, earlier: dict[str, int], now: float) -> Incident:
    """`earlier` counts the member's events that no group has counted, by source."""
    roster = naming.roster_of(group)
    roster = replace(roster, members=roster.members + (not is_back), live=roster.live + 1)
    group = group.changed(
        roster=_with_steps(roster, group, member, now),
        count=group.count + sum(earlier.values()),
        held=group.held + member.held * bool(earlier),
        first_seen=min(group.first_seen, member.first_seen),
        last_seen=max(group.last_seen, member.last_seen),
        recent_held=(*group.recent_held, *member.recent_held) if earlier else group.recent_held,
        twins=tuple(dict.fromkeys((*group.twins, *member.twins)))[:_MOST_TWINS],
        touched_at=now,
        went_quiet=False,
    )
    is_due_a_ping = _own_severity(member) == "critical" and now - roster.called_at >= PING_PAUSE_SECONDS
    if is_due_a_ping and group.state == "open":
        group = _call(group, _names_of(member), now)
    return naming.with_member(group, member, earlier, now)


def hear(group: Incident, member: Incident, now: float) -> Incident:
    """A graver member, or one with another mention, is news even to whoever has acknowledged the group."""
    home, *others = group.channels
    if member.id == group.thread and member.event.id == group.event.id:
        group = group.changed(destination=member.destination)
    if not _is_graver(_own_severity(member), group):
        names = [name for name in _names_of(member) if name not in _called_in(group, home)]
        return _call(reminders.cancel_acknowledgement(group, now), names, now) if names else group
    severity = _own_severity(member)
    group = group.changed(
        severity=severity, severity_of_events=None, event=member.event, destination=member.destination
    )
    group = _call(reminders.cancel_acknowledgement(group, now), _names_of(member), now, is_graver=True)
    return note(raise_alarm(group, "graver", others, None, now), f"became {severity}", now)


def stands_out(rule: StoredRule, group: Incident) -> bool:
    """Whether an event under this rule is heard although its group is silenced."""
    called = _called_in(group, group.destination.channel)
    return _is_graver(rule.severity, group) or not called.issuperset((rule.mention or "").split())


def hear_escalation(group: Incident, escalation: StoredEscalation, now: float) -> Incident:
    """The group escalates once. A member whose own escalation calls someone else is still heard."""
    for channel, names in unheard_of(escalation, group).items():
        group = raise_alarm(group, "mention", [channel], " ".join(names), now)
    return group


def unheard_of(escalation: StoredEscalation, group: Incident) -> dict[str, list[str]]:
    """By channel: whom this escalation would call that the group has not."""
    unheard = {}
    for channel in escalation.channel or (group.destination.channel,):
        names = [name for name in (escalation.mention or "").split() if name not in _called_in(group, channel)]
        if names or channel not in group.channels:
            unheard[channel] = names
    return unheard


def after_a_hold(group: Incident, member: Incident, held_events: int, now: float) -> Incident:
    """The member's hold has ended, and it is still live. Its held events are news now."""
    if member.state != "pending" and group.state == "pending":
        group = group.changed(state="open")
    if held_events:
        group = group.changed(
            waiting=held_events, announced_count=min(group.announced_count, group.count - held_events)
        )
    return hear(group, member, now)


def members_stay_until(group: Incident, now: float) -> float:
    """Members do not close as quiet while the group has steps to take."""
    until = reminders.open_at_least_until(group)
    return now + _LOOK_AGAIN if until == math.inf else until


def _own_severity(member: Incident) -> Severity:
    return member.severity_of_events or member.severity


def _is_graver(severity: Severity, group: Incident) -> bool:
    return RANK[severity] >= RANK[group.severity] and RANK[severity] > RANK[_own_severity(group)]


def _names_of(member: Incident) -> list[str]:
    """With those of its earlier events, which a hold may have kept back."""
    mentions = [alarm.mention for alarm in member.alarms if alarm.kind in ("mention", "graver")]
    return list(dict.fromkeys(" ".join([*mentions, member.rule.mention or ""]).split()))


def _called_in(group: Incident, channel: str) -> set[str]:
    return {name for alarm in group.alarms if alarm.channel == channel for name in alarm.mention.split()}


def _call(group: Incident, names: list[str], now: float, *, is_graver: bool = False) -> Incident:
    if not names and not is_graver:
        return group
    group = group.changed(roster=replace(naming.roster_of(group), called_at=now))
    return raise_alarm(group, "graver" if is_graver else "mention", [group.destination.channel], " ".join(names), now)


def _with_steps(roster: Roster, group: Incident, member: Incident, now: float) -> Roster:
    """The steps of another route count from when its first member joins."""
    steps, route = member.rule.unacknowledged, member.destination.route or member.event.event
    if (
        not steps
        or steps == group.steps
        or route in roster.other_steps
        or len(roster.other_steps) >= _MOST_OTHER_ROUTES
    ):
        return roster
    late_by = now - (group.steps_from or group.opened_at or now)
    shifted = tuple(replace(step, after=step.after + late_by) for step in steps)
    return replace(roster, other_steps=roster.other_steps | {route: shifted})
