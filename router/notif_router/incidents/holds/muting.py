"""A mute holds a known harmless fault from one episode to the next, until it gets worse."""

from dataclasses import replace

from notif_router.incidents.desk import Desk
from notif_router.limits import HOUR
from notif_router.model.events import RANK
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import MutedFault
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import UNMUTED, Thread
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase

_TIMES_AS_OFTEN = 10
_SHORTEST_SPAN = 300
_SLOTS = 12


def as_it_is_now(desk: Desk, incident: Incident, cases: list[Case]) -> MutedFault:
    """`cases` are those of the incident that the mute is to hold."""
    events, within = _usual_rate(incident, desk.now)
    gravest = max(cases, key=lambda case: RANK[case.severity])
    title = gravest.event.brief().said if gravest.rule.details else ""
    title = Phrase("{label}: {text}", label=gravest.name, text=title or gravest.event.event)
    severities = {_place(case): case.severity for case in sorted(cases, key=lambda case: RANK[case.severity])}
    return MutedFault(title, severities, round(_TIMES_AS_OFTEN * events), within)


def follow_event(desk: Desk, thread: Thread, case: Case) -> None:
    """The case has just counted an event. Each mute of its fault now either reaches it, or ends."""
    for hold in desk.holds.mutes_of(case.incident):
        fault = _with_one_more(hold.muted[case.incident], min(case.last_seen, desk.now))
        if worse := _how_it_is_worse(fault, case):
            others = {key: other for key, other in hold.muted.items() if key != case.incident}
            desk.holds.save(replace(hold, muted=others) if others else replace(hold, until=desk.now))
            _tell_of(desk, thread, case, worse)
        else:
            desk.holds.save(replace(hold, muted=hold.muted | {case.incident: fault}))
            case.silences = tuple(dict.fromkeys((*case.silences, hold.id)))


def _tell_of(desk: Desk, thread: Thread, case: Case, worse: str) -> None:
    for other in thread.cases:
        if other.incident == case.incident:
            other.wait_anew()
    thread.note(UNMUTED, desk.now, detail=worse)


def _usual_rate(incident: Incident, now: float) -> tuple[float, float]:
    """So many events, in so many seconds."""
    first_seen = min(case.first_seen for case in incident.cases)
    if incident.returned and incident.last_seen - first_seen < HOUR:
        # It comes in short episodes, and this is one of them.
        return incident.count, max(HOUR, incident.last_seen - incident.returned.last_seen)
    if incident.count == 1:
        return 1, HOUR
    span = max(_SHORTEST_SPAN, min(now, incident.last_seen + HOUR) - first_seen)
    within = max(min(span, HOUR), span / incident.count)
    return incident.count * within / span, within


def _with_one_more(fault: MutedFault, at: float) -> MutedFault:
    slot = int(at * _SLOTS / fault.within)
    recent = {other: count for other, count in fault.recent.items() if slot - _SLOTS <= other <= slot}
    return replace(fault, recent=recent | {slot: recent.get(slot, 0) + 1})


def _how_it_is_worse(fault: MutedFault, case: Case) -> str | None:
    muted_at = fault.severities.get(_place(case))
    if muted_at is None:
        return Phrase("it has reached a new place")
    if RANK[case.severity] > RANK[muted_at]:
        return Phrase("it is graver")
    if sum(fault.recent.values()) >= fault.too_many:
        return Phrase("it comes ten times as often")
    return None


def _place(case: Case) -> str:
    return digest(repr(case.place))
