"""Which processes are alive, and what each finds wrong. Each says so again and again."""

from dataclasses import dataclass, replace
from typing import Any

import redis

from notif_router.model.finding import Finding
from notif_router.store import codec, connection, keys
from notif_router.store.scripts import run
from notif_router.support.phrases import Phrase

ANNOUNCE_EVERY = 2
# A process that has crashed twice within this time is taken to be in a loop.
_CRASHES_WITHIN = 60


@dataclass(frozen=True)
class Process:
    name: str
    role: str
    host: str
    pid: int
    seen_at: float = 0
    gone_after: float = 5
    # False for one that only has something to say, such as the supervisor or a watch.
    is_a_worker: bool = True
    # A route worker: whether it holds the lease.
    active: bool = True
    # A deliver worker that has no Mattermost setting.
    draws_in_terminal: bool = False
    findings: tuple[Finding, ...] = ()


def announce(client: redis.Redis, process: Process) -> None:
    client.hset(keys.WORKERS, process.name, codec.encode(replace(process, seen_at=connection.now(client))))


def announce_a_crash(client: Any, process: Process, error: str) -> None:
    """For a process that something else than `up` restarts."""
    role, host = process.role, process.host
    key = f"{keys.CRASHES}{role}-{host}"
    if client.pipeline().incr(key).expire(key, _CRASHES_WITHIN).execute()[0] > 1:
        cause = Phrase("the {role} process on {host} keeps crashing ({error})", role=role, host=host, error=error)
        found = Finding(Phrase("workers"), cause, Phrase("Read its log, which has the traceback."))
        announce(client, Process(key, role, host, 0, 0, _CRASHES_WITHIN / 2, is_a_worker=False, findings=(found,)))


def leave(client: redis.Redis, name: str) -> None:
    client.hdel(keys.WORKERS, name)


def release_leases_of(client: redis.Redis, host: str, pid: int) -> None:
    """Only for a process that is known to have ended."""
    run(client, "health/release_leases", f"-{host}-{pid}-")


def alive(client: redis.Redis) -> list[Process]:
    """Also forgets those that died without leaving."""
    now = connection.now(client)
    stored: Any = client.hvals(keys.WORKERS)
    processes = list(filter(None, (codec.decode_or_none(Process, process) for process in stored)))
    gone = [process.name for process in processes if abs(now - process.seen_at) > process.gone_after]
    if gone:
        client.hdel(keys.WORKERS, *gone)
    return sorted((process for process in processes if process.name not in gone), key=lambda process: process.name)


def found_about(subject: str, processes: list[Process]) -> Finding | None:
    return next((it for process in processes for it in process.findings if it.subject == subject), None)
