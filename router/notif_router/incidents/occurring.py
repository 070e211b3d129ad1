"""What an event does to its incident: count it, open it, make it graver, escalate it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from notif_router.incidents import cases, holding, naming, reminders
from notif_router.incidents.groups import membership
from notif_router.incidents.inputs import Occurred, Repeated
from notif_router.incidents.news import has_withheld_alarm, note, raise_alarm, revise, start_digest_wait
from notif_router.model.events import RANK
from notif_router.model.incident import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident, PreviousEpisode
from notif_router.model.rule import StoredEscalation

_MOST_FALSE_RECOVERIES = 9


def begin_episode(previous: Incident | None, input: Occurred, now: float) -> Incident:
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
        reserve=input.reserve,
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


def on_event(incident: Incident, input: Occurred, now: float) -> Incident:
    rule, at = input.destination.rule, min(input.event.at, now)
    if input.group and incident.group is None:
        incident = membership.as_member(incident, input.group, now)
    repeated = Repeated([at], {input.event.source: 1}, input.calls, input.member, fields=[input.event.fields])
    incident = count(incident, repeated, now)
    if input.hold:
        incident = holding.hold_event(incident, input.hold, now)
    else:
        incident = holding.release(incident, now)
    if input.member:
        incident = membership.hear(incident, input.member, now)
    else:
        incident = _take_rule(incident, input, now)
    if incident.group:
        # Thresholds and escalations count for its group.
        return incident
    incident = _remember_time(incident, input, at)

    if incident.state == "pending" and _passes_threshold(incident, input):
        incident = _mention(incident.changed(state="open"), now)
    if incident.state == "open" and rule.escalate and _counts_towards_escalation(input):
        incident = _escalate_if_due(incident, rule.escalate, now)
    if incident.state == "pending" or incident.held_by:
        return incident
    return announce(incident, now)


def announce(incident: Incident, now: float) -> Incident:
    """Make a revision of the incident if it has news: that it opened, an alarm, or a step that is due."""
    is_new = incident.opened_at is None
    incident = reminders.take_due_steps(_open(incident, now), now)
    if is_new or has_withheld_alarm(incident):
        return revise(incident, now)
    return incident


def count(incident: Incident, repeats: Repeated, now: float) -> Incident:
    activity, times = dict(incident.activity), repeats.times
    for span, more in _by_span(times, now).items():
        activity[span] = activity.get(span, 0) + more
        if len(activity) > ACTIVITY_SPANS:
            del activity[min(activity)]
    incident = incident.changed(
        count=incident.count + len(times),
        activity=activity,
        proportion=repeats.calls.proportion if repeats.calls else None,
        first_seen=min(incident.first_seen, now, *times),
        last_seen=max(incident.last_seen, min(now, max(times))),
        touched_at=now,
        digest_can_wait=False,
    )
    if repeats.is_held:
        incident = incident.changed(
            held=incident.held + len(times), announced_count=incident.announced_count + len(times)
        )
    if repeats.member:
        return naming.with_member(incident, repeats.member, repeats.sources, now)
    return naming.with_sources(cases.with_cases(incident, repeats.fields), repeats.sources, now)


def _by_span(times: Sequence[float], now: float) -> Mapping[int, int]:
    def span_of(at: float) -> int:
        return int(min(at, now) // ACTIVITY_SECONDS)

    first = span_of(min(times))
    # A storm's repeats are nearly always in one span.
    return {first: len(times)} if first == span_of(max(times)) else Counter(map(span_of, times))


def open_if_held_events_pass(group: Incident, now: float) -> Incident:
    """Each member may have stayed below the threshold while a hold kept them apart."""
    threshold, times = group.rule.threshold, tuple(sorted(group.recent + group.recent_held))
    if group.state == "pending" and threshold and _has_reached(times, threshold.count, threshold.within):
        return _mention(group.changed(state="open"), now)
    return group.changed(recent_held=_latest(group.recent_held, threshold.count if threshold else 0))


def _take_rule(incident: Incident, input: Occurred, now: float) -> Incident:
    """The incident follows the rule of its latest event, but a milder event takes away no mention and no step."""
    rule, earlier_rule = input.destination.rule, incident.rule
    incident = incident.changed(destination=input.destination, twins=input.twins)
    if input.event.firing_since is not None and not incident.crowded:
        # Its later resends are known by this one's start.
        incident = incident.changed(event=input.event.sample())
    if RANK[rule.severity] < RANK[incident.severity]:
        return incident
    incident = incident.changed(steps=rule.unacknowledged or ())
    if RANK[rule.severity] > RANK[incident.severity_of_events or incident.severity]:
        return _worsen(incident, input, now)
    if rule.severity == "critical" and incident.state != "acknowledged" and rule.mention != earlier_rule.mention:
        return _mention(incident, now)
    return incident


def _mention(incident: Incident, now: float) -> Incident:
    """Raise an alarm for those of the rule's names that the channel has had none for."""
    channel = incident.destination.channel
    known = {name for alarm in incident.alarms if alarm.channel == channel for name in alarm.mention.split()}
    names = [name for name in (incident.rule.mention or "").split() if name not in known]
    if not names:
        return incident
    return raise_alarm(incident, "mention", [channel], " ".join(names), now)


