"""The way of a command to the route worker."""

from typing import Any

import redis

from notif_router.model.incidents.command import Command
from notif_router.store import codec, keys


def send_command(client: redis.Redis, command: Command) -> bytes:
    """Gives its position in the stream. Commands pass the memory rule, so a storm can always be silenced."""
    position: Any = client.xadd(keys.FIRST, {"command": codec.encode(command)})
    return bytes(position)


def withdraw_command(client: redis.Redis, position: bytes) -> None:
    client.xdel(keys.FIRST, position)
