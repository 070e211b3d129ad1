"""One turn of the route worker: a batch of events, commands and timers in, one set of changes out."""

from collections.abc import Iterable
from typing import NamedTuple

from notif_router import limits
from notif_router.incidents import crowding, inputs
from notif_router.incidents.batch import Changes, Prefetched, Routed, Situation
from notif_router.incidents.holding import events_for_summary
from notif_router.incidents.holds import Holds
from notif_router.incidents.ledger import Ledger
from notif_router.incidents.recovery import RecentCalls, caller_of
from notif_router.incidents.step import only_counts
from notif_router.incidents.targets import command_targets, steps_in_force, twins_of, with_quiet_hours_in_force
from notif_router.model.command import Command
from notif_router.model.delivery import Single
from notif_router.model.events import RANK, Event
from notif_router.model.hold import Hold, Silence
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.model.rule import Destination
from notif_router.model.summary import SummaryLine
from notif_router.routing.table import RoutingTable


def decide(
    batch: Iterable[Routed | Command], situation: Situation, prefetched: Prefetched, table: RoutingTable
) -> Changes:
    turn = _Turn(situation, prefetched, table)
    for item in batch:
        if isinstance(item, Command):
            turn.take_command(item)
        else:
            turn.take_event(item)
    # A hold ends last, so that its summary has the incidents that close in this turn.
    hold_ids = {hold.id for hold in situation.holds}
    for key in sorted(situation.timers, key=hold_ids.__contains__):
        turn.take_timer(key)
    return turn.finish()


class _Repeats(NamedTuple):
    """In a storm nearly every event only raises a count. Those wait here, and are counted in one step."""

    destination: Destination
    outcome: Outcome
    events: list[Event]


