"""The life of an incident: `step(state, input, rule, now)` gives its next state and what to tell."""

from typing import NamedTuple

from notif_router.incidents.model import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident, Lane, Moment, Return, evolve
from notif_router.incidents.recovery import RecentCalls, has_recovered, next_look
from notif_router.limits import HOUR
from notif_router.model.events import RANK, Event, Severity
from notif_router.routing.schema import Rule
from notif_router.routing.table import Destination

EDIT_EVERY = 10.0
_LONGEST_DIGEST_WAIT = 4 * HOUR
_LONGEST_STORY = 30
# A silence may be ended early, so a postponed timer looks again this often.
_LONGEST_POSTPONEMENT = 60.0


class Occurred(NamedTuple):
    event: Event
    incident_id: str
    destination: Destination
    crowded: bool = False
    calls: RecentCalls | None = None


class Repeated(NamedTuple):
    """Events that `only_counts`, all at once. It gives the same state as one `Occurred` for each."""

    times: list[float]
    calls: RecentCalls | None = None


class Held(NamedTuple):
    """One of its events was held. The fault goes on, so the incident must not close as quiet."""


class TimerFired(NamedTuple):
    held_until: float | None = None
    calls: RecentCalls | None = None


class Acknowledged(NamedTuple):
    by: str


class Resolved(NamedTuple):
    # None when a beat has come again.
    by: str | None


class Silenced(NamedTuple):
    """A silence of this incident has begun, or with no author has ended."""

    by: str | None
    until: float = 0


Input = Occurred | Repeated | Silenced | Held | TimerFired | Acknowledged | Resolved


class Step(NamedTuple):
    incident: Incident
    # How urgently its channel must hear of the new state. None when there is nothing to tell.
    lane: Lane | None = None


def step(state: Incident | None, input: Input, rule: Rule, now: float) -> Step:
    if isinstance(input, Occurred):
        return _occur(state if state and state.is_live else _begin(state, input, now), input, rule, now)
    if state is None:
        raise ValueError("only an event can start an incident")
    if not state.is_live:
        return Step(state)
    match input:
        case Repeated(times, calls):
            return Step(_count(state, times, calls, now))
        case Held():
            return Step(evolve(state, held=state.held + 1, touched_at=now))
        case TimerFired(held_until, calls):
            if next_look(state) <= now:
                state = evolve(state, looked_at=now)
                if held_until is None and has_recovered(state, calls):
                    return _resolve(evolve(state, recovered=True), None, now)
            return _on_timer(state, held_until, rule, now)
        case Acknowledged(by) if state.state == "open":
            acknowledged = evolve(state, state="acknowledged", acted_by=by)
            return _tell(_note(acknowledged, "acknowledged", now, by), Lane.EDIT, now)
        case Silenced(by, until):
            silenced = evolve(state, silenced_by=by, silenced_until=until)
            silenced = _note(silenced, "silenced", now, by) if by else silenced
            return Step(silenced) if state.state == "pending" else _tell(silenced, Lane.EDIT, now)
        case Resolved(by):
            return _resolve(evolve(state, recovered=by is None), by, now)
    return Step(state)


def only_counts(incident: Incident) -> bool:
    """Whether another event under the rule of its last one can change nothing but its tally."""
    may_escalate = incident.rule.escalate is not None and incident.escalated_at is None
    return incident.state in ("open", "acknowledged") and not may_escalate and not incident.recent


def next_timer(incident: Incident) -> float | None:
    if not incident.is_live:
        return None
    posts_at = max(min(_resolve_at(incident), _digest_at(incident)), incident.postponed_until)
    return min(posts_at, _edit_at(incident), next_look(incident))


def _begin(previous: Incident | None, input: Occurred, now: float) -> Incident:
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
    is_relapse = previous.recovered and now - previous.touched_at < previous.rule.resolve_after
    # A loop slower than `resolve_after` must still reach its escalation.
    goes_on = previous.acted_by is None and previous.escalated_at is None
    return evolve(
        incident,
        episode=previous.episode + 1,
        returned=None if previous.opened_at is None else Return(previous.last_seen, previous.count),
        recent=previous.recent if goes_on else (),
        story=previous.story,
        false_recoveries=min(previous.false_recoveries + 1, 9) if is_relapse else 0,
    )


