"""Delete the oldest of what is finished."""

import redis

from notif_router.store.scripts import run

# Each round is short, so that producers never wait long for Redis.
_MOST_ROUNDS = 20


def forget_old(client: redis.Redis) -> None:
    for _ in range(_MOST_ROUNDS):
        has_more = run(client, "routing/forget")
        if not has_more:
            return
