"""Refused requests, kept for `status`: their sender may never show the answer to anyone."""

from dataclasses import dataclass, replace
from typing import Any

import redis

from notif_router.limits import DAY
from notif_router.store import codec, keys
from notif_router.store.scripts import run


@dataclass(frozen=True)
class Refusals:
    """Those of one source that had the same HTTP status. The cause and the time are the last one's."""

    source: str
    status: int
    cause: str
    count: int
    at: float


def count_refusal(client: redis.Redis, source: str, status: int, cause: str, *, is_known: bool) -> int:
    count: int = run(client, "health/count_refusal", int(is_known), source, status, codec.encode_said(cause))
    return count


def refusals_of_the_day(client: redis.Redis, now: float) -> list[Refusals]:
    """Those of known senders first, and each list from its latest."""
    refusals = []
    for key in (keys.REFUSED, keys.REFUSED_STRANGERS):
        stored: Any = client.hvals(key)
        readable = filter(None, (codec.decode_or_none(Refusals, value) for value in stored))
        refusals += sorted((it for it in readable if now - it.at < DAY), key=lambda it: -it.at)
    return [replace(it, cause=codec.decode_said(it.cause)) for it in refusals]