def _occur(incident: Incident, input: Occurred, rule: Rule, now: float) -> Step:
    at = min(input.event.at, now)
    threshold = rule.threshold if incident.state == "pending" else None
    escalation = rule.escalate if incident.escalated_at is None else None
    watched = max(threshold.count if threshold else 0, escalation.after if escalation else 0)
    is_graver = RANK[rule.severity] > RANK[incident.severity]
    incident = evolve(
        _count(incident, [at], input.calls, now),
        destination=input.destination,
        severity=rule.severity if is_graver else incident.severity,
        recent=tuple(sorted((*incident.recent, at))[-watched:]) if watched else (),
    )

    if is_graver:
        # It is news even to whoever acknowledged the milder fault, and its own words are the ones to show.
        state = "open" if incident.state == "acknowledged" else incident.state
        incident = evolve(incident, event=input.event.sample(), state=state, acted_by=None)

    is_news = False
    if incident.state == "pending":
        # A missed deadline is reported once, so it could never reach a threshold.
        if threshold and not input.event.ongoing and not _reached(incident, threshold.count, threshold.within):
            return Step(incident)
        opened = evolve(incident, state="open", opened_at=now)
        incident = _announce(_note(opened, "back again" if incident.returned else "opened", now), rule, now)
        is_news, is_graver = True, False
    if incident.state != "open":
        return Step(incident)
    if escalation and _reached(incident, escalation.after, escalation.within):
        severity = _graver(incident.severity, escalation.severity)
        channels = escalation.channel or (incident.destination.channel,)
        escalated = evolve(incident, escalated_at=now, escalated_to=channels, severity=severity)
        incident, is_news = _note(escalated, "escalated", now), True
        if incident.destination.channel in channels:
            incident = evolve(incident, announced_count=incident.count, digest_at=now + incident.digest_wait)
    elif is_graver:
        incident, is_news = _digest(incident, rule, now), True
    return _tell(incident, _news_lane(incident), now) if is_news else Step(incident)


def _count(incident: Incident, times: list[float], calls: RecentCalls | None, now: float) -> Incident:
    activity = dict(incident.activity)
    for at in times:
        span = int(min(at, now) // ACTIVITY_SECONDS)
        activity[span] = activity.get(span, 0) + 1
        if len(activity) > ACTIVITY_SPANS:
            del activity[min(activity)]
    return evolve(
        incident,
        count=incident.count + len(times),
        activity=activity,
        proportion=calls.proportion if calls else None,
        first_seen=min(incident.first_seen, now, *times),
        last_seen=max(incident.last_seen, min(now, max(times))),
        touched_at=now,
    )


def _on_timer(incident: Incident, held_until: float | None, rule: Rule, now: float) -> Step:
    is_due = min(_resolve_at(incident), _digest_at(incident)) <= now
    if is_due and held_until is not None and incident.state != "pending":
        incident = evolve(incident, postponed_until=min(held_until, now + _LONGEST_POSTPONEMENT))
    elif _digest_at(incident) <= min(now, _resolve_at(incident)):
        return _tell(_digest(incident, rule, now), _news_lane(incident), now)
    elif is_due:
        return _resolve(incident, None, now)
    return _tell(incident, Lane.EDIT, now) if _edit_at(incident) <= now else Step(incident)


def _resolve(incident: Incident, by: str | None, now: float) -> Step:
    resolved = evolve(incident, state="resolved", resolved_at=now, acted_by=by)
    if incident.state == "pending":
        return Step(_note(resolved, "ended below its threshold", now, by))
    how = "resolved" if by else "recovered" if incident.recovered else "resolved after going quiet"
    return _tell(_note(resolved, how, now, by), Lane.CLOSING, now)


def _digest(incident: Incident, rule: Rule, now: float) -> Incident:
    noted = _note(incident, f"digest at {incident.count} events", now)
    return _announce(evolve(noted, digests=incident.digests + 1), rule, now)


def _announce(incident: Incident, rule: Rule, now: float) -> Incident:
    wait = max(rule.digest_every, min(2 * incident.digest_wait, _LONGEST_DIGEST_WAIT))
    return evolve(incident, announced_count=incident.count, digest_wait=wait, digest_at=now + wait)


def _tell(incident: Incident, lane: Lane, now: float) -> Step:
    return Step(evolve(incident, revision=incident.revision + 1, revised_at=now, revised_count=incident.count), lane)


def _note(incident: Incident, what: str, now: float, by: str | None = None) -> Incident:
    return evolve(incident, story=(*incident.story, Moment(now, what, by))[-_LONGEST_STORY:])


def _reached(incident: Incident, count: int, within: float) -> bool:
    return len(incident.recent) >= count and incident.recent[-1] - incident.recent[-count] <= within


def _graver(one: Severity, other: Severity) -> Severity:
    return one if RANK[one] >= RANK[other] else other


def _news_lane(incident: Incident) -> Lane:
    return Lane.CRITICAL_INCIDENT if incident.severity == "critical" else Lane.INCIDENT


def _resolve_at(incident: Incident) -> float:
    threshold = incident.rule.threshold if incident.state == "pending" else None
    if incident.event.ongoing:
        return float("inf")
    return incident.touched_at + (threshold.within if threshold else incident.rule.resolve_after)


def _digest_at(incident: Incident) -> float:
    has_repeats = incident.state == "open" and incident.count > incident.announced_count
    return incident.digest_at if has_repeats else float("inf")


def _edit_at(incident: Incident) -> float:
    is_stale = incident.state != "pending" and incident.count > incident.revised_count
    return incident.revised_at + EDIT_EVERY if is_stale else float("inf")
