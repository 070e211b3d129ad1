"""When each source was last heard from, and the heartbeats and watchdogs that are watched."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from notif_router import limits
from notif_router.model.events import Event
from notif_router.store import keys


class Watched(NamedTuple):
    # What is emitted if the deadline passes.
    alert: Event
    due_at: float
    beat_at: float


def note_calls(client: Any, last_call_at: Mapping[str, float]) -> None:
    if last_call_at:
        pipeline = client.pipeline(transaction=False).zadd(keys.LAST_CALLS, last_call_at, gt=True)
        pipeline.zremrangebyrank(keys.LAST_CALLS, 0, -limits.SOURCES - 1).execute()


def last_heard(client: Any, key: str) -> dict[str, float]:
    """`key` is LAST_EVENTS or LAST_CALLS."""
    return {source.decode(): at for source, at in client.zrange(key, 0, -1, withscores=True)}


def watched(client: Any, most: int) -> list[Watched]:
    """The soonest due first."""
    deadlines = client.zrange(keys.DEADLINES, 0, most - 1, withscores=True)
    beats = client.hmget(keys.BEATS, [key for key, _ in deadlines]) if deadlines else []
    found = []
    for (_, due_at), stored in zip(deadlines, beats, strict=True):
        period, _, beat = (stored or b"").partition(b" ")
        try:
            found.append(Watched(Event.model_validate(json.loads(beat)["alert"]), due_at, due_at - float(period)))
        except (ValueError, LookupError, TypeError):
            # The route worker sets it aside when it is due.
            continue
    return found


def missed_keys(client: Any, most: int) -> list[str]:
    return [key.decode() for key in client.hkeys(keys.MISSED)[:most]]
