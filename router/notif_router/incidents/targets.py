"""Which incidents an event or a command is about, and what the routing table in force says of one."""

from dataclasses import replace

from notif_router.incidents.batch import Routed, Situation
from notif_router.incidents.fingerprint import fingerprint, given_fingerprint, incident_id
from notif_router.model.command import Command
from notif_router.model.events import Event
from notif_router.model.incident import Incident
from notif_router.model.rule import Destination, StoredRule, StoredStep
from notif_router.routing.table import RoutingTable


def route(event: Event, table: RoutingTable) -> Routed:
    routing = table.route(event)
    ids = [incident_id(place.channel, fingerprint(event, place.rule)) for place in routing.destinations]
    return Routed(event, routing, ids)


def twins_of(routed: Routed, destination: Destination) -> tuple[str, ...]:
    """The event's incidents in its other channels, where they are made of the same events."""
    if len(routed.incident_ids) == 1:
        return ()
    places = zip(routed.routing.destinations, routed.incident_ids, strict=True)
    group_by = destination.rule.group_by
    return tuple(key for other, key in places if other is not destination and other.rule.group_by == group_by)


def command_targets(command: Command, situation: Situation, table: RoutingTable) -> list[str]:
    if command.command == "recover":
        # A beat names a fingerprint, which may be an incident in any channel, even one that has since been renamed.
        channels = dict.fromkeys([*table.channel_names, *situation.known_channels])
        return [incident_id(channel, given_fingerprint(command.target)) for channel in channels]
    if command.silence and command.silence.incident:
        return [command.silence.incident]
    return [command.target, *command.members]


def steps_in_force(incident: Incident, table: RoutingTable) -> tuple[StoredStep, ...]:
    """An incident may have no further event, so its steps follow the routing file by themselves."""
    destinations = table.route(incident.event).destinations
    home = incident.destination.channel
    for destination in destinations:
        if destination.channel == home:
            return destination.rule.unacknowledged or ()
    if not destinations or home in table.channel_names:
        return incident.steps
    # Its channel was renamed, and a reminder under the old name would reach nobody.
    moved_to = destinations[0]
    steps = moved_to.rule.unacknowledged or ()
    return tuple(replace(step, channel=step.channel or (moved_to.channel,)) for step in steps)


def with_quiet_hours_in_force(incident: Incident, table: RoutingTable) -> StoredRule:
    """Its rule. Quiet hours that were taken out of the routing file hold it no longer."""
    own = incident.destination
    for destination in table.route(incident.event).destinations:
        if (destination.channel, destination.route) == (own.channel, own.route):
            return replace(own.rule, quiet_hours=destination.rule.quiet_hours)
    return own.rule