class _Turn:
    def __init__(self, situation: Situation, prefetched: Prefetched, table: RoutingTable) -> None:
        self._table = table
        self._now = situation.now
        self._situation = situation
        self._prefetched = prefetched
        self._ledger = Ledger(prefetched.incidents, situation.live_incidents, situation.now)
        self._holds = Holds(situation.holds, table.file.timezone, situation.now)
        self._repeats: dict[str, _Repeats] = {}
        self._changes = Changes(incidents=self._ledger.changed, holds=self._holds.changed, reserve=self._ledger.reserve)

    def take_event(self, routed: Routed) -> None:
        event, routing, incident_ids = routed
        if event.id in self._prefetched.seen_event_ids or event.id in self._changes.outcomes:
            self._changes.duplicates += 1
            return
        places = zip(routing.destinations, incident_ids, strict=True)
        outcomes = [self._outcome_at(routed, destination, key) for destination, key in places]
        if routing.suppressed:
            outcomes.append(Outcome("suppressed", reason=routing.suppressed))
        if routing.dropped_by:
            outcomes.append(Outcome("dropped", route=routing.dropped_by))
        self._changes.outcomes[event.id] = outcomes

    def take_command(self, command: Command) -> None:
        self._changes.replies[command.id] = self._apply_command(command)

    def take_timer(self, key: str) -> None:
        if hold := self._holds.by_id.get(key):
            if hold.until <= self._now:
                self._end_hold(hold)
            else:
                # It fired early, and saving sets it again.
                self._holds.save(hold)
        elif incident := self._ledger.get(key):
            rule = with_quiet_hours_in_force(incident, self._table)
            steps = steps_in_force(incident, self._table)
            held_by = _held_by(self._holds.holding_incident(incident, rule))
            self._step(
                key, inputs.TimerFired(self._situation.read_until, steps, held_by, self._calls_of(incident.event))
            )

    def finish(self) -> Changes:
        for key in list(self._repeats):
            self._count_repeats(key)
        self._changes.revisions = self._ledger.revisions()
        return self._changes

    def _outcome_at(self, routed: Routed, destination: Destination, key: str) -> Outcome:
        event = routed.event
        hold = self._hold_of(event, destination, key)
        if hold:
            self._holds.count_event(hold)
        # A missed deadline is reported once and then lasts, so only an incident can bring it through a hold.
        if not destination.rule.fold and not (hold and event.ongoing):
            return self._send_alone(event, destination, key, hold)
        repeats = self._repeats.get(key)
        if repeats and repeats.destination is destination and not hold:
            repeats.events.append(event)
            return repeats.outcome
        calls, twins = self._calls_of(event), twins_of(routed, destination)
        occurred = inputs.Occurred(event, key, destination, calls=calls, hold=_held_by(hold), twins=twins)
        if self._ledger.live < self._situation.incident_cap or event.ongoing or self._ledger.get_live(key):
            return self._fold(occurred, hold)
        return self._past_the_cap(occurred, hold)

    def _hold_of(self, event: Event, destination: Destination, key: str) -> Hold | None:
        rule = destination.rule
        if event.post_to or not (self._holds.silences or rule.quiet_hours):
            return None
        # Holds go by the severity that a post would show, which is the incident's once it is graver.
        severity, incident = rule.severity, self._ledger.get_live(key)
        if incident and rule.fold:
            severity = max(severity, incident.severity, key=RANK.__getitem__)
        return self._holds.holding(event, key, rule, severity)

    def _send_alone(self, event: Event, destination: Destination, key: str, hold: Hold | None) -> Outcome:
        if hold:
            self._holds.sum_up(hold.id, SummaryLine(key, event, destination, 1))
            return _held_outcome(destination, hold)
        channel, calls = destination.channel, self._calls_of(event)
        single = Single(event.sample(), destination, calls.proportion if calls else None)
        if event.post_to and channel not in self._table.channel_names:
            reason = f'the routing file names no channel "{channel}". Add it under "channels", then replay.'
            self._changes.misdirected.append((single, reason))
            return Outcome("dead", channel, delivery=single.delivery_id(channel), reason=reason)
        self._changes.singles.append(single)
        return Outcome("queued", channel, destination.route, delivery=single.delivery_id(channel))

    def _fold(self, occurred: inputs.Occurred, hold: Hold | None) -> Outcome:
        key, destination = occurred.incident_id, occurred.destination
        channel, route = destination.channel, destination.route
        before = self._ledger.get_live(key)
        was_open = before is not None and before.opened_at is not None
        incident = self._step(key, occurred)
        if hold and incident.held_by:
            held = _held_outcome(destination, hold)._replace(incident=key)
            return held._replace(delivery=incident.delivery_id(channel)) if incident.state == "open" else held
        if incident.state == "pending":
            return Outcome("counted", channel, route, key, reason="below its threshold")

        has_opened = incident.opened_at is not None and not was_open
        outcome = Outcome("opened" if has_opened else "counted", channel, route, key, incident.delivery_id(channel))
        if occurred.crowded:
            return outcome._replace(reason="too many incidents are open, so unlike faults share this one")
        if was_open and only_counts(incident):
            self._repeats[key] = _Repeats(destination, outcome, [])
        return outcome

    def _past_the_cap(self, occurred: inputs.Occurred, hold: Hold | None) -> Outcome:
        event, destination = occurred.event, occurred.destination
        live, cap, share = self._ledger.live, self._situation.incident_cap, crowding.share_of(event, destination)
        in_share = self._prefetched.reserve.get(share, 0) + self._ledger.reserve[share]
        if crowding.reserve_has_room(destination, in_share, live, cap):
            return self._fold(occurred._replace(reserve=share), hold)
        self._changes.crowded += 1
        if destination.rule.severity == "critical":
            # Merged with another fault, it would never be shown.
            alone = self._send_alone(event, destination, occurred.incident_id, hold)
            return alone._replace(reason=alone.reason or "too many incidents are open, so it is posted without one")
        of_its_kind, of_all = crowding.crowded_ids(event, destination)
        has_own = self._ledger.get_live(of_its_kind) or crowding.has_room_for_coarse(live, cap)
        return self._fold(occurred._replace(incident_id=of_its_kind if has_own else of_all, crowded=True), hold)

    def _count_repeats(self, key: str) -> None:
        repeats = self._repeats.pop(key, None)
        if repeats and repeats.events:
            times = [event.at for event in repeats.events]
            self._ledger.step(key, inputs.Repeated(times, self._calls_of(repeats.events[-1])))

    def _apply_command(self, command: Command) -> str | None:
        """Gives why it was refused, or None."""
        match command.command:
            case "recover":
                for key in command_targets(command, self._situation, self._table):
                    if self._ledger.get_live(key):
                        self._step(key, inputs.Resolved(None))
            case "silence":
                if self._holds.silences >= limits.SILENCES:
                    return f"there are already {limits.SILENCES} silences. Expire one first."
                until = self._now + command.seconds
                self._holds.save(Hold(command.target, self._now, until, command.silence))
                self._show_silence(command.silence, inputs.Silenced(command.by, until))
            case "expire":
                if command.target not in self._holds.by_id:
                    return f"{command.target} has already ended"
                self._end_hold(self._holds.by_id[command.target])
            case "ack" | "resolve":
                return self._act_on_incident(command)
        return None

    def _act_on_incident(self, command: Command) -> str | None:
        key, incident = command.target, self._ledger.get(command.target)
        if incident is None:
            return f"there is no incident {key}"
        if command.command == "resolve":
            # Asking for what is so already is no failure.
            self._step(key, inputs.Resolved(command.by))
        elif incident.state in ("pending", "resolved"):
            return f"{key} is {incident.state}, so there is nothing to acknowledge"
        else:
            for each in (key, *incident.twins):
                if self._ledger.get_live(each):
                    self._step(each, inputs.Acknowledged(command.by))
        return None

    def _show_silence(self, silence: Silence | None, input: inputs.Silenced) -> None:
        if silence and silence.incident and self._ledger.get_live(silence.incident):
            self._step(silence.incident, input)

    def _end_hold(self, hold: Hold) -> None:
        self._show_silence(hold.silence, inputs.Silenced(None))
        self._changes.ended_holds.append(self._holds.end(hold.id))

    def _calls_of(self, event: Event) -> RecentCalls | None:
        if not self._prefetched.calls:
            return None
        caller = caller_of(event)
        return self._prefetched.calls.get(caller) if caller else None

    def _step(self, key: str, input: inputs.Input) -> Incident:
        # The repeats that wait came before this input.
        self._count_repeats(key)
        before, after = self._ledger.get(key), self._ledger.step(key, input)
        if after.held_by:
            self._update_summary(after.held_by, before, after)
        return after

    def _update_summary(self, hold_id: str, before: Incident | None, after: Incident) -> None:
        more = events_for_summary(after)
        if before and (before.episode, before.held_by) == (after.episode, hold_id):
            more -= events_for_summary(before)
        if more:
            self._holds.sum_up(hold_id, SummaryLine(after.id, after.event, after.destination, more))


def _held_by(hold: Hold | None) -> inputs.HeldBy | None:
    if hold is None:
        return None
    return inputs.HeldBy(hold.id, hold.until, is_quiet_hours=hold.silence is None)


def _held_outcome(destination: Destination, hold: Hold) -> Outcome:
    channel = destination.channel
    holder = f"silence {hold.id}, by {hold.silence.author}" if hold.silence else "quiet hours"
    return Outcome("held", channel, destination.route, delivery=hold.delivery_id(channel), reason=holder)
