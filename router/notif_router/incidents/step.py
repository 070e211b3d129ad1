"""The life of an incident: `step(incident, input, now)` gives its next state.

It records facts only. What a channel is told of them is for the planner to decide.
"""

from notif_router.incidents import timers
from notif_router.incidents.inputs import Acknowledged, Held, Input, Occurred, Repeated, Resolved, Silenced, TimerFired
from notif_router.incidents.recovery import RecentCalls, has_recovered, next_look
from notif_router.limits import HOUR
from notif_router.model.events import RANK
from notif_router.model.incident import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident, Moment, PreviousEpisode
from notif_router.model.rule import StoredEscalation

_LONGEST_DIGEST_WAIT = 4 * HOUR
_LONGEST_STORY = 30
_MOST_FALSE_RECOVERIES = 9
# A silence may be ended early, so a postponed timer looks again this often.
_LONGEST_POSTPONEMENT = 60.0


def step(incident: Incident | None, input: Input, now: float) -> Incident:
    if isinstance(input, Occurred):
        if incident is None or not incident.is_live:
            incident = _begin_episode(incident, input, now)
        return _on_event(incident, input, now)
    if incident is None:
        raise ValueError("only an event can start an incident")
    if not incident.is_live:
        return incident
    match input:
        case Repeated(times, calls):
            return _count(incident, times, calls, now)
        case Held():
            return incident.changed(held=incident.held + 1, touched_at=now)
        case TimerFired():
            return _on_timer(incident, input, now)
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


def _begin_episode(previous: Incident | None, input: Occurred, now: float) -> Incident:
    at = min(input.event.at, now)
    incident = Incident(
        id=input.incident_id,
        destination=input.destination,
        event=input.event.sample(),
        severity=input.destination.rule.severity,
        started_at=now,
        first_seen=at,
        last_seen=at,
        touched_at=now,
        crowded=input.crowded,
    )
    if previous is None:
        return incident
    incident = incident.changed(episode=previous.episode + 1, story=previous.story, unknown_keys=previous.unknown_keys)
    if previous.opened_at is not None:
        incident = incident.changed(returned=PreviousEpisode(previous.last_seen, previous.count))
    if previous.acted_by is None and previous.escalated_at is None:
        # A loop slower than `resolve_after` must still reach its escalation.
        incident = incident.changed(recent=previous.recent)
    if previous.recovered and now - previous.touched_at < previous.rule.resolve_after:
        incident = incident.changed(false_recoveries=min(previous.false_recoveries + 1, _MOST_FALSE_RECOVERIES))
    return incident


def _on_event(incident: Incident, input: Occurred, now: float) -> Incident:
    rule, at = input.destination.rule, min(input.event.at, now)
    incident = _count(incident, [at], input.calls, now).changed(destination=input.destination)
    incident = _remember_time(incident, at)

    is_graver = RANK[rule.severity] > RANK[incident.severity]
    if is_graver:
        incident = _worsen(incident, input)
    was_pending = incident.state == "pending"
    if was_pending and _passes_threshold(incident, input):
        incident = _open(incident, now)
    if incident.state != "open":
        return incident

    escalation = rule.escalate
    if escalation and incident.escalated_at is None and _has_reached(incident, escalation.after, escalation.within):
        return _revise(_escalate(incident, escalation, now), now)
    if was_pending:
        return _revise(incident, now)
    if is_graver:
        return _revise(_digest(incident, now), now)
    return incident


