"""Where a delivery belongs in its outbox, given what it still owes."""

from notif_router.delivery.planner.owed import edit_due, is_news, owed
from notif_router.delivery.planner.policy import Policy
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.delivery import Lane
from notif_router.model.posts.outbox import Item, Settlement


def next_place(item: Item, policy: Policy, now: float) -> Settlement:
    delivery, told = item.delivery, item.progress.told
    kind = owed(delivery, told, policy)
    if kind is None:
        may_owe_more = isinstance(delivery.subject, Snapshot) and delivery.subject.is_live
        return keep(item)._replace(action="remove", is_final=not may_owe_more)
    if kind == "edit":
        return _move(item, Lane.EDIT, max(now, edit_due(delivery, told, now)))
    if not is_news(delivery, told, kind):
        return keep(item) if item.lane == Lane.CLOSING else _move(item, Lane.CLOSING, now)
    if isinstance(delivery.subject, Snapshot) and item.lane in (Lane.CLOSING, Lane.EDIT):
        return _move(item, lane_for_news(delivery.subject), now)
    return keep(item)


def lane_for_news(thread: Snapshot) -> Lane:
    return Lane.CRITICAL_INCIDENT if thread.severity == "critical" else Lane.INCIDENT


def keep(item: Item) -> Settlement:
    return Settlement(item.delivery.id, item.checksum, item.progress, "keep")


def give_up(item: Item, reason: str) -> Settlement:
    return keep(item)._replace(action="give up", is_final=True, reason=reason)


def _move(item: Item, lane: Lane, moment: float) -> Settlement:
    return keep(item)._replace(action="move", lane=lane, moment=moment)
