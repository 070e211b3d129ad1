"""Give an incident the channel that the routing file now names for it, after a mistake in that name was mended."""

from dataclasses import replace

from notif_router.model.incident import Incident
from notif_router.model.rule import Destination
from notif_router.routing.table import RoutingTable


def destination_now(incident: Incident, table: RoutingTable) -> Destination | None:
    """None if the file drops its event."""
    destinations = table.route(incident.event).destinations
    own = incident.destination
    # The others may have an incident of their own already.
    new = [it for it in destinations if it.channel == own.channel or it.channel not in own.rule.channel]
    return next(iter(new or destinations), None)


def channel_now(incident: Incident, old_channel: str, destination: Destination) -> str:
    """The old one may be that of its escalation or of a step."""
    rule = destination.rule
    if old_channel == incident.destination.channel:
        return destination.channel
    named = list(rule.escalate.channel) if rule.escalate and old_channel in incident.escalated_to else []
    named += [channel for step in rule.unacknowledged or () for channel in step.channel]
    return next((channel for channel in named if channel not in incident.channels), destination.channel)


def moved(incident: Incident, old_channel: str, destination: Destination) -> Incident:
    renamed = {old_channel: channel_now(incident, old_channel, destination)}
    return incident.changed(
        destination=destination,
        steps=destination.rule.unacknowledged or (),
        escalated_to=tuple(renamed.get(channel, channel) for channel in incident.escalated_to),
        alarms=tuple(replace(alarm, channel=renamed.get(alarm.channel, alarm.channel)) for alarm in incident.alarms),
    )
