"""Who has been heard from, and who is expected."""

from typing import TypedDict

import redis

from notif_router.incidents.cases.failures import key_of_fingerprint
from notif_router.model.events import Event, as_text
from notif_router.model.incidents.incident import Incident
from notif_router.operations import Time, iso
from notif_router.store import connection, keys
from notif_router.store.health import signs_of_life
from notif_router.store.lookup.records import Records
from notif_router.store.routing.reader import RedisReader

_MOST_HEARTBEATS = 200


class Heard(TypedDict):
    source: str
    last_at: Time
    sign: str


class Heartbeat(TypedDict):
    name: str
    source: str
    kind: str
    state: str
    due_at: Time
    last_at: Time | None
    incident: str | None


class Sources(TypedDict):
    sources: list[Heard]
    heartbeats: list[Heartbeat]


def sources(client: redis.Redis) -> Sources:
    """Sources from the one last heard from. Heartbeats that are missed, then the others from the soonest due."""
    watched, now = signs_of_life.watched(client, _MOST_HEARTBEATS), connection.now(client)
    signs = {
        "event": signs_of_life.last_heard(client, keys.LAST_EVENTS),
        "call": signs_of_life.last_heard(client, keys.LAST_CALLS),
        "beat": {it.alert.source: it.beat_at for it in sorted(watched, key=lambda it: it.beat_at)},
    }
    # A producer's clock may be ahead of ours.
    heard = sorted((min(at, now), source, sign) for sign, times in signs.items() for source, at in times.items())
    latest = {source: Heard(source=source, last_at=iso(at), sign=sign) for at, source, sign in heard}
    heartbeats = [
        _heartbeat(it.cases[0].event, "missed", it.cases[0].first_seen, None, it.id) for it in _missed(client)
    ]
    heartbeats += [
        _heartbeat(it.alert, "late" if it.due_at < now else "on time", it.due_at, it.beat_at) for it in watched
    ]
    return {
        "sources": sorted(latest.values(), key=lambda it: it["last_at"], reverse=True),
        "heartbeats": heartbeats,
    }


def _missed(client: redis.Redis) -> list[Incident]:
    """A deadline that has passed is deleted, and lives on as its incident."""
    missed = signs_of_life.missed_keys(client, _MOST_HEARTBEATS)
    listed = RedisReader(client).listed([key_of_fingerprint(f"deadline {key}") for key in missed])
    return list(Records(client).incidents_by_id([next(iter(ids)) for ids in listed.values() if ids]).values())


def _heartbeat(
    alert: Event, state: str, due_at: float, last_at: float | None, incident: str | None = None
) -> Heartbeat:
    kind = "watchdog" if alert.fields.get("kind") == "stalled" else "heartbeat"
    name, due, last = as_text(alert.fields.get("workflow")), iso(due_at), iso(last_at)
    return Heartbeat(
        name=name, source=alert.source, kind=kind, state=state, due_at=due, last_at=last, incident=incident
    )
