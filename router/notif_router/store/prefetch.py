"""Read all that one turn may need, so that deciding needs no Redis."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import redis

from notif_router.incidents.batch import Prefetched, Situation
from notif_router.incidents.recovery import Caller, RecentCalls, caller_of
from notif_router.model.events import Event
from notif_router.model.incident import Incident, Proportion
from notif_router.store import codec, keys, unreadable
from notif_router.store.scripts import by_name, run
from notif_router.store.tags import caller_key


def prefetch(
    client: redis.Redis,
    events: Sequence[Event],
    incident_ids: Collection[str],
    shares: Collection[str],
    situation: Situation,
) -> Prefetched:
    seen, stored_incidents = run(client, "load_turn", " ".join(event.id for event in events), " ".join(incident_ids))
    incidents: dict[str, Incident | None] = dict.fromkeys(incident_ids)
    for incident_id, stored in by_name(stored_incidents).items():
        try:
            incidents[incident_id] = codec.decode(Incident, stored)
        except ValueError:
            unreadable.set_aside(client, "incident", incident_id, stored)

    due = filter(None, map(incidents.get, situation.timers))
    calls = _recent_calls(client, [*events, *(incident.event for incident in due)])
    return Prefetched(
        incidents, frozenset(event_id.decode() for event_id in seen), calls, _reserve(client, list(shares))
    )


def _reserve(client: redis.Redis, shares: list[str]) -> dict[str, int]:
    if not shares:
        return {}
    counts: Any = client.hmget(keys.RESERVE, shares)
    return {share: int(count or 0) for share, count in zip(shares, counts, strict=True)}


def _recent_calls(client: redis.Redis, events: Iterable[Event]) -> dict[Caller, RecentCalls]:
    """For the sources and models of these events that telemetry has heard from."""
    callers = list(set(filter(None, map(caller_of, events))))
    if not callers:
        return {}
    replies = run(client, "read_calls", *(caller_key(*caller) for caller in callers))
    calls = {}
    for caller, (failed, total, successes) in zip(callers, replies, strict=True):
        if total or successes:
            proportion = Proportion(failed, total) if failed else None
            calls[caller] = RecentCalls(proportion, [float(at) for at in successes])
    return calls
