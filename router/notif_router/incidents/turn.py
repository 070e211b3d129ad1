"""One turn of the route worker: a batch of events, commands and timers in, one set of changes out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from notif_router import limits
from notif_router.incidents import step as rules
from notif_router.incidents.fingerprint import coarse_fingerprint, fingerprint, given_fingerprint, incident_id
from notif_router.incidents.holds import Holds
from notif_router.incidents.model import Command, Delivery, Hold, Incident, Lane, Outcome, Silence, Single, evolve
from notif_router.incidents.recovery import Caller, RecentCalls, caller_of
from notif_router.model.events import Event
from notif_router.routing.table import Destination, Routing, RoutingTable

# Room past the cap for incidents that are grouped without their message.
_COARSE_SHARE = 1.05


class Routed(NamedTuple):
    """An event, its destinations, and the incident that it belongs to at each."""

    event: Event
    routing: Routing
    incident_ids: list[str]


def route(event: Event, table: RoutingTable) -> Routed:
    routing = table.route(event)
    ids = [incident_id(place.channel, fingerprint(event, place.rule)) for place in routing.destinations]
    return Routed(event, routing, ids)


def targets(command: Command, table: RoutingTable) -> list[str]:
    """A beat names a fingerprint, which may be an incident in any channel."""
    if command.command != "recover":
        return [(command.silence and command.silence.incident) or command.target]
    return [incident_id(channel, given_fingerprint(command.target)) for channel in table.channel_names]


def crowded_ids(event: Event, destination: Destination) -> tuple[str, str]:
    """The incidents that take an event past the cap: one for its kind of fault, then one for all."""
    channel, severity = destination.channel, destination.rule.severity
    coarse = incident_id(channel, f"crowded\0{severity}\0{coarse_fingerprint(event)}")
    return coarse, incident_id(channel, f"crowded\0{severity}")


@dataclass
class Changes:
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)
    # By command id: None when it was carried out, else why not.
    replies: dict[str, str | None] = field(default_factory=dict)
    incidents: dict[str, Incident] = field(default_factory=dict)
    holds: dict[str, Hold | None] = field(default_factory=dict)
    deliveries: dict[str, Delivery] = field(default_factory=dict)
    dead: list[tuple[Delivery, str]] = field(default_factory=list)
    # Events that were grouped coarsely because too many incidents are open.
    crowded: int = 0


class _Repeats(NamedTuple):
    """In a storm nearly every event only adds to a tally. Those are put by, and counted in one step."""

    destination: Destination
    outcome: Outcome
    events: list[Event]


class Turn:
    """`incidents` must hold every stored incident that the turn's inputs can touch."""

    def __init__(
        self,
        table: RoutingTable,
        incidents: Mapping[str, Incident],
        holds: Iterable[Hold],
        now: float,
        *,
        live_incidents: int = 0,
        incident_cap: int = limits.OPEN_INCIDENTS,
        calls: Mapping[Caller, RecentCalls] | None = None,
    ) -> None:
        self._table = table
        self._incidents = dict(incidents)
        self._holds = Holds(holds, table.file.timezone, now)
        self._now = now
        self._live = live_incidents
        self._cap = incident_cap
        self._calls = calls or {}
        self._repeats: dict[str, _Repeats] = {}
        self._changes = Changes(holds=self._holds.changed)

    def event(self, routed: Routed) -> None:
        event, routing, incident_ids = routed
        outcomes = [self._send(event, *pair) for pair in zip(routing.destinations, incident_ids, strict=True)]
        if routing.suppressed:
            outcomes.append(Outcome("suppressed", reason=routing.suppressed))
        if routing.dropped_by:
            outcomes.append(Outcome("dropped", route=routing.dropped_by))
        self._changes.outcomes[event.id] = outcomes

    def timer(self, key: str) -> None:
        if hold := self._holds.by_id.get(key):
            if hold.until <= self._now:
                self._end_hold(key)
        elif incident := self._incidents.get(key):
            hold = self._holds.holding(incident.event, key, incident.rule, incident.severity)
            self._step(
                key,
                rules.TimerFired(hold.until if hold else None, self._calls_of(incident.event)),
                incident.destination,
            )

    def command(self, command: Command) -> None:
        self._changes.replies[command.id] = self._obey(command)

    def finish(self) -> Changes:
        """A delivery carries its incident as the turn left it, not as it was when the post fell due."""
        for key in list(self._repeats):
            self._count_repeats(key)
        deliveries = self._changes.deliveries
        for key, delivery in deliveries.items():
            if isinstance(owed := delivery.subject, Incident):
                latest = self._incidents[owed.id]
                if latest is not owed and latest.episode == owed.episode:
                    deliveries[key] = evolve(delivery, subject=latest)
        return self._changes

    def _send(self, event: Event, destination: Destination, key: str) -> Outcome:
        channel, rule, route_name = destination.channel, destination.rule, destination.route
        hold = None if event.post_to else self._holds.holding(event, key, rule, rule.severity)
        if hold:
            self._holds.count(hold, event, key, destination)
            if self._is_live(key):
                self._step(key, rules.Held(), destination)
            holder = f"silence {hold.id}, by {hold.silence.author}" if hold.silence else "quiet hours"
            return Outcome("held", channel, route_name, delivery=f"{hold.id}@{channel}", reason=holder)
        if not rule.fold:
            return self._send_alone(event, destination)
        if (repeats := self._repeats.get(key)) and repeats.destination is destination:
            repeats.events.append(event)
            return repeats.outcome

        crowded = False
        if self._live >= self._cap and not event.ongoing and not self._is_live(key):
            coarse, last_resort = crowded_ids(event, destination)
            has_room = self._is_live(coarse) or self._live < self._cap * _COARSE_SHARE
            key, crowded = coarse if has_room else last_resort, True
            self._changes.crowded += 1
        was_announced = self._is_live(key) and self._incidents[key].state != "pending"
        incident = self._step(key, rules.Occurred(event, key, destination, crowded, self._calls_of(event)), destination)
        if incident.state == "pending":
            return Outcome("counted", channel, route_name, key, reason="below its threshold")
        reason = "too many incidents are open, so unlike faults share this one" if crowded else None
        delivery_id = incident.delivery_id(channel)
        outcome = Outcome("counted" if was_announced else "opened", channel, route_name, key, delivery_id, reason)
        if was_announced and not crowded and rules.only_counts(incident):
            self._repeats[key] = _Repeats(destination, outcome, [])
        return outcome

    def _count_repeats(self, key: str) -> None:
        if (repeats := self._repeats.pop(key, None)) and (events := repeats.events):
            input = rules.Repeated([event.at for event in events], self._calls_of(events[-1]))
            self._step(key, input, repeats.destination)

    def _send_alone(self, event: Event, destination: Destination) -> Outcome:
        channel = destination.channel
        lane = Lane.CRITICAL_EVENT if destination.rule.severity == "critical" else Lane.EVENT
        # The time tells this delivery from one for an equal `event_id` that history has since forgotten.
        delivery_id = f"{event.id}.{int(event.at):x}@{channel}"
        calls = self._calls_of(event)
        single = Single(event.sample(), destination, calls.proportion if calls else None)
        delivery = Delivery(delivery_id, channel, lane, self._now, single)
        if event.post_to and channel not in self._table.channel_names:
            reason = f'the routing file names no channel "{channel}". Add it under "channels", then replay.'
            self._changes.dead.append((delivery, reason))
            return Outcome("dead", channel, delivery=delivery.id, reason=reason)
        self._changes.deliveries[delivery.id] = delivery
        return Outcome("queued", channel, destination.route, delivery=delivery.id)

    def _obey(self, command: Command) -> str | None:
        target = command.target
        if command.command == "recover":
            for key in filter(self._is_live, targets(command, self._table)):
                self._step(key, rules.Resolved(None), self._incidents[key].destination)
        elif command.command == "silence":
            if self._holds.silences >= limits.SILENCES:
                return f"there are already {limits.SILENCES} silences. Expire one first."
            self._holds.save(Hold(target, self._now, self._now + command.seconds, command.silence))
            self._show_silence(command.silence, rules.Silenced(command.by, self._now + command.seconds))
        elif command.command == "expire":
            if target not in self._holds.by_id:
                return f"{target} has already ended"
            self._end_hold(target)
        elif target not in self._incidents:
            return f"there is no incident {target}"
        elif command.command == "resolve":
            # Asking for what is so already is no failure.
            self._step(target, rules.Resolved(command.by), self._incidents[target].destination)
        elif self._incidents[target].state in ("pending", "resolved"):
            return f"{target} is {self._incidents[target].state}, so there is nothing to acknowledge"
        else:
            self._step(target, rules.Acknowledged(command.by), self._incidents[target].destination)
        return None

    def _show_silence(self, silence: Silence | None, input: rules.Silenced) -> None:
        if silence and silence.incident and self._is_live(silence.incident):
            self._step(silence.incident, input, self._incidents[silence.incident].destination)

    def _end_hold(self, hold_id: str) -> None:
        self._show_silence(self._holds.by_id[hold_id].silence, rules.Silenced(None))
        self._changes.deliveries |= {delivery.id: delivery for delivery in self._holds.end(hold_id)}

    def _calls_of(self, event: Event) -> RecentCalls | None:
        caller = caller_of(event) if self._calls else None
        return self._calls.get(caller) if caller else None

    def _is_live(self, key: str) -> bool:
        return key in self._incidents and self._incidents[key].is_live

    def _step(self, key: str, input: rules.Input, destination: Destination) -> Incident:
        self._count_repeats(key)
        before = self._incidents.get(key)
        incident, lane = rules.step(before, input, destination.rule, self._now)
        self._live += incident.is_live - (before is not None and before.is_live)
        self._incidents[key] = self._changes.incidents[key] = incident
        if lane is not None:
            self._owe(incident, destination.channel, lane)
            has_just_escalated = before is None or before.escalated_at != incident.escalated_at
            if has_just_escalated or not incident.is_live:
                for channel in incident.escalated_to:
                    self._owe(incident, channel, lane)
        return incident

    def _owe(self, incident: Incident, channel: str, lane: Lane) -> None:
        delivery = Delivery(incident.delivery_id(channel), channel, lane, self._now, incident)
        if earlier := self._changes.deliveries.get(delivery.id):
            delivery = evolve(delivery, lane=min(lane, earlier.lane))
        self._changes.deliveries[delivery.id] = delivery
