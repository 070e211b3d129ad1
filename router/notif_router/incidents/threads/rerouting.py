"""Follow a routing file that has changed. A case may have no further event, so it does not wait for one."""

from dataclasses import replace

from notif_router.model.events import Event
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.incidents.thread import Alarm, Thread
from notif_router.model.rule import Destination
from notif_router.routing.on_call import OnCall
from notif_router.routing.table import RoutingTable


def take_rules_in_force(thread: Thread, table: RoutingTable) -> None:
    thread.table = table.digest
    for case in thread.cases:
        case.destination = destination_now(case.event, case.destination, table) or case.destination


def follow_the_rota(thread: Thread, on_call: OnCall, now: float) -> None:
    """A thread that was routed to a rota goes to whoever is on call, for as long as it needs someone."""
    rota = thread.cases[0].destination.channel if thread.cases else ""
    if not on_call.is_a_rota(rota) or (person := on_call.at(rota, now)) == thread.channel:
        return
    if not thread.revision:
        thread.channel = person
    elif any(case.is_calling for case in thread.cases):
        # Whoever had it still hears how it ends.
        thread.alarms += (Alarm("mention", thread.channel, now, revision=0),)
        thread.channel = person


def destination_now(event: Event, old: Destination, table: RoutingTable) -> Destination | None:
    """None if the file now drops the event, or sends it elsewhere while its channel is still in use."""
    destinations = {destination.channel: destination for destination in table.route(event).destinations}
    if old.channel in table.channel_names:
        return destinations.get(old.channel)
    # Its channel was renamed. The others of its rule may have an incident of their own already.
    new = [destination for channel, destination in destinations.items() if channel not in old.rule.channel]
    return next(iter([*new, *destinations.values()]), None)


def channel_now(thread: Thread | Snapshot, old_channel: str, destination: Destination) -> str:
    """The old one may be that of its escalation or of a step."""
    if old_channel == thread.channel:
        return destination.channel
    rule, kinds = destination.rule, {alarm.kind for alarm in thread.alarms if alarm.channel == old_channel}
    named = list(rule.escalate.channel) if rule.escalate and "escalation" in kinds else []
    named += [channel for step in rule.steps for channel in step.channel]
    return next((channel for channel in named if channel not in thread.channels), destination.channel)


def renamed(thread: Thread | Snapshot, old_channel: str, new_channel: str) -> tuple[str, tuple[Alarm, ...]]:
    """Its own channel and its alarms."""
    names = {old_channel: new_channel}
    alarms = tuple(replace(alarm, channel=names.get(alarm.channel, alarm.channel)) for alarm in thread.alarms)
    return names.get(thread.channel, thread.channel), alarms
