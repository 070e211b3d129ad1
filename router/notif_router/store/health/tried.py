"""The channels that have taken a post with the settings that they have now."""

from collections.abc import Mapping
from typing import Any

from notif_router.store import keys


def read(client: Any) -> dict[str, str]:
    """Each with the digest of those settings."""
    return {name.decode(): digest.decode() for name, digest in client.hgetall(keys.TRIED).items()}


def note(client: Any, channel: str, digest: str) -> None:
    client.hset(keys.TRIED, channel, digest)


def forget_changed(client: Any, digests: Mapping[str, str]) -> None:
    if changed := [name for name, digest in read(client).items() if digests.get(name) != digest]:
        client.hdel(keys.TRIED, *changed)