def _count(incident: Incident, times: list[float], calls: RecentCalls | None, now: float) -> Incident:
    activity = dict(incident.activity)
    for at in times:
        span = int(min(at, now) // ACTIVITY_SECONDS)
        activity[span] = activity.get(span, 0) + 1
        if len(activity) > ACTIVITY_SPANS:
            del activity[min(activity)]
    return incident.changed(
        count=incident.count + len(times),
        activity=activity,
        proportion=calls.proportion if calls else None,
        first_seen=min(incident.first_seen, now, *times),
        last_seen=max(incident.last_seen, min(now, max(times))),
        touched_at=now,
    )


def _remember_time(incident: Incident, at: float) -> Incident:
    """Keep the times of as many events as the threshold and the escalation still look at."""
    rule, needed = incident.rule, 0
    if rule.threshold and incident.state == "pending":
        needed = rule.threshold.count
    if rule.escalate and incident.escalated_at is None:
        needed = max(needed, rule.escalate.after)
    if not needed:
        return incident.changed(recent=())
    return incident.changed(recent=tuple(sorted((*incident.recent, at))[-needed:]))


def _worsen(incident: Incident, input: Occurred) -> Incident:
    """A graver event is news even to whoever acknowledged the milder fault, and its own words are the ones to show."""
    incident = incident.changed(severity=incident.rule.severity, event=input.event.sample(), acted_by=None)
    if incident.state == "acknowledged":
        return incident.changed(state="open")
    return incident


def _passes_threshold(incident: Incident, input: Occurred) -> bool:
    threshold = incident.rule.threshold
    # A missed deadline is reported once, so it could never reach a threshold.
    if threshold is None or input.event.ongoing:
        return True
    return _has_reached(incident, threshold.count, threshold.within)


def _has_reached(incident: Incident, count: int, within: float) -> bool:
    return len(incident.recent) >= count and incident.recent[-1] - incident.recent[-count] <= within


def _open(incident: Incident, now: float) -> Incident:
    what = "back again" if incident.returned else "opened"
    opened = _note(incident.changed(state="open", opened_at=now), what, now)
    return _start_digest_wait(opened, now)


def _escalate(incident: Incident, escalation: StoredEscalation, now: float) -> Incident:
    severity = max(incident.severity, escalation.severity, key=RANK.__getitem__)
    channels = escalation.channel or (incident.destination.channel,)
    incident = _note(incident.changed(escalated_at=now, escalated_to=channels, severity=severity), "escalated", now)
    if incident.destination.channel in channels:
        # The escalation gives the count, so no digest need repeat it.
        return incident.changed(announced_count=incident.count, digest_at=now + incident.digest_wait)
    return incident


def _on_timer(incident: Incident, timer: TimerFired, now: float) -> Incident:
    if next_look(incident) <= now:
        incident = incident.changed(looked_at=now)
        if timer.held_until is None and has_recovered(incident, timer.calls):
            return _resolve(incident.changed(recovered=True), None, now)

    quiet_at, digest_at = timers.quiet_at(incident), timers.digest_at(incident)
    if min(quiet_at, digest_at) <= now:
        if timer.held_until is not None and incident.state != "pending":
            incident = incident.changed(postponed_until=min(timer.held_until, now + _LONGEST_POSTPONEMENT))
        elif digest_at <= quiet_at:
            return _revise(_digest(incident, now), now)
        else:
            return _resolve(incident, None, now)
    if timers.recount_at(incident) <= now:
        return _revise(incident, now)
    return incident


def _acknowledge(incident: Incident, by: str, now: float) -> Incident:
    if incident.state != "open":
        return incident
    acknowledged = incident.changed(state="acknowledged", acted_by=by)
    return _revise(_note(acknowledged, "acknowledged", now, by), now)


def _show_silence(incident: Incident, by: str | None, until: float, now: float) -> Incident:
    incident = incident.changed(silenced_by=by, silenced_until=until)
    if by:
        incident = _note(incident, "silenced", now, by)
    if incident.state == "pending":
        return incident
    return _revise(incident, now)


def _resolve(incident: Incident, by: str | None, now: float) -> Incident:
    resolved = incident.changed(state="resolved", resolved_at=now, acted_by=by)
    if incident.state == "pending":
        return _note(resolved, "ended below its threshold", now, by)
    if by:
        how = "resolved"
    elif incident.recovered:
        how = "recovered"
    else:
        how = "resolved after going quiet"
    return _revise(_note(resolved, how, now, by), now)


def _digest(incident: Incident, now: float) -> Incident:
    noted = _note(incident, f"digest at {incident.count} events", now)
    return _start_digest_wait(noted.changed(digests=incident.digests + 1), now)


def _start_digest_wait(incident: Incident, now: float) -> Incident:
    wait = max(incident.rule.digest_every, min(2 * incident.digest_wait, _LONGEST_DIGEST_WAIT))
    return incident.changed(announced_count=incident.count, digest_wait=wait, digest_at=now + wait)


def _revise(incident: Incident, now: float) -> Incident:
    return incident.changed(revision=incident.revision + 1, revised_at=now, revised_count=incident.count)


def _note(incident: Incident, what: str, now: float, by: str | None = None) -> Incident:
    story = (*incident.story, Moment(now, what, by))
    return incident.changed(story=story[-_LONGEST_STORY:])
