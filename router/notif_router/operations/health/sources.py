"""Who has been heard from, and who is expected."""

from typing import TypedDict

import redis

from notif_router.model.events import key_of_fingerprint
from notif_router.model.jobs.job import TROUBLED, Standing, State
from notif_router.operations import Time, iso
from notif_router.operations.reports.jobs import standings
from notif_router.store import connection, keys
from notif_router.store.health import signs_of_life
from notif_router.store.routing.reader import RedisReader

_MOST_HEARTBEATS = 200
_STATES = {"ok": "on time", "running": "on time", "stalled": "missed"}


class Heard(TypedDict):
    source: str
    last_at: Time
    sign: str


class Heartbeat(TypedDict):
    name: str
    source: str
    kind: str
    state: str
    due_at: Time | None
    last_at: Time | None
    incident: str | None


class JobCounts(TypedDict):
    known: int
    in_trouble: int


class Sources(TypedDict):
    sources: list[Heard]
    heartbeats: list[Heartbeat]
    jobs: JobCounts


def sources(client: redis.Redis) -> Sources:
    """Sources from the one last heard from. `heartbeats` has the jobs that have a deadline, those in trouble first."""
    jobs, now = standings(client), connection.now(client)
    signs = {
        "event": signs_of_life.last_heard(client, keys.LAST_EVENTS),
        "call": signs_of_life.last_heard(client, keys.LAST_CALLS),
        "beat": {
            source: at for at, source in sorted((job.last_run_at, job.source) for _, job in jobs if job.last_run_at)
        },
    }
    # A producer's clock may be ahead of ours.
    heard = sorted((min(at, now), source, sign) for sign, times in signs.items() for source, at in times.items())
    latest = {source: Heard(source=source, last_at=iso(at), sign=sign) for at, source, sign in heard}
    watched = [(state, job) for state, job in jobs if job.deadline or state in ("missed", "stalled")]
    return {
        "sources": sorted(latest.values(), key=lambda it: it["last_at"], reverse=True),
        "heartbeats": [_heartbeat(client, state, job) for state, job in watched[:_MOST_HEARTBEATS]],
        "jobs": {"known": len(jobs), "in_trouble": sum(state in TROUBLED for state, _ in jobs)},
    }


def _heartbeat(client: redis.Redis, state: State, job: Standing) -> Heartbeat:
    listed = RedisReader(client).listed(list(map(key_of_fingerprint, job.fingerprints))) if job.fingerprints else {}
    return Heartbeat(
        name=job.name,
        source=job.source,
        kind="watchdog" if job.has_a_watchdog else "heartbeat",
        state=_STATES.get(state, state),
        due_at=iso(job.deadline),
        last_at=iso(job.last_run_at),
        incident=next((key for ids in listed.values() for key in ids), None),
    )
