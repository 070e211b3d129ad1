"""The life of an incident: `step(incident, input, now)` gives its next state.

It records facts only. What a channel is told of them is for the planner to decide.
"""

from dataclasses import replace

from notif_router.incidents import cases, flapping, holding, inputs, moving, naming, occurring, timers
from notif_router.incidents.groups import membership
from notif_router.incidents.inputs import Acknowledged, Input, Occurred, Repeated, Resolved, Silenced, TimerFired
from notif_router.incidents.news import digest, has_withheld_alarm, note, revise
from notif_router.incidents.recent_calls import has_recovered, next_look
from notif_router.model.events import RANK
from notif_router.model.incident import Incident
from notif_router.model.rule import StoredRule

_LOOK_AGAIN_BEHIND_A_BACKLOG = 5.0


def step(incident: Incident | None, input: Input, now: float) -> Incident:
    if isinstance(input, Occurred):
        if incident is None or not incident.is_live:
            incident = _begin_or_come_back(incident, input, now)
        return occurring.on_event(incident, input, now)
    if incident is None:
        raise ValueError("only an event can start an incident")
    if isinstance(input, inputs.Moved):
        return revise(moving.moved(incident, input.channel, input.destination), now)
    if not incident.is_live:
        return _while_resolved(incident, input, now)
    match input:
        case Repeated():
            return occurring.count(incident, input, now)
        case TimerFired():
            return _on_timer(incident.changed(steps=input.steps), input, now)
        case Acknowledged(by, reason):
            return _acknowledge(incident, by, reason, now)
        case Silenced():
            return _show_silence(incident, input, now)
        case Resolved(by, reason):
            return _resolve(incident.changed(recovered=by is None), by, now, reason)
        case inputs.Recovered():
            return _on_recovery(incident, input, now)
        case inputs.Resent(at):
            return incident.changed(last_seen=max(incident.last_seen, min(at, now)))
        case inputs.CameBack() | inputs.EndIsDue() | inputs.Reopened():
            return incident
        case _:
            return _in_a_group(incident, input, now)


def only_counts(incident: Incident, rule: StoredRule) -> bool:
    """Whether another event under this rule, which its last one had too, can change nothing but its count."""
    if incident.state not in ("open", "acknowledged"):
        return False
    if not incident.is_group:
        return not incident.recent and (rule.escalate is None or incident.escalated_at is not None)
    if incident.silenced_by:
        return False
    if rule.escalate is None:
        return True
    return (
        incident.escalated_at is not None and not incident.recent and not membership.unheard_of(rule.escalate, incident)
    )


def _begin_or_come_back(previous: Incident | None, input: Occurred, now: float) -> Incident:
    """A member always begins anew: the thread that goes on is its group's."""
    if previous and not (previous.group or input.group) and flapping.may_come_back(previous, now):
        # It may have come back in other words, or milder. A graver event is dealt with as always.
        previous = previous.changed(reserve=input.reserve, event=input.event.sample(), cases=())
        severity = input.destination.rule.severity
        if RANK[severity] < RANK[previous.severity_of_events or previous.severity]:
            previous = previous.changed(severity=severity, severity_of_events=None, destination=input.destination)
        return flapping.come_back(previous, input.hold, now)
    return occurring.begin_episode(previous, input, now)


def _while_resolved(incident: Incident, input: Input, now: float) -> Incident:
    match input:
        case Repeated():
            return revise(occurring.count(incident, input, now), now)
        case inputs.CameBack(hold):
            return flapping.come_back(incident, hold, now)
        case inputs.Reopened(by):
            return _reopen(incident, by, now)
        case inputs.EndIsDue(hold):
            return flapping.settle(incident, hold, now)
        case Acknowledged(by) if incident.settles_at is not None:
            return note(incident.changed(acknowledged_by=by), "acknowledged", now, by)
        case _:
            return incident


def _on_recovery(incident: Incident, input: inputs.Recovered, now: float) -> Incident:
    recovery = input.recovery
    if others := cases.not_ended_by(incident, recovery):
        return note(incident.changed(cases=others), "partly recovered", now, detail=recovery.message or None)
    if incident.roster and not recovery.is_for_all_sources:
        roster = naming.with_source_over(incident.roster, recovery.source)
        incident = incident.changed(roster=roster)
        if not all(entry.is_over for entry in roster.named.values()):
            return note(incident, "partly recovered", now, detail=recovery.source)
    return _resolve(flapping.recover(incident, recovery.at, recovery.message, input.hold, now), None, now)


