"""Which incidents an event, a command or a whole batch is about."""

from collections.abc import Sequence

from notif_router.incidents.batch import Routed, Situation
from notif_router.incidents.fingerprint import coarse_fingerprint, fingerprint, given_fingerprint, incident_id
from notif_router.model.command import Command
from notif_router.model.events import Event
from notif_router.model.rule import Destination
from notif_router.routing.table import RoutingTable


def route(event: Event, table: RoutingTable) -> Routed:
    routing = table.route(event)
    ids = [incident_id(place.channel, fingerprint(event, place.rule)) for place in routing.destinations]
    return Routed(event, routing, ids)


def command_targets(command: Command, table: RoutingTable) -> list[str]:
    if command.command == "recover":
        # A beat names a fingerprint, which may be an incident in any channel.
        return [incident_id(channel, given_fingerprint(command.target)) for channel in table.channel_names]
    if command.silence and command.silence.incident:
        return [command.silence.incident]
    return [command.target]


def crowded_ids(event: Event, destination: Destination) -> tuple[str, str]:
    """The incidents that take an event past the cap: one for its kind of fault, then one for all."""
    channel, severity = destination.channel, destination.rule.severity
    coarse = incident_id(channel, f"crowded\0{severity}\0{coarse_fingerprint(event)}")
    return coarse, incident_id(channel, f"crowded\0{severity}")


def incidents_to_prefetch(inputs: Sequence[Routed | Command], situation: Situation, table: RoutingTable) -> set[str]:
    """Every incident that the turn may read."""
    events = [item for item in inputs if isinstance(item, Routed)]
    ids = {key for routed in events for key in routed.incident_ids}
    if situation.live_incidents + len(ids) >= situation.incident_cap:
        for routed in events:
            for destination in routed.routing.destinations:
                ids.update(crowded_ids(routed.event, destination))
    for item in inputs:
        if isinstance(item, Command):
            ids.update(command_targets(item, table))
    for hold in situation.holds:
        if hold.silence and hold.silence.incident:
            ids.add(hold.silence.incident)
    return ids.union(situation.timers)
