"""From the reports of runs to the events that they call for."""

import redis
import structlog

from notif_router.jobs.track import track
from notif_router.routing.table import RoutingTable
from notif_router.store.jobs.looks import Looks
from notif_router.store.jobs.reader import JobReader

log = structlog.get_logger()


def follow_jobs(looks: Looks, token: str, table: RoutingTable, client: redis.Redis) -> int:
    """Gives how many reports and timers it took. Raises LeaseLostError."""
    look = looks.begin(table.digest)
    if look.has_work:
        looks.commit(token, table.digest, look, track(look.reports, look.situation, JobReader(client), table.file))
    for entry in look.unreadable:
        log.error("record_unreadable", kind="run", id=entry.position.decode())
    return len(look.entries) + len(look.situation.timers)
