"""What a failure does in one channel: it is a post of its own, or it finds or makes its case and counts there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from notif_router import limits
from notif_router.incidents import memories
from notif_router.incidents.cases import counting, ending, reach, recovering, runs
from notif_router.incidents.cases.failures import recovery_keys
from notif_router.incidents.cases.places import place_of
from notif_router.incidents.cases.repeats import Repeats
from notif_router.incidents.desk import Desk
from notif_router.incidents.fingerprint import crowding
from notif_router.incidents.fingerprint.identity import incident_id
from notif_router.incidents.grouping import finding
from notif_router.incidents.grouping.keys import Cause, cause_of
from notif_router.incidents.holds import inhibit
from notif_router.incidents.threads import escalation
from notif_router.incidents.turn import Routed
from notif_router.model.calls import caller_of
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.case import Case, End, Place
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident, PreviousEpisode
from notif_router.model.incidents.outcome import Outcome, OutcomeName
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.delivery import Single
from notif_router.model.posts.summary import SummaryLine
from notif_router.model.rule import Destination
from notif_router.routing.table import RoutingTable
from notif_router.support.phrases import Phrase

_IS_CROWDED = Phrase("too many incidents are open, so unlike faults share this one")
# A crowded incident has one case for all its faults.
_ANYWHERE = Place("", "")


class _Failure(NamedTuple):
    routed: Routed
    event: Event
    destination: Destination
    place: Place


class Failures:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.repeats = Repeats(desk)
        self._causes: dict[tuple[str, str], Cause] = {}
        self._taken_from_reserve: Counter[str] = Counter()

    def read_ahead(self, events: Sequence[Routed]) -> None:
        """In a storm of new incidents, a round trip for each would take longer than all the rest."""
        desk = self._desk
        by_ids = {tuple(routed.incident_ids): routed for routed in reversed(events)}
        firsts = {
            key: (event, destination)
            for event, routing, ids in by_ids.values()
            for key, destination in zip(ids, routing.destinations, strict=True)
        }
        desk.calls.read_ahead(filter(None, (caller_of(event) for event, _ in firsts.values())))
        new_ids = [key for key, first in firsts.items() if first[1].rule.fold and not self._is_live(key)]
        new = [firsts[key] for key in new_ids]
        desk.memories.read_ahead(new_ids)
        desk.candidates.read_ahead(key.name for first in new for key in self._cause(*first).keys)
        desk.change_logs.read_ahead(key for event, _ in new for key in runs.logs_of(event))
        desk.recoveries.read_ahead(key for event, _ in new for key in recovery_keys(event))

    def take(self, routed: Routed, destination: Destination, key: str) -> Outcome:
        event = routed.event
        # A monitor's alert needs an incident whatever its rule says, or each resend would be a post.
        if not destination.rule.fold and not event.is_from_a_monitor:
            hold = self._desk.holds.on_event_alone(event, destination, key)
            # A fault that lasts is reported once, so only an incident can bring it through a hold.
            if not (hold and event.lasts):
                return self._send_alone(event, destination, key, hold)
        place = place_of(event)
        if outcome := self.repeats.take(event, destination, key, place):
            return outcome
        return self._fold(_Failure(routed, event, destination, place), key)

    def _fold(self, failure: _Failure, key: str, parent: Thread | None = None) -> Outcome:
        desk, incident = self._desk, self._desk.incidents.get(key)
        thread = desk.thread_of(incident) if incident else None
        if incident is None or thread is None:
            return self._begin(failure, key, parent)
        case = _case_at(incident, failure, desk.table)
        if case is None:
            return self._add_case(failure, thread, incident)
        if counting.is_resend(case, failure.event, desk.now):
            return _outcome("resent", failure, incident)
        if case.is_live and failure.event.is_from_a_monitor:
            # This is a new outage, and the end of the last one never came.
            ending.end_case(desk, case, End("quiet", desk.now))
        if case.is_live:
            outcome = self._count(failure, thread, incident, case)
            self.repeats.expect(thread, incident, case, outcome._replace(outcome="counted"))
            return outcome
        if recovering.has_overtaken(desk, case, failure.event, failure.destination):
            counting.add_to_counts(thread, incident, case, [failure.event], desk.now)
            return _outcome("counted", failure, incident)._replace(reason=Phrase("it was sent before its recovery"))
        if not counting.goes_on(thread, desk.now):
            return self._begin(failure, key, parent)
        desk.live_incidents += not incident.is_live
        counting.come_back(case, failure.event, failure.destination, desk.now)
        return self._count_newcomer(failure, thread, incident, case)

    def _add_case(self, failure: _Failure, thread: Thread, incident: Incident) -> Outcome:
        if thread.is_over:
            return self._begin(failure, incident.id)
        is_full = len(incident.cases) >= limits.CASES_IN_AN_INCIDENT
        if is_full or not finding.has_room(thread, failure.destination.rule.severity):
            return self._fold(failure, incident_id(incident.id, repr(failure.place)), thread)
        case = self._new_case(failure, incident.id)
        self._desk.live_incidents += not incident.is_live
        incident.cases.append(case)
        thread.cases.append(case)
        finding.remember(self._desk, self._cause(failure.event, failure.destination).keys, incident.id)
        return self._count_newcomer(failure, thread, incident, case)

    def _begin(self, failure: _Failure, key: str, parent: Thread | None = None) -> Outcome:
        """A new episode. `parent` is the thread of an incident that had no room for this place."""
        desk, share = self._desk, None
        is_crowded = failure.place is _ANYWHERE
        if not (desk.live_incidents < desk.situation.incident_cap or is_crowded or failure.event.is_from_a_detector):
            share = self._take_from_reserve(failure)
            if share is None:
                return self._past_the_reserve(failure, key)
        previous, case = desk.incidents.get(key), self._new_case(failure, key)
        incident = Incident(key, "", desk.now, [case], crowded=is_crowded, reserve=share)
        if previous:
            _follow_on(previous, incident, _case_at(previous, failure, desk.table))
        memories.recall(desk, incident)
        keys = [] if is_crowded else self._cause(failure.event, failure.destination).keys
        thread = finding.thread_for(desk, case, keys, parent)
        desk.begin_episode(incident)
        desk.live_incidents += 1
        if thread:
            thread.add(incident)
            if len(thread.incident_ids) == 2:
                thread.note("gathered", desk.now)
        else:
            thread = self._begin_thread(incident, previous)
        finding.remember(desk, keys, key)
        return self._count_newcomer(failure, thread, incident, case)

    def _begin_thread(self, incident: Incident, previous: Incident | None) -> Thread:
        thread = self._desk.begin_thread(incident)
        thread.is_pending = True
        if previous and (earlier := self._desk.threads.get(previous.thread)):
            thread.story = earlier.story
        return thread

    def _new_case(self, failure: _Failure, key: str) -> Case:
        _, event, destination, place = failure
        now, at = self._desk.now, min(event.at, self._desk.now)
        case = Case(key, place, event.sample(), destination, destination.rule.severity, at, at, now)
        case.set_news("new", now)
        case.change = runs.change_before(self._desk, case)
        if place is not _ANYWHERE:
            reach.describe(case, event, self._cause(event, destination).things)
        return case

    def _count_newcomer(self, failure: _Failure, thread: Thread, incident: Incident, case: Case) -> Outcome:
        desk = self._desk
        if not incident.crowded:
            for key in recovery_keys(failure.event):
                desk.just_failed[key][incident.id] = None
        reach.cover_if_answered_for(desk, thread, case)
        outcome = self._count(failure, thread, incident, case)
        recovering.end_if_overtaken(desk, thread, case, failure.event)
        return outcome

    def _count(self, failure: _Failure, thread: Thread, incident: Incident, case: Case) -> Outcome:
        desk, (routed, event, destination, _) = self._desk, failure
        if len(routed.incident_ids) > 1:
            incident.copies = _copies(routed, destination)
        hold = counting.count(desk, thread, incident, case, event, destination)
        if case.event.id == event.id and (case.event.message, case.event.error) != (event.message, event.error):
            desk.changes.long_texts[incident.id] = f"{event.message} {event.error}"
        has_opened = case.count == len(incident.cases) == 1
        if thread.is_pending:
            has_opened = True
            escalation.open_if_past_threshold(thread, event, destination.rule, desk.now)
        if desk.table.inhibit:
            inhibit.follow_causes(desk.holds, thread, [incident])

        channel = destination.channel
        delivery = thread.delivery_id(desk.table.on_call.at(channel, desk.now))
        if hold:
            delivery = delivery if case.is_waiting else hold.delivery_id(channel)
            return Outcome("held", channel, destination.route, incident.id, delivery, hold.holder, incident.group)
        if thread.is_pending:
            return _outcome("counted", failure, incident)._replace(reason=Phrase("below its threshold"))
        what: OutcomeName = "opened" if has_opened else "counted"
        reason = _IS_CROWDED if incident.crowded else None
        return Outcome(what, channel, destination.route, incident.id, delivery, reason, incident.group)

    def _send_alone(self, event: Event, destination: Destination, key: str, hold: Hold | None) -> Outcome:
        desk, channel = self._desk, destination.channel
        if event.post_to is None:
            desk.changes.unfolded[int(min(event.at, desk.now) // limits.HOUR), destination.rule.severity != "info"] += 1
        if hold:
            desk.holds.count_event(hold)
            desk.holds.sum_up(hold.id, SummaryLine(key, event, destination, 1))
            return Outcome("held", channel, destination.route, delivery=hold.delivery_id(channel), reason=hold.holder)
        channel = desk.table.on_call.at(channel, desk.now)
        single = Single(event.sample(), replace(destination, channel=channel), counting.proportion_of(desk, event))
        if event.post_to and channel not in desk.table.channel_names:
            reason = Phrase(
                'the routing file names no channel "{name}". Add it under "channels", then replay.', name=channel
            )
            desk.changes.misdirected.append((single, reason))
            return Outcome("dead", channel, delivery=single.delivery_id(channel), reason=reason)
        desk.changes.singles.append(single)
        return Outcome("queued", channel, destination.route, delivery=single.delivery_id(channel))

    def _take_from_reserve(self, failure: _Failure) -> str | None:
        desk, share = self._desk, crowding.share_of(failure.event, failure.destination)
        in_share = desk.reserve.get_or(share, 0) + self._taken_from_reserve[share]
        if not crowding.reserve_has_room(
            failure.destination, in_share, desk.live_incidents, desk.situation.incident_cap
        ):
            return None
        self._taken_from_reserve[share] += 1
        return share

    def _past_the_reserve(self, failure: _Failure, key: str) -> Outcome:
        desk, (_, event, destination, _) = self._desk, failure
        desk.changes.crowded += 1
        if destination.rule.severity == "critical":
            # Merged with another fault, it would never be shown.
            alone = self._send_alone(event, destination, key, desk.holds.on_event_alone(event, destination, key))
            return alone._replace(
                reason=alone.reason or Phrase("too many incidents are open, so it is posted without one")
            )
        of_its_kind, of_all = crowding.crowded_ids(event, destination)
        has_room = crowding.has_room_for_coarse(desk.live_incidents, desk.situation.incident_cap)
        has_own = has_room or self._is_live(of_its_kind)
        return self._fold(failure._replace(place=_ANYWHERE), of_its_kind if has_own else of_all)

    def _is_live(self, key: str) -> bool:
        return any(incident.is_live for incident in self._desk.incidents.existing([key]))

    def _cause(self, event: Event, destination: Destination) -> Cause:
        key = event.id, destination.channel
        if key not in self._causes:
            self._causes[key] = cause_of(event, destination)
        return self._causes[key]


def _case_at(incident: Incident, failure: _Failure, table: RoutingTable) -> Case | None:
    """Another route makes another case, unless the event is graver, or only its being milder has changed its route."""
    if incident.crowded:
        return incident.cases[0]
    here = [case for case in incident.cases if case.place == failure.place]
    for case in here:
        if case.destination.has_the_routes_of(failure.destination):
            return case
    return next((case for case in here if _differs_only_in_severity(failure, case, table)), None)


def _differs_only_in_severity(failure: _Failure, case: Case, table: RoutingTable) -> bool:
    if RANK[failure.destination.rule.severity] > RANK[case.severity]:
        return True
    as_grave = table.route(failure.event.model_copy(update={"severity": case.event.severity}))
    return any(map(case.destination.has_the_routes_of, as_grave.destinations))


def _follow_on(previous: Incident, incident: Incident, earlier: Case | None) -> None:
    incident.episode = previous.episode + 1
    if earlier is None:
        return
    if earlier.is_shown:
        incident.returned = PreviousEpisode(previous.last_seen, previous.count)
    if earlier.escalated_to is None:
        # A loop slower than `resolve_after` must still reach its escalation.
        incident.cases[0].recent = list(earlier.recent)


def _copies(routed: Routed, destination: Destination) -> tuple[str, ...]:
    places = zip(routed.routing.destinations, routed.incident_ids, strict=True)
    return tuple(key for other, key in places if other is not destination)


def _outcome(what: OutcomeName, failure: _Failure, incident: Incident) -> Outcome:
    return Outcome(what, failure.destination.channel, failure.destination.route, incident.id, group=incident.group)
