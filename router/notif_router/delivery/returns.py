"""News goes out before endings, so after an outage an old ending could follow the post that says "Back again"."""

from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.delivery import Delivery
from notif_router.model.posts.outbox import Records


def later_thread(records: Records, delivery: Delivery) -> Thread | None:
    """For a thread that has ended: one in which its fault has come back, if this channel was told of that first."""
    ended = delivery.subject
    if not isinstance(ended, Snapshot) or ended.is_live:
        return None
    group = records.threads([ended.id]).get(ended.id) if ended.is_group else None
    incidents = records.incidents(group.incident_ids if group else [ended.first_incident])
    threads = records.threads({incident.thread for incident in incidents.values() if incident.is_live})
    by_delivery = {_id_in_the_same_outbox(delivery, ended, thread): thread for thread in threads.values()}
    by_delivery.pop(delivery.id, None)
    for key, progress in records.progress(by_delivery).items():
        if progress.told.shown or progress.told.summarised:
            return by_delivery[key]
    return None


def _id_in_the_same_outbox(delivery: Delivery, ended: Snapshot, later: Thread) -> str:
    return delivery.id.replace(
        f"{ended.first_incident}.{ended.episode_id}", f"{later.incident_ids[0]}.{later.episode_id}"
    )
