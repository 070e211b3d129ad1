"""Which channels are owed something after a turn, and how urgently."""

from notif_router.incidents.turn import Changes, Revision
from notif_router.model.posts.delivery import Delivery, Lane, Single
from notif_router.routing.table import RoutingTable


def deliveries_for(changes: Changes, table: RoutingTable, now: float) -> list[Delivery]:
    deliveries = [delivery_of(single, now) for single in changes.singles]
    for hold in changes.ended_holds:
        for name, summary in hold.held.items():
            channel = table.on_call.at(name, now)
            deliveries.append(Delivery(hold.delivery_id(channel), channel, Lane.CLOSING, now, summary))
    for revision in changes.revisions:
        snapshot = revision.snapshot
        for channel in snapshot.channels:
            if (lane := _lane_of(revision, channel)) is not None:
                deliveries.append(Delivery(snapshot.delivery_id(channel), channel, lane, now, snapshot))
    for_other_receivers = [it.for_outbox(name) for it in deliveries for name in table.outboxes(it.channel)[1:]]
    return deliveries + for_other_receivers


def undeliverable(changes: Changes, now: float) -> list[tuple[Delivery, str]]:
    """The deliveries that go straight to the dead list, each with the reason."""
    return [(delivery_of(single, now), reason) for single, reason in changes.misdirected]


def delivery_of(single: Single, now: float) -> Delivery:
    channel = single.destination.channel
    lane = Lane.CRITICAL_EVENT if single.destination.rule.severity == "critical" else Lane.EVENT
    return Delivery(single.delivery_id(channel), channel, lane, now, single)


def _lane_of(revision: Revision, channel: str) -> Lane | None:
    """A channel that an escalation or a step has brought in hears of its alarms and of each new state, but no count."""
    if channel in revision.news_in:
        return Lane.CRITICAL_INCIDENT if revision.is_critical else Lane.INCIDENT
    if revision.has_new_state:
        return Lane.CLOSING
    return Lane.EDIT if channel == revision.snapshot.channel else None
