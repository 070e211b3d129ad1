"""Apply inputs to incidents, and keep in line what depends on each: its group, its hold's summary, what it inhibits."""

from collections import Counter
from typing import NamedTuple

from notif_router.incidents import flapping, inputs, naming
from notif_router.incidents.batch import Prefetched, Situation
from notif_router.incidents.groups import membership
from notif_router.incidents.groups.finding import Finder
from notif_router.incidents.holding import events_for_summary
from notif_router.incidents.holds import Holds
from notif_router.incidents.ledger import Ledger
from notif_router.incidents.recent_calls import RecentCalls, caller_of
from notif_router.incidents.targets import steps_in_force, with_quiet_hours_in_force
from notif_router.model.events import Event, Severity
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.model.recovery import Recovery
from notif_router.model.rule import Destination
from notif_router.model.summary import SummaryLine
from notif_router.routing.table import RoutingTable


class Repeats(NamedTuple):
    """In a storm nearly every event only raises a count. Those wait here, and are counted in one step."""

    destination: Destination
    outcome: Outcome
    events: list[Event]


class Keeper:
    def __init__(self, situation: Situation, prefetched: Prefetched, table: RoutingTable) -> None:
        self.ledger = Ledger(prefetched.incidents, situation.live_incidents, situation.now)
        self.holds = Holds(situation.holds, table, situation.now)
        self.finder = Finder(prefetched.sightings, self.ledger, situation.now)
        self.repeats: dict[str, Repeats] = {}
        self._situation = situation
        self._prefetched = prefetched
        self._table = table
        self._now = situation.now

    def live(self, key: str) -> Incident | None:
        """A member first follows its group, which may close it."""
        incident = self.ledger.get_live(key)
        if incident and incident.group:
            group = self.ledger.get(incident.group)
            if group is None or membership.progress_of(group) != membership.progress_of(incident):
                self.step(key, inputs.GroupMoved(group))
                return self.ledger.get_live(key)
        return incident

    def step(self, key: str, input: inputs.Input) -> Incident:
        # The repeats that wait came before this input.
        self._count_repeats(key)
        before, after = self.ledger.get(key), self.ledger.step(key, input)
        if after.held_by:
            self._update_summary(after.held_by, before, after)
        self.holds.update_cause(key, after)
        if after.group and not after.is_live and before and before.is_live and self.ledger.get_live(after.group):
            hold = self._hold_on_the_end(after.group) if after.recovered_at is not None else None
            self.step(after.group, inputs.MemberClosed(after, hold))
        return after

    def recover(self, key: str, recovery: Recovery) -> Incident:
        return self.step(key, inputs.Recovered(recovery, self._hold_on_the_end(key)))

    def count_all_repeats(self) -> None:
        for key in list(self.repeats):
            self._count_repeats(key)

    def group_for(self, occurred: inputs.Occurred, before: Incident | None) -> Incident | None:
        """The group of this event's incident. One that is held looks for it when the hold ends."""
        if before and before.group:
            return self.ledger.get(before.group)
        ended = None if before else self.ledger.get(occurred.incident_id)
        if ended and flapping.may_come_back(ended, self._now):
            if ended.group is None:
                return None
            if group := self._group_that_goes_on(ended.group, occurred):
                return group
        rule, hold = occurred.destination.rule, occurred.hold
        counts_in_a_hold = hold is not None and hold.is_quiet_hours and rule.escalate and rule.escalate.in_quiet_hours
        if occurred.crowded or not _may_look_for_a_group(before) or (hold and not counts_in_a_hold):
            return None
        return self._find_group(occurred.incident_id, occurred.event, rule.severity, hold)

    def count_in_group(self, occurred: inputs.Occurred, group: Incident) -> tuple[Incident, Incident]:
        """Gives the member and the group."""
        key, event, hold = occurred.incident_id, occurred.event, occurred.hold
        previous = self.ledger.get(key)
        member = self.step(key, occurred._replace(group=group))
        was_in_it = previous is not None and previous.group == group.id
        if not (was_in_it and previous and previous.is_live):
            earlier = naming.sources_of(previous) if previous and previous.is_live else {}
            self.step(group.id, inputs.MemberJoined(member, was_in_it, earlier))
        if hold and not self._holds_the_group(hold, group):
            repeated = inputs.Repeated([event.at], {event.source: 1}, member=member, is_held=True)
            group = self.step(group.id, repeated)
        else:
            group = self.step(
                group.id, inputs.Occurred(event, group.id, occurred.destination, hold=hold, member=member)
            )
        return self.live(key) or member, group

    def fire_timer(self, key: str) -> None:
        incident = self.live(key)
        if incident is None:
            resolved = self.ledger.get(key)
            if resolved and resolved.settles_at is not None:
                self.step(key, inputs.EndIsDue(self._hold_on_the_end(key)))
            elif resolved:
                # Saving a record that is not live lists it again, after `replay` has put it back.
                self.ledger.put(resolved)
            return
        rule = with_quiet_hours_in_force(incident, self._table)
        hold = inputs.HeldBy.of(self.holds.holding_incident(incident, rule))
        is_released = incident.held_by is not None and hold is None and not incident.went_quiet
        if is_released and _may_look_for_a_group(incident):
            self._join_after_a_hold(incident)
        group = self.ledger.get_live(self.ledger.changed.get(key, incident).group or key)
        stays_until = membership.members_stay_until(group, self._now) if group and group.id != key else 0
        steps, calls = steps_in_force(incident, self._table), self.calls_of(incident.event)
        after = self.step(key, inputs.TimerFired(self._situation.read_until, steps, hold, calls, stays_until))
        if is_released and after.group and after.is_live:
            self.step(after.group, inputs.MemberReleased(after.changed(state=incident.state), incident.waiting))
            self.fire_timer(after.group)

    def calls_of(self, event: Event) -> RecentCalls | None:
        if not self._prefetched.calls:
            return None
        caller = caller_of(event)
        return self._prefetched.calls.get(caller) if caller else None

    def _hold_on_the_end(self, key: str) -> inputs.HeldBy | None:
        """Only an incident that was posted, and is no member, has a closing post to hold."""
        incident = self.ledger.get(key)
        if incident is None or incident.opened_at is None or incident.group:
            return None
        return inputs.HeldBy.of(self.holds.holding_incident(incident, with_quiet_hours_in_force(incident, self._table)))

    def _group_that_goes_on(self, key: str, occurred: inputs.Occurred) -> Incident | None:
        group = self.ledger.get(key)
        if group and flapping.may_come_back(group, self._now):
            hold = occurred.hold or inputs.HeldBy.of(self.holds.silence_of(group, occurred.event))
            return self.step(key, inputs.CameBack(hold))
        return self.ledger.get_live(key)

    def _find_group(self, key: str, event: Event, severity: Severity, hold: inputs.HeldBy | None) -> Incident | None:
        signs = self._prefetched.signs[key]
        threads = (it for it in self.finder.threads(signs, key) if self._takes(it, event, severity, hold))
        thread = next(threads, None)
        self.finder.remember(signs, key)
        if thread is None or thread.is_group:
            return thread
        self._count_repeats(thread.id)
        group = membership.group_from(self.ledger.get(thread.id) or thread, self._now)
        self.ledger.put(group)
        self.step(thread.id, inputs.JoinedGroup(group))
        return group

    def _takes(self, thread: Incident, event: Event, severity: Severity, hold: inputs.HeldBy | None) -> bool:
        if thread.is_group:
            return severity != "critical" or naming.can_show_another_critical(
                thread, event.source, event.fields.get("workflow")
            )
        # A silence of one incident says nothing of the next.
        is_held_alike = thread.held_by == (hold.hold_id if hold else None) or thread.held_by is None
        return thread.rule.gather and not thread.silenced_by and (is_held_alike or self._has_ended(thread.held_by))

    def _has_ended(self, hold_id: str | None) -> bool:
        hold = self.holds.by_id.get(hold_id or "")
        return hold is None or hold.until <= self._now

    def _holds_the_group(self, hold: inputs.HeldBy, group: Incident) -> bool:
        silence = self.holds.by_id[hold.hold_id].silence
        if silence:
            return silence.incident == group.id
        return hold.is_quiet_hours and group.severity != "critical"

    def _join_after_a_hold(self, incident: Incident) -> None:
        if group := self._find_group(incident.id, incident.event, incident.severity, None):
            member = self.step(incident.id, inputs.JoinedGroup(group))
            self.step(group.id, inputs.MemberJoined(member, False, naming.sources_of(incident)))

    def _count_repeats(self, key: str) -> None:
        repeats = self.repeats.pop(key, None)
        if not (repeats and repeats.events):
            return
        times, sources = [event.at for event in repeats.events], Counter(event.source for event in repeats.events)
        calls, fields = self.calls_of(repeats.events[-1]), [event.fields for event in repeats.events]
        incident = self.ledger.step(key, inputs.Repeated(times, sources, calls, fields=fields))
        if incident.group:
            self.ledger.step(incident.group, inputs.Repeated(times, sources, member=incident))

    def _update_summary(self, hold_id: str, before: Incident | None, after: Incident) -> None:
        more = events_for_summary(after)
        if before and (before.episode, before.held_by) == (after.episode, hold_id):
            more -= events_for_summary(before)
        if more:
            self.holds.sum_up(hold_id, SummaryLine(after.id, after.event, after.destination, more))


def _may_look_for_a_group(incident: Incident | None) -> bool:
    """As it begins, or when the hold ends that has kept it from being posted."""
    if incident is None or not incident.is_live:
        return True
    is_alone = not (incident.group or incident.is_group or incident.crowded)
    return is_alone and incident.held_by is not None and incident.opened_at is None
