"""The main path: from a batch of stream entries to deliveries in the outboxes."""

import redis

from notif_router.delivery.planner.queueing import deliveries_for, undeliverable
from notif_router.incidents.decide import decide
from notif_router.pipeline.entries import read_entries
from notif_router.pipeline.outcome_log import log_outcomes
from notif_router.routing.table import RoutingTable
from notif_router.store.outbox.jobs import Wakes
from notif_router.store.routing.commit import Decisions, commit
from notif_router.store.routing.reader import RedisReader
from notif_router.store.routing.turns import Batch


def route_batch(batch: Batch, table: RoutingTable, client: redis.Redis, wakes: Wakes) -> None:
    """Decide what becomes of each event, then commit the decisions and the batch's removal together."""
    situation = batch.situation
    read = read_entries(batch.entries, table)

    changes = decide(read.inputs, situation, RedisReader(client), table)
    deliveries = deliveries_for(changes, table, situation.now)
    dead = undeliverable(changes, situation.now)

    decisions = Decisions(changes, deliveries, dead, read.payloads, read.set_aside, heard_at=read.heard_at)
    channels = commit(client, batch, table.digest, decisions)
    wakes.send(channels)
    log_outcomes(read.inputs, changes)
