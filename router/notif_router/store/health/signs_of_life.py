"""When each source was last heard from."""

from collections.abc import Mapping
from typing import Any

from notif_router import limits
from notif_router.store import keys


def note_calls(client: Any, last_call_at: Mapping[str, float]) -> None:
    if last_call_at:
        pipeline = client.pipeline(transaction=False).zadd(keys.LAST_CALLS, last_call_at, gt=True)
        pipeline.zremrangebyrank(keys.LAST_CALLS, 0, -limits.SOURCES - 1).execute()


def last_heard(client: Any, key: str) -> dict[str, float]:
    """`key` is LAST_EVENTS or LAST_CALLS."""
    return {source.decode(): at for source, at in client.zrange(key, 0, -1, withscores=True)}
