"""A stored record that cannot be read goes to the dead list, so that it stops nothing else."""

import contextlib
from typing import Literal

import redis

from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.routing.matching import Matcher
from notif_router.store import codec, keys
from notif_router.store.scripts import checksum, run
from notif_router.support.phrases import Phrase

Kind = Literal["incident", "thread", "hold", "job", "delivery", "progress", "channel"]

_PREFIX = "unreadable:"


def set_aside(client: redis.Redis, kind: Kind, name: str, stored: bytes, *, channel: str = "") -> None:
    """For the worker that owns the record. A delivery needs its `channel`."""
    hash_key, field, *sorted_sets = {
        "incident": (keys.INCIDENTS, name, keys.LIVE, keys.RESOLVED),
        "thread": (keys.THREADS, name, keys.LIVE_GROUPS, keys.ENDED_THREADS),
        "hold": (keys.HOLDS, name, keys.TIMERS),
        "job": (keys.JOBS, name),
        "delivery": (keys.DELIVERIES, name, keys.OUTBOX + channel),
        "progress": (keys.PROGRESS, name),
        "channel": (keys.CHANNEL + name, "state"),
    }[kind]
    dead_id = name if kind == "delivery" else dead_id_of(kind, name)
    reason = codec.encode_said(Phrase("the stored {kind} cannot be read", kind=kind))
    if run(client, "outbox/set_aside", hash_key, field, checksum(stored), dead_id, reason, *sorted_sets):
        # Every command loads this module, and few have use for a log.
        import structlog

        structlog.get_logger().error("record_unreadable", kind=kind, id=name)
    if kind == "thread":
        # Its incidents are not known any more. Each that is live finds out for itself, and is posted anew.
        client.zunionstore(keys.TIMERS, {keys.TIMERS: 1, keys.LIVE: 0}, aggregate="MIN")


def show_to_route_worker(client: redis.Redis, name: str) -> None:
    """For a reader, which must move nothing.

    The timer of this incident, thread or hold fires at once, and the route worker sets the record aside.
    """
    # A full Redis refuses this, and the reader must still answer.
    with contextlib.suppress(redis.ResponseError):
        client.zadd(keys.TIMERS, {name: 0})


def dead_id_of(kind: str, name: str) -> str:
    return f"{_PREFIX}{kind}:{name.replace(' ', '-')}"


def is_record(dead_id: str) -> bool:
    return dead_id.startswith(_PREFIX)


def name_in(dead_id: str) -> str:
    return dead_id.split(":", 2)[-1]


def read_hold(stored: bytes) -> Hold:
    """Raises ValueError, also for a silence whose match is damaged."""
    hold = codec.decode(Hold, stored)
    if hold.silence:
        Matcher(hold.silence.match)
    return hold


def restore(client: redis.Redis, dead_id: str, stored: bytes) -> bool:
    """Only an incident or a hold goes back, once it can be read and unless another has taken its place."""
    _, kind, name = dead_id.split(":", 2)
    try:
        if kind == "hold":
            read_hold(stored)
        else:
            codec.decode(Incident, stored)
    except ValueError:
        return False
    return bool(run(client, "outbox/restore_record", dead_id, keys.HOLDS if kind == "hold" else keys.INCIDENTS, name))
