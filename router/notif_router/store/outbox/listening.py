"""Whose turn it is to poll a channel, how far it was read, and which pings were in vain."""

from collections.abc import Mapping
from typing import Any

from notif_router.limits import HISTORY_SECONDS, POLL_SECONDS
from notif_router.model.posts.heard import Bookmark
from notif_router.store import codec, keys
from notif_router.store.routing.reader import RedisReader


def look(client: Any, channel: str) -> tuple[Bookmark | None, bool]:
    """Its bookmark, and whether it has live threads."""
    stored, has_live = client.pipeline().get(keys.LISTENED + channel).exists(keys.LIVE_IN + channel).execute()
    return codec.decode_or_none(Bookmark, stored), bool(has_live)


def live_channels(client: Any) -> list[str]:
    return [name.decode() for name in client.smembers(keys.LIVE_CHANNELS)]


def take_turn(client: Any, channel: str) -> bool:
    """However many workers there are, one gets it each time."""
    key = keys.LISTENING + channel
    # A turn that would last longer was taken before the clock was set back.
    return bool(client.set(key, 1, nx=client.ttl(key) <= POLL_SECONDS, ex=POLL_SECONDS))


def save(client: Any, channel: str, bookmark: Bookmark) -> None:
    client.set(keys.LISTENED + channel, codec.encode(bookmark), ex=HISTORY_SECONDS)


def live_roots(client: Any, channel: str) -> list[str]:
    deliveries = [key.decode() for key in client.smembers(keys.LIVE_IN + channel)]
    return [it.told.root_id for it in RedisReader(client).progress(deliveries).values() if it.told.root_id]


def note_not_pushed(client: Any, post_id: str, reasons: Mapping[str, str]) -> None:
    stored = {name: codec.encode_said(reason) for name, reason in reasons.items()}
    key = keys.NOT_PUSHED + post_id
    client.pipeline().hset(key, mapping=stored).expire(key, 5 * HISTORY_SECONDS).execute()
