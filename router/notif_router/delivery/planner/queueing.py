"""Which channels are owed something after a turn, and how urgently."""

from notif_router.delivery.planner.places import lane_for_news
from notif_router.incidents.batch import Changes, Revision
from notif_router.incidents.naming import roster_of
from notif_router.model.delivery import Delivery, Lane, Single
from notif_router.model.incident import Incident
from notif_router.routing.table import RoutingTable


def deliveries_for(changes: Changes, table: RoutingTable, now: float) -> list[Delivery]:
    deliveries = [delivery_of(single, now) for single in changes.singles]
    for hold in changes.ended_holds:
        for channel, summary in hold.held.items():
            deliveries.append(Delivery(hold.delivery_id(channel), channel, Lane.CLOSING, now, summary))
    for revision in changes.revisions:
        incident = revision.after
        for channel in incident.channels:
            if (lane := _lane_of(revision, channel)) is not None:
                deliveries.append(Delivery(incident.delivery_id(channel), channel, lane, now, incident))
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
    before, after = revision
    is_home = channel == after.destination.channel
    if before is None or _alarms_in(before, channel) != _alarms_in(after, channel):
        return lane_for_news(after)
    if roster_of(before).announced != roster_of(after).announced:
        return lane_for_news(after)
    if is_home and (before.opened_at, before.digests) != (after.opened_at, after.digests):
        return lane_for_news(after)
    if after.is_live and (not before.is_live or (after.recoveries and before.held_by != after.held_by)):
        # It has come back, or the hold that kept that from being told has ended.
        return lane_for_news(after)
    if (before.state, before.settles_at) != (after.state, after.settles_at):
        return Lane.CLOSING
    return Lane.EDIT if is_home else None


def _alarms_in(incident: Incident, channel: str) -> set[int]:
    return {alarm.revision for alarm in incident.alarms if alarm.channel == channel and alarm.revision}
