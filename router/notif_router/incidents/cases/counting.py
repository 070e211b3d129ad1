"""What one more event does to its case."""

from notif_router.incidents.cases import failures
from notif_router.incidents.desk import Desk
from notif_router.incidents.holds import holding, muting
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.case import Case, Proportion
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import Destination

# The second of two Alertmanagers may repeat an alert after the first has resolved it. By default, an alert that
# really fires again is not sent within five minutes.
_STALE_RESEND_WITHIN = 240


def count(
    desk: Desk, thread: Thread, incident: Incident, case: Case, event: Event, destination: Destination
) -> Hold | None:
    """Gives the hold that holds this event."""
    if destination is not case.destination:
        _take_rule(thread, case, event, destination, desk.now)
    if event.lasts and not case.shows_a_later_state_than(event):
        # Its resends are known by this one's start, and its end by this one's time.
        case.show_instead(event)
    times = _add(desk, thread, incident, case, [event])
    muting.follow_event(desk, thread, case)
    hold = holding.follow_event(desk, thread, case, event)
    _owe(thread, case, event, times, hold)
    return hold


def count_repeats(desk: Desk, thread: Thread, incident: Incident, case: Case, events: list[Event]) -> None:
    """Events under the case's own rule, which nothing holds."""
    _owe(thread, case, events[-1], _add(desk, thread, incident, case, events), None)


def add_to_counts(thread: Thread, incident: Incident, case: Case, events: list[Event], now: float) -> list[float]:
    """Gives their times. A producer's clock may run ahead of ours."""
    times = [min(event.at, now) for event in events]
    case.count += len(times)
    thread.count += len(times)
    case.first_seen, case.last_seen = min(case.first_seen, *times), max(case.last_seen, *times)
    case.touched_at = thread.touched_at = now
    incident.count_activity(times)
    incident.note_occurrences(events, times)
    return times


def is_resend(case: Case, event: Event, now: float) -> bool:
    """A monitor sends its alert again while it lasts. That is no occurrence, and only shows that it still does."""
    if event.firing_since is None or event.is_a_later_alert_than(case.event):
        return False
    if case.end:
        return event.firing_since > 0 and now - case.end.at < _STALE_RESEND_WITHIN
    case.last_seen = max(case.last_seen, min(event.at, now))
    case.failures = dict.fromkeys(case.failures, case.last_seen)
    return True


def goes_on(thread: Thread, now: float) -> bool:
    """Whether a case that fails again belongs in this thread, rather than in a new one."""
    if not thread.is_over:
        return True
    if thread.is_history or not thread.revision:
        return False
    last = max(thread.cases, key=lambda case: case.ended_at)
    return _is_soon_after_its_recovery(last, now)


def come_back(case: Case, event: Event, destination: Destination, now: float) -> None:
    was_told_over, is_flapping = case.is_over, _is_soon_after_its_recovery(case, now)
    case.end, case.event, case.failures, case.untracked = None, event.sample(), {}, None
    if RANK[destination.rule.severity] < RANK[case.severity]:
        case.was_critical |= case.severity == "critical"
        case.severity, case.destination, case.escalated_to = destination.rule.severity, destination, None
    if not was_told_over:
        return
    case.wait_anew()
    case.set_news("back" if case.is_shown else "new", now)
    if not is_flapping:
        case.escalated_to, case.recoveries = None, 0
        case.restart_steps(0)


def proportion_of(desk: Desk, event: Event) -> Proportion | None:
    calls = desk.calls_around(event)
    return calls.proportion if calls else None


def _add(desk: Desk, thread: Thread, incident: Incident, case: Case, events: list[Event]) -> list[float]:
    times = add_to_counts(thread, incident, case, events, desk.now)
    failures.track(case, [event.particulars for event in events], times)
    case.proportion = proportion_of(desk, events[-1])
    if incident.has_outgrown(case.acknowledgement, desk.now):
        case.wait_anew()
        case.set_news("unanswered", desk.now)
        thread.note("came back", desk.now)
    return times


def _owe(thread: Thread, case: Case, event: Event, times: list[float], hold: Hold | None) -> None:
    """Events that nobody has answered for are owed a digest, and may escalate."""
    if hold or case.acknowledgement:
        thread.announced_count += len(times)
    else:
        thread.digest_can_wait = False
    if _counts_towards_escalation(case, event, hold):
        case.recent += times


def _is_soon_after_its_recovery(case: Case, now: float) -> bool:
    return case.ended == "recovered" and now - case.ended_at < case.rule.resolve_after


def _take_rule(thread: Thread, case: Case, event: Event, destination: Destination, now: float) -> None:
    """A milder event takes away no mention and no step. A graver one is news even to whoever acknowledged the case."""
    severity = destination.rule.severity
    if RANK[severity] < RANK[case.severity]:
        return
    case.destination = destination
    if severity == case.severity:
        return
    if case.escalated_to:
        case.escalated_to = max(case.escalated_to, severity, key=RANK.__getitem__)
    case.severity, case.event = severity, event.sample()
    case.wait_anew()
    case.set_news("graver" if case.is_shown else "new", now)
    thread.note(f"became {severity}", now)


def _counts_towards_escalation(case: Case, event: Event, hold: Hold | None) -> bool:
    escalation = case.rule.escalate
    if escalation is None or not case.may_escalate:
        return False
    if event.is_from_a_monitor and event.severity == "info":
        return False
    if event.is_from_a_detector and event.severity == "warning":
        # A guess wakes nobody, however many jobs it is about.
        return False
    if hold:
        return hold.is_quiet_hours and escalation.in_quiet_hours
    return True
