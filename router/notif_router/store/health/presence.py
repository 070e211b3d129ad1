"""Which workers are alive. Each says so again and again."""

from dataclasses import dataclass
from typing import Any

import redis

from notif_router.store import codec, connection, keys
from notif_router.store.scripts import run

ANNOUNCE_EVERY = 2
_GONE_AFTER = 5


@dataclass(frozen=True)
class Worker:
    name: str
    role: str
    host: str
    pid: int
    seen_at: float = 0
    # A route worker: whether it holds the lease, and why its host's routing file is not in force.
    active: bool = True
    config_error: str | None = None
    # A deliver worker that has no Mattermost setting.
    draws_in_terminal: bool = False
    # A record worker that cannot write: the cause and the mend.
    database_error: tuple[str, str] | None = None
    incidents_error: tuple[str, str] | None = None


def announce(client: redis.Redis, worker: Worker) -> None:
    client.hset(keys.WORKERS, worker.name, codec.encode(worker))


def leave(client: redis.Redis, name: str) -> None:
    client.hdel(keys.WORKERS, name)


def release_leases_of(client: redis.Redis, host: str, pid: int) -> None:
    """Only for a process that is known to have ended."""
    run(client, "health/release_leases", f"-{host}-{pid}-")


def alive(client: redis.Redis) -> list[Worker]:
    """Also forgets those that died without leaving."""
    now = connection.now(client)
    stored: Any = client.hvals(keys.WORKERS)
    workers = list(filter(None, (codec.decode_or_none(Worker, worker) for worker in stored)))
    gone = [worker.name for worker in workers if abs(now - worker.seen_at) > _GONE_AFTER]
    if gone:
        client.hdel(keys.WORKERS, *gone)
    return sorted((worker for worker in workers if worker.name not in gone), key=lambda worker: worker.name)