def _in_a_group(incident: Incident, input: inputs.OfAGroup, now: float) -> Incident:
    match input:
        case inputs.JoinedGroup(group):
            return membership.as_member(incident, group, now)
        case inputs.GroupMoved(group):
            if membership.has_lost(group):
                return membership.on_its_own(incident, now)
            member = membership.follow(incident, group)
            if member.state != incident.state and member.acted_by:
                return note(member, member.state, now, member.acted_by)
            return member
        case inputs.MemberJoined(member, is_back, earlier):
            return membership.join(incident, member, is_back=is_back, earlier=earlier, now=now)
        case inputs.MemberReopened(member):
            return revise(incident.changed(roster=naming.with_member_back(naming.roster_of(incident), member.id)), now)
        case inputs.MemberReleased(member, held_events):
            return occurring.open_if_held_events_pass(membership.after_a_hold(incident, member, held_events, now), now)
        case inputs.MemberClosed(member, hold):
            roster = naming.with_member_over(naming.roster_of(incident), member.id)
            group = incident.changed(roster=roster)
            if roster.live > 0 or not (member.acted_by or member.recovered):
                # If it was the last, the group's timer fires next, and closes it as quiet.
                return revise(group, now)
            if member.recovered_at is not None:
                group = flapping.recover(group, member.recovered_at, "", hold, now)
            return _resolve(group.changed(recovered=member.recovered), member.acted_by, now, member.acted_because)


def _on_timer(incident: Incident, timer: TimerFired, now: float) -> Incident:
    # The end of an incident that was posted is news too, which a hold keeps back.
    may_close = timer.hold is None or incident.opened_at is None
    if timer.hold:
        incident = holding.hold(incident, timer.hold, now)
    else:
        incident = _tell_what_is_due(incident, now)

    if next_look(incident) <= now:
        incident = incident.changed(looked_at=now)
        if may_close and has_recovered(incident, timer.calls):
            return _resolve(incident.changed(recovered=True), None, now)
    quiet_at = timers.quiet_at(incident)
    if quiet_at <= now < timer.stays_until:
        incident = incident.changed(quiet_not_before=timer.stays_until)
    elif timer.read_until < quiet_at <= now:
        # One of the unread events may be its own.
        incident = incident.changed(quiet_not_before=now + _LOOK_AGAIN_BEHIND_A_BACKLOG)
    elif quiet_at <= now and may_close:
        return _resolve(incident, None, now)
    elif quiet_at <= now:
        incident = incident.changed(went_quiet=True)
    if timers.recount_at(incident) <= now:
        return revise(incident, now)
    return incident


def _tell_what_is_due(incident: Incident, now: float) -> Incident:
    """No hold covers the incident, or none does any more."""
    has_held_news = incident.waiting > 0 and not incident.went_quiet and not has_withheld_alarm(incident)
    if incident.went_quiet and incident.waiting:
        # The hold's summary gives the count.
        incident = incident.changed(announced_count=incident.count)
    incident = holding.release(incident, now)
    if incident.state == "pending" or incident.group:
        return incident
    incident = occurring.announce(incident, now)
    if naming.announce_at(incident) <= now:
        incident = revise(naming.announce_newcomers(incident, now), now)
    if incident.state == "acknowledged":
        return incident
    if timers.digest_at(incident) <= now or (has_held_news and incident.count > incident.announced_count):
        return revise(digest(incident, now, of_held_events=has_held_news), now)
    return incident


def _acknowledge(incident: Incident, by: str, reason: str, now: float) -> Incident:
    if incident.state != "open":
        return incident
    incident = incident.changed(state="acknowledged", acted_by=by, acted_because=reason)
    incident = incident.changed(
        acknowledged_revision=incident.revision + 1, acknowledged_at=incident.acknowledged_at or now
    )
    return revise(note(incident, "acknowledged", now, by, reason or None), now)


def _show_silence(incident: Incident, input: Silenced, now: float) -> Incident:
    hold, longest = input.hold, input.longest
    if longest and longest.silence:
        incident = incident.changed(silenced_by=longest.silence.author, silenced_until=longest.until)
    else:
        incident = incident.changed(silenced_by=None, silenced_until=0)
    if input.has_ended:
        incident = note(incident, "silence ended", now, detail=hold.id)
    elif hold.silence:
        incident = note(incident, "silenced", now, hold.silence.author, hold.silence.reason or None, until=hold.until)
    return revise(incident, now)


def _reopen(incident: Incident, by: str, now: float) -> Incident:
    incident = incident.changed(state="open", resolved_at=None, touched_at=now, went_quiet=False)
    incident = incident.changed(
        acted_by=None, acted_because="", acknowledged_revision=0, steps_from=now, steps_taken={}
    )
    if incident.is_group:
        # Its members join it again, one by one.
        incident = incident.changed(roster=replace(naming.roster_of(incident), live=0))
    return revise(note(incident, "reopened", now, by), now)


def _resolve(incident: Incident, by: str | None, now: float, reason: str = "") -> Incident:
    resolved = incident.changed(state="resolved", resolved_at=now, acted_by=by, acted_because=reason)
    if incident.state == "pending":
        how = "ended below its threshold"
    elif by:
        how = "resolved"
    elif incident.recovered:
        how = "recovered"
    else:
        how = "resolved after going quiet"
    return revise(note(resolved, how, now, by, reason or None), now)
