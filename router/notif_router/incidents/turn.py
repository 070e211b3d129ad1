"""One turn of the route worker: a batch of events, commands and timers in, one set of changes out."""

from collections.abc import Iterable
from typing import NamedTuple

from notif_router import limits
from notif_router.incidents import inputs
from notif_router.incidents.batch import Changes, Prefetched, Routed, Situation
from notif_router.incidents.holds import Holds
from notif_router.incidents.ledger import Ledger
from notif_router.incidents.recovery import RecentCalls, caller_of
from notif_router.incidents.step import only_counts
from notif_router.incidents.targets import command_targets, crowded_ids
from notif_router.model.command import Command
from notif_router.model.delivery import Single
from notif_router.model.events import Event
from notif_router.model.hold import Hold, Silence
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.model.rule import Destination
from notif_router.routing.table import RoutingTable

# Room past the cap for incidents that are grouped without their message.
_COARSE_SHARE = 1.05


def decide(
    batch: Iterable[Routed | Command], situation: Situation, prefetched: Prefetched, table: RoutingTable
) -> Changes:
    turn = _Turn(situation, prefetched, table)
    for item in batch:
        if isinstance(item, Command):
            turn.take_command(item)
        else:
            turn.take_event(item)
    for key in situation.timers:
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
        self._cap = situation.incident_cap
        self._prefetched = prefetched
        self._ledger = Ledger(prefetched.incidents, situation.live_incidents, situation.now)
        self._holds = Holds(situation.holds, table.file.timezone, situation.now)
        self._repeats: dict[str, _Repeats] = {}
        self._changes = Changes(incidents=self._ledger.changed, holds=self._holds.changed)

    def take_event(self, routed: Routed) -> None:
        event, routing, incident_ids = routed
        if event.id in self._prefetched.seen_event_ids or event.id in self._changes.outcomes:
            self._changes.duplicates += 1
            return
        places = zip(routing.destinations, incident_ids, strict=True)
        outcomes = [self._outcome_at(event, destination, key) for destination, key in places]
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
            hold = self._holds.holding(incident.event, key, incident.rule, incident.severity)
            self._step(key, inputs.TimerFired(hold.until if hold else None, self._calls_of(incident.event)))

    def finish(self) -> Changes:
        for key in list(self._repeats):
            self._count_repeats(key)
        self._changes.revisions = self._ledger.revisions()
        return self._changes

    def _outcome_at(self, event: Event, destination: Destination, key: str) -> Outcome:
        rule = destination.rule
        hold = None if event.post_to else self._holds.holding(event, key, rule, rule.severity)
        if hold:
            return self._hold_back(event, destination, key, hold)
        if not rule.fold:
            return self._send_alone(event, destination)
        repeats = self._repeats.get(key)
        if repeats and repeats.destination is destination:
            repeats.events.append(event)
            return repeats.outcome
        return self._fold(event, destination, key)

    def _hold_back(self, event: Event, destination: Destination, key: str, hold: Hold) -> Outcome:
        self._holds.count(hold, event, key, destination)
        if self._ledger.get_live(key):
            self._step(key, inputs.Held())
        channel = destination.channel
        holder = f"silence {hold.id}, by {hold.silence.author}" if hold.silence else "quiet hours"
        return Outcome("held", channel, destination.route, delivery=hold.delivery_id(channel), reason=holder)

    def _send_alone(self, event: Event, destination: Destination) -> Outcome:
        channel, calls = destination.channel, self._calls_of(event)
        single = Single(event.sample(), destination, calls.proportion if calls else None)
        if event.post_to and channel not in self._table.channel_names:
            reason = f'the routing file names no channel "{channel}". Add it under "channels", then replay.'
            self._changes.misdirected.append((single, reason))
            return Outcome("dead", channel, delivery=single.delivery_id(channel), reason=reason)
        self._changes.singles.append(single)
        return Outcome("queued", channel, destination.route, delivery=single.delivery_id(channel))

    def _fold(self, event: Event, destination: Destination, key: str) -> Outcome:
        channel, route = destination.channel, destination.route
        is_crowded = self._ledger.live >= self._cap and not event.ongoing and not self._ledger.get_live(key)
        if is_crowded:
            key = self._shared_incident(event, destination)
        before = self._ledger.get_live(key)
        was_open = before is not None and before.state != "pending"
        incident = self._step(key, inputs.Occurred(event, key, destination, is_crowded, self._calls_of(event)))
        if incident.state == "pending":
            return Outcome("counted", channel, route, key, reason="below its threshold")

        outcome = Outcome("counted" if was_open else "opened", channel, route, key, incident.delivery_id(channel))
        if is_crowded:
            return outcome._replace(reason="too many incidents are open, so unlike faults share this one")
        if was_open and only_counts(incident):
            self._repeats[key] = _Repeats(destination, outcome, [])
        return outcome

    def _shared_incident(self, event: Event, destination: Destination) -> str:
        self._changes.crowded += 1
        of_its_kind, of_all = crowded_ids(event, destination)
        if self._ledger.get_live(of_its_kind) or self._ledger.live < self._cap * _COARSE_SHARE:
            return of_its_kind
        return of_all

    def _count_repeats(self, key: str) -> None:
        repeats = self._repeats.pop(key, None)
        if repeats and repeats.events:
            times = [event.at for event in repeats.events]
            self._ledger.step(key, inputs.Repeated(times, self._calls_of(repeats.events[-1])))

    def _apply_command(self, command: Command) -> str | None:
        """Gives why it was refused, or None."""
        match command.command:
            case "recover":
                for key in command_targets(command, self._table):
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
            self._step(key, inputs.Acknowledged(command.by))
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
        return self._ledger.step(key, input)
