"""Copy faults' notes from Redis to the SQL database, and put back what Redis has lost or knows by another id."""

from itertools import islice
from typing import Any

from notif_router.incidents.decide import route
from notif_router.limits import REMEMBERED_FAULTS
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.memory import Memory
from notif_router.producer.receipt import new_id
from notif_router.routing.table import RoutingTable
from notif_router.store import codec, connection, keys
from notif_router.store.routing.commands import send_command
from notif_router.store.routing.reader import RedisReader
from notif_router.telemetry.past_incidents import PastIncidents
from notif_router.telemetry.past_notes import PastNotes

_BATCH = 500


def record_notes(client: Any, table: PastNotes) -> None:
    """Raises DatabaseError."""
    noted = client.zrange(keys.UNRECORDED_NOTES, 0, _BATCH - 1, withscores=True)
    if not noted:
        return
    memories = RedisReader(client).memories([key.decode() for key, _ in noted])
    table.save([(key, it.notes[-1].at, codec.encode(it).decode()) for key, it in memories.items() if it.notes])
    # One that was noted again meanwhile has a later score, and stays.
    if len(noted) < _BATCH:
        client.zremrangebyscore(keys.UNRECORDED_NOTES, 0, noted[-1][1])
    else:
        client.zrem(keys.UNRECORDED_NOTES, *(key for key, _ in noted))


def restore_notes(client: Any, table: PastNotes, routing: RoutingTable) -> None:
    """Raises DatabaseError."""
    wanted: dict[str, Memory] = {}
    for key, stored in table.read(connection.now(client)):
        if memory := codec.decode_or_none(Memory, stored.encode()):
            for its_id in {key, *_ids_today(memory, routing)}:
                wanted[its_id] = wanted.get(its_id, Memory()).merged(memory)
    known = RedisReader(client).memories(wanted)
    for key, memory in wanted.items():
        if key not in known or known[key].merged(memory).notes != known[key].notes:
            send_command(client, Command(new_id(), "remember", key, "", memory=memory))


def restore_counts(client: Any, table: PastIncidents) -> None:
    """For a Redis that has never had them. Raises DatabaseError."""
    now, counts = connection.now(client), iter(table.episodes(REMEMBERED_FAULTS // 2).items())
    while some := list(islice(counts, _BATCH)):
        pipeline = client.pipeline()
        for key, episodes in some:
            pipeline.hsetnx(keys.MEMORIES, key, codec.encode(Memory(episodes)))
        pipeline.zadd(keys.MEMORY_ORDER, {key: now for key, _ in some}, nx=True).execute()
    client.set(keys.EPISODES_RESTORED, 1)


def _ids_today(memory: Memory, routing: RoutingTable) -> list[str]:
    """A release or a routing file may give the fault another fingerprint, or its channel another name."""
    if memory.event is None:
        return []
    _, routed, ids = route(memory.event, routing)
    was_renamed = memory.channel not in routing.channel_names
    return [key for key, channel in zip(ids, routed.channels, strict=True) if channel == memory.channel or was_renamed]
