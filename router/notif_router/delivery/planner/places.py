"""Where a delivery belongs in its outbox, given what it still owes."""

from notif_router.delivery.planner.owed import edit_due, owed
from notif_router.model.delivery import Lane
from notif_router.model.incident import Incident
from notif_router.model.outbox import Item, Settlement


def next_place(item: Item, *, has_threads: bool, now: float) -> Settlement:
    delivery, told = item.delivery, item.progress.told
    kind = owed(delivery, told, has_threads=has_threads)
    if kind is None:
        may_owe_more = isinstance(delivery.subject, Incident) and delivery.subject.is_live
        return keep(item)._replace(action="remove", is_final=not may_owe_more)
    if kind == "edit":
        return _move(item, Lane.EDIT, max(now, edit_due(delivery, told)))
    if kind == "closing" and item.lane != Lane.CLOSING:
        return _move(item, Lane.CLOSING, now)
    if item.lane == Lane.EDIT:
        return _move(item, Lane.INCIDENT, now)
    return keep(item)


def keep(item: Item) -> Settlement:
    return Settlement(item.delivery.id, item.checksum, item.progress, "keep")


def give_up(item: Item, reason: str) -> Settlement:
    return keep(item)._replace(action="give up", is_final=True, reason=reason)


def _move(item: Item, lane: Lane, moment: float) -> Settlement:
    return keep(item)._replace(action="move", lane=lane, moment=moment)
