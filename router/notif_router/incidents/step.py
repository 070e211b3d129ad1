"""The life of an incident: `step(incident, input, now)` gives its next state.

It records facts only. What a channel is told of them is for the planner to decide.
"""

from notif_router.incidents import holding, occurring, timers
from notif_router.incidents.inputs import Acknowledged, Input, Occurred, Repeated, Resolved, Silenced, TimerFired
from notif_router.incidents.news import digest, has_withheld_alarm, note, revise
from notif_router.incidents.recovery import has_recovered, next_look
from notif_router.model.incident import Incident

_LOOK_AGAIN_BEHIND_A_BACKLOG = 5.0


def step(incident: Incident | None, input: Input, now: float) -> Incident:
    if isinstance(input, Occurred):
        if incident is None or not incident.is_live:
            incident = occurring.begin_episode(incident, input, now)
        return occurring.on_event(incident, input, now)
    if incident is None:
        raise ValueError("only an event can start an incident")
    if not incident.is_live:
        return incident
    match input:
        case Repeated(times, calls):
            return occurring.count(incident, times, calls, now)
        case TimerFired():
            return _on_timer(incident.changed(steps=input.steps), input, now)
        case Acknowledged(by):
            return _acknowledge(incident, by, now)
        case Silenced(by, until):
            return _show_silence(incident, by, until, now)
        case Resolved(by):
            return _resolve(incident.changed(recovered=by is None), by, now)


def only_counts(incident: Incident) -> bool:
    """Whether another event under the rule of its last one can change nothing but its count."""
    may_escalate = incident.rule.escalate is not None and incident.escalated_at is None
    return incident.state in ("open", "acknowledged") and not may_escalate and not incident.recent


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
    if timer.read_until < quiet_at <= now:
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
    incident = holding.release(incident)
    if incident.state == "pending":
        return incident
    incident = occurring.announce(incident, now)
    if incident.state == "acknowledged":
        return incident
    if timers.digest_at(incident) <= now or (has_held_news and incident.count > incident.announced_count):
        return revise(digest(incident, now, of_held_events=has_held_news), now)
    return incident


def _acknowledge(incident: Incident, by: str, now: float) -> Incident:
    if incident.state != "open":
        return incident
    acknowledged = incident.changed(state="acknowledged", acted_by=by, acknowledged_revision=incident.revision + 1)
    return revise(note(acknowledged, "acknowledged", now, by), now)


def _show_silence(incident: Incident, by: str | None, until: float, now: float) -> Incident:
    incident = incident.changed(silenced_by=by, silenced_until=until)
    if by:
        incident = note(incident, "silenced", now, by)
    return revise(incident, now)


def _resolve(incident: Incident, by: str | None, now: float) -> Incident:
    resolved = incident.changed(state="resolved", resolved_at=now, acted_by=by)
    if incident.state == "pending":
        how = "ended below its threshold"
    elif by:
        how = "resolved"
    elif incident.recovered:
        how = "recovered"
    else:
        how = "resolved after going quiet"
    return revise(note(resolved, how, now, by), now)