def _worsen(incident: Incident, input: Occurred, now: float) -> Incident:
    """A graver event is news even to whoever acknowledged the milder fault, and its own words are the ones to show."""
    rule, (home, *others) = incident.rule, incident.channels
    incident = incident.changed(severity=rule.severity, severity_of_events=None, event=input.event.sample())
    incident = raise_alarm(reminders.cancel_acknowledgement(incident, now), "graver", [home], rule.mention, now)
    incident = raise_alarm(incident, "graver", others, None, now)
    return note(incident, f"became {rule.severity}", now)


def _counts_towards_escalation(input: Occurred) -> bool:
    if input.event.firing_since is not None:
        # A monitor has judged its alert itself. Only its coming back makes it worse, and not that other hosts have it.
        is_another_host = input.member is not None and input.member.returned is None
        if is_another_host or input.event.severity == "info":
            return False
    if input.hold is None:
        return True
    escalation = input.destination.rule.escalate
    return input.hold.is_quiet_hours and escalation is not None and escalation.in_quiet_hours


def _remember_time(incident: Incident, input: Occurred, at: float) -> Incident:
    """Keep the times of as many events as the threshold and the escalation still look at."""
    rule, needed = input.destination.rule, 0
    if rule.threshold and incident.state == "pending":
        needed = rule.threshold.count
    if not _counts_towards_escalation(input):
        return incident.changed(recent_held=_latest((*incident.recent_held, at), needed))
    if rule.escalate and incident.escalated_at is None:
        needed = max(needed, rule.escalate.after)
    if incident.is_group and incident.escalated_at is None and (incident.recent or needed):
        # The rule of another member may look further back.
        if not needed:
            return incident
        needed = max(needed, len(incident.recent))
    return incident.changed(recent=_latest((*incident.recent, at), needed))


def _latest(times: tuple[float, ...], number: int) -> tuple[float, ...]:
    return tuple(sorted(times)[-number:]) if number else ()


def _passes_threshold(incident: Incident, input: Occurred) -> bool:
    threshold = input.destination.rule.threshold
    # A fault that lasts counts once, so it could never reach a threshold.
    if threshold is None or input.event.ongoing:
        return True
    times = _latest(incident.recent + incident.recent_held, threshold.count)
    return _has_reached(times, threshold.count, threshold.within)


def _has_reached(times: tuple[float, ...], number: int, within: float) -> bool:
    return len(times) >= number and times[-1] - times[-number] <= within


def _open(incident: Incident, now: float) -> Incident:
    """From here on it is owed to its channel."""
    if incident.opened_at is not None:
        return incident
    what = "back again" if incident.returned else "opened"
    opened = incident.changed(opened_at=now, steps_from=None, recent_held=())
    return start_digest_wait(note(opened, what, now), now)


def _escalate_if_due(incident: Incident, escalation: StoredEscalation, now: float) -> Incident:
    if incident.escalated_at is None and _has_reached(incident.recent, escalation.after, escalation.within):
        return _escalate(_open(holding.release(incident, now), now), escalation, now)
    if incident.escalated_at is not None and incident.is_group and incident.count >= escalation.after:
        return membership.hear_escalation(incident, escalation, now)
    return incident


def _escalate(incident: Incident, escalation: StoredEscalation, now: float) -> Incident:
    channels = escalation.channel or (incident.destination.channel,)
    if RANK[escalation.severity] > RANK[incident.severity]:
        incident = incident.changed(severity=escalation.severity, severity_of_events=incident.severity)
    incident = note(incident.changed(escalated_at=now, escalated_to=channels), "escalated", now)
    return raise_alarm(incident, "escalation", channels, escalation.mention, now)
