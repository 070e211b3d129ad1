"""Which incidents an event, a command or a whole batch is about."""

from collections.abc import Sequence
from dataclasses import replace

from notif_router.incidents.batch import Routed, Situation
from notif_router.incidents.crowding import crowded_ids, share_of
from notif_router.incidents.fingerprint import fingerprint, given_fingerprint, incident_id
from notif_router.model.command import Command
from notif_router.model.events import Event
from notif_router.model.incident import Incident
from notif_router.model.rule import StoredStep
from notif_router.routing.table import RoutingTable


def route(event: Event, table: RoutingTable) -> Routed:
    routing = table.route(event)
    ids = [incident_id(place.channel, fingerprint(event, place.rule)) for place in routing.destinations]
    return Routed(event, routing, ids)


def command_targets(command: Command, situation: Situation, table: RoutingTable) -> list[str]:
    if command.command == "recover":
        # A beat names a fingerprint, which may be an incident in any channel, even one that has since been renamed.
        channels = dict.fromkeys([*table.channel_names, *situation.known_channels])
        return [incident_id(channel, given_fingerprint(command.target)) for channel in channels]
    if command.silence and command.silence.incident:
        return [command.silence.incident]
    return [command.target]


def incidents_to_prefetch(inputs: Sequence[Routed | Command], situation: Situation, table: RoutingTable) -> set[str]:
    """Every incident that the turn may read."""
    events = [item for item in inputs if isinstance(item, Routed)]
    ids = {key for routed in events for key in routed.incident_ids}
    if _may_reach_the_cap(events, situation):
        for routed in events:
            for destination in routed.routing.destinations:
                ids.update(crowded_ids(routed.event, destination))
    for item in inputs:
        if isinstance(item, Command):
            ids.update(command_targets(item, situation, table))
    for hold in situation.holds:
        if hold.silence and hold.silence.incident:
            ids.add(hold.silence.incident)
    return ids.union(situation.timers)


def shares_to_prefetch(inputs: Sequence[Routed | Command], situation: Situation) -> set[str]:
    events = [item for item in inputs if isinstance(item, Routed)]
    if not _may_reach_the_cap(events, situation):
        return set()
    return {share_of(routed.event, place) for routed in events for place in routed.routing.destinations}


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


def _may_reach_the_cap(events: Sequence[Routed], situation: Situation) -> bool:
    most_new = sum(len(routed.incident_ids) for routed in events)
    return situation.live_incidents + most_new >= situation.incident_cap
