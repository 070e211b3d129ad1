"""A sender says that a failure is over. It ends the failures that it matches, and no others.

A failure and its recovery can arrive out of order, since criticals go first and a spool drains late.
So they are ordered by the times at which they were sent.
"""

from notif_router.incidents.cases import ending, failures
from notif_router.incidents.cases.failures import ANY_DIGEST, digests_of, has_all, recovery_keys
from notif_router.incidents.cases.places import fields_that_say_where
from notif_router.incidents.desk import Desk
from notif_router.model.events import RANK, Event, key_of_fingerprint
from notif_router.model.incidents.case import Case, Evidence
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.outcome import Outcome
from notif_router.model.incidents.recovery import Recoveries, Recovery
from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import Destination
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase, clip_foreign

_LONGEST_MESSAGE = 200
# More would make a turn outlast its lease.
_MOST_ENDED_AT_ONCE = 1000
_TOO_VARIED = Phrase("its failures had too many different fields to tell whether all are over, so it stays open")


def take_recovery(desk: Desk, event: Event) -> list[Outcome]:
    key, digests = recovery_keys(event)[-1], () if event.fingerprint else tuple(digests_of(event.fields))
    message, place = clip_foreign(event.cause, _LONGEST_MESSAGE), fields_that_say_where(event.fields)
    recovery = Recovery(event.at, message, digests, place, event.firing_since)
    remembered = desk.recoveries.get_or(key, Recoveries()).with_one_more(recovery)
    desk.recoveries.known[key] = desk.changes.recoveries[key] = remembered
    ids = _ids_under(desk, key, recovery)
    incidents = [incident for incident in desk.incidents.existing(ids[:_MOST_ENDED_AT_ONCE]) if incident.is_live]
    desk.stored_threads.read_ahead(incident.thread for incident in incidents)
    outcomes = [_outcome(incident) for incident in incidents if _apply(desk, incident, key, recovery, event.source)]
    if not outcomes:
        cases = [case for incident in incidents for case in incident.cases if _is_about(key, recovery, case)]
        return [Outcome("unmatched", reason=_why_unmatched(event, recovery, cases))]
    if len(ids) > _MOST_ENDED_AT_ONCE:
        next_id = digest(event.id)
        desk.changes.unfinished.append(event.model_copy(update={"id": next_id}))
    return outcomes


def take_beat(desk: Desk, fingerprint: str) -> None:
    """For the command "recover", which 0.2.0 may have left in the stream. `doctor` sends one as its probe."""
    key, recovery = key_of_fingerprint(fingerprint), Recovery(desk.now)
    for incident in desk.incidents.existing(_ids_under(desk, key, recovery)):
        _apply(desk, incident, key, recovery, None)


def has_overtaken(desk: Desk, case: Case, event: Event, destination: Destination) -> bool:
    """Whether this failure of a case that has ended was already over when it arrived, and is no graver."""
    return RANK[destination.rule.severity] <= RANK[case.severity] and bool(_later_recoveries(desk, case, event))


def end_if_overtaken(desk: Desk, thread: Thread, case: Case, event: Event) -> None:
    """For a case that this event has begun or brought back. It is then told as already over."""
    for recovery in _later_recoveries(desk, case, event)[:1]:
        case.failures = {}
        ending.recover(desk, thread, case, "sender", recovery.message)


def _later_recoveries(desk: Desk, case: Case, event: Event) -> list[Recovery]:
    later = []
    for key in recovery_keys(event):
        for recovery in desk.recoveries.get_or(key, Recoveries()).latest:
            if event.at < recovery.at <= desk.now and _is_about(key, recovery, case):
                later.append(recovery)
    return [it for it in later if has_all(" ".join(digests_of(event.particulars)), it.digests)]


def _ids_under(desk: Desk, key: str, recovery: Recovery) -> list[str]:
    listed = desk.listed.get_or(key, {})
    agreeing = [it for it, digests in listed.items() if digests == ANY_DIGEST or has_all(digests, recovery.digests)]
    return list(dict.fromkeys([*desk.just_failed[key], *agreeing]))


def _apply(desk: Desk, incident: Incident, key: str, recovery: Recovery, source: str | None) -> bool:
    """Gives whether it matched any failure. A case that had only gone quiet is now known to be over."""
    evidence: Evidence = "sender" if source else "beat"
    # One of several sources speaks only for itself.
    own = [case for case in incident.cases if case.place.source == source]
    cases = [case for case in own or incident.cases if case.ended in (None, "quiet")]
    cases = [case for case in cases if _is_about(key, recovery, case)]
    thread = desk.thread_of(incident) if cases else None
    if thread is None:
        return False
    matched = [case for case in cases if failures.forget_matching(case, recovery.digests, recovery.at)]
    for case in matched:
        if not failures.all_of(case):
            ending.recover(desk, thread, case, evidence, recovery.message)
    if matched and thread.is_live:
        thread.note("partly recovered", desk.now, detail=", ".join(case.name for case in matched[:5]))
    return bool(matched)


def _is_about(key: str, recovery: Recovery, case: Case) -> bool:
    if recovery.ends_an_earlier_alert_than(case.event):
        return False
    own = dict(case.place.fields)
    is_elsewhere = any(own.get(name, value) != value for name, value in recovery.place)
    return not is_elsewhere and key in recovery_keys(case.event)


def _outcome(incident: Incident) -> Outcome:
    destination, reason = incident.cases[0].destination, None
    if any(case.is_in_doubt for case in incident.cases):
        reason = _TOO_VARIED
    elif incident.is_live:
        reason = Phrase("it still fails for other sources or other fields")
    return Outcome("recovered", destination.channel, destination.route, incident.id, None, reason, incident.group)


def _why_unmatched(event: Event, recovery: Recovery, cases: list[Case]) -> str:
    live = [case for case in cases if case.is_live]
    if any(has_all(failure, recovery.digests) for case in live for failure in failures.all_of(case)):
        return Phrase("the failure has happened again since")
    if any(case.untracked for case in live):
        return _TOO_VARIED
    if event.fingerprint:
        return Phrase("no live incident has this fingerprint")
    return Phrase("no live incident has this source, this event and these fields")
