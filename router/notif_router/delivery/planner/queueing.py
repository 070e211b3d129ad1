"""Which channels are owed something after a turn, and how urgently."""

from notif_router.incidents.batch import Changes, Revision
from notif_router.model.delivery import Delivery, Lane, Single
from notif_router.model.incident import Incident


def deliveries_for(changes: Changes, now: float) -> list[Delivery]:
    deliveries = [delivery_of(single, now) for single in changes.singles]
    for hold in changes.ended_holds:
        for channel, summary in hold.held.items():
            deliveries.append(Delivery(hold.delivery_id(channel), channel, Lane.CLOSING, now, summary))
    for revision in changes.revisions:
        incident, lane = revision.after, _lane_of(revision)
        for channel in _channels_to_tell(revision):
            deliveries.append(Delivery(incident.delivery_id(channel), channel, lane, now, incident))
    return deliveries


def undeliverable(changes: Changes, now: float) -> list[tuple[Delivery, str]]:
    """The deliveries that go straight to the dead list, each with the reason."""
    return [(delivery_of(single, now), reason) for single, reason in changes.misdirected]


def delivery_of(single: Single, now: float) -> Delivery:
    channel = single.destination.channel
    lane = Lane.CRITICAL_EVENT if single.destination.rule.severity == "critical" else Lane.EVENT
    return Delivery(single.delivery_id(channel), channel, lane, now, single)


def _channels_to_tell(revision: Revision) -> list[str]:
    """An escalation's channel hears of the escalation and of the end, and of nothing in between."""
    before, after = revision
    channels = [after.destination.channel]
    has_just_escalated = before is None or before.escalated_at != after.escalated_at
    if has_just_escalated or not after.is_live:
        channels += after.escalated_to
    return list(dict.fromkeys(channels))


def _lane_of(revision: Revision) -> Lane:
    before, after = revision
    if before is None or _news_so_far(before) != _news_so_far(after):
        return Lane.CRITICAL_INCIDENT if after.severity == "critical" else Lane.INCIDENT
    return Lane.EDIT if after.is_live else Lane.CLOSING


def _news_so_far(incident: Incident) -> tuple[object, ...]:
    return incident.opened_at, incident.escalated_at, incident.digests
