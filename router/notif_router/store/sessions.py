"""The sessions and the links that have ended. They are signed, so nothing else of them is stored."""

from collections.abc import Collection
from typing import Any

from notif_router.limits import HISTORY_SECONDS
from notif_router.store import keys


def end(client: Any, claim: str, *, remembered_for: int) -> bool:
    """False if it had ended already."""
    return bool(client.set(keys.ENDED_SESSION + claim, 1, ex=remembered_for, nx=True))


def has_ended(client: Any, claim: str, person: str, began_at: float) -> bool:
    ended, taken_off_at = client.mget(keys.ENDED_SESSION + claim, keys.TAKEN_OFF + person)
    return bool(ended) or began_at < int(taken_off_at or 0)


def note_operators(client: Any, names: Collection[str], now: float) -> None:
    """So that putting someone back on the list does not bring back their old sessions."""
    seen = {name.decode() for name in client.smembers(keys.OPERATORS)}
    for name in seen.difference(names):
        client.pipeline().set(keys.TAKEN_OFF + name, int(now), ex=HISTORY_SECONDS).srem(keys.OPERATORS, name).execute()
    if new := set(names) - seen:
        client.sadd(keys.OPERATORS, *new)
