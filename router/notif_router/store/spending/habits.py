"""What the detectors of drift remember. Past the cap, the caller that has been idle longest is forgotten."""

import time
from collections.abc import Collection
from typing import Any

from notif_router import limits
from notif_router.model.drift import Habits
from notif_router.store import codec, keys
from notif_router.store.ingest.tags import caller_key


def read(client: Any, callers: Collection[tuple[str, str]]) -> dict[tuple[str, str], Habits]:
    """One that is unknown or damaged starts afresh."""
    stored = client.hmget(keys.HABITS, [caller_key(*caller) for caller in callers]) if callers else []
    return {it: codec.decode_or_none(Habits, record) or Habits(*it) for it, record in zip(callers, stored, strict=True)}


def overspending(client: Any) -> list[Habits]:
    """The sources of which a warning about spending stands."""
    return list(read(client, [(source.decode(), "") for source in client.smembers(keys.OVERSPENDING)]).values())


def save(client: Any, changed: Collection[Habits]) -> None:
    if not changed:
        return
    records, writes = {caller_key(it.source, it.model): codec.encode(it) for it in changed}, client.pipeline()
    writes.hset(keys.HABITS, mapping=records).zadd(keys.HABIT_ORDER, dict.fromkeys(records, time.time()))
    for habits in (it for it in changed if not it.model):
        (writes.sadd if habits.spending.told_above else writes.srem)(keys.OVERSPENDING, habits.source)
    if surplus := writes.zrange(keys.HABIT_ORDER, 0, -limits.HABITS - 1).execute()[-1]:
        client.pipeline().hdel(keys.HABITS, *surplus).zrem(keys.HABIT_ORDER, *surplus).execute()
