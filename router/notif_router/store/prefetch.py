"""Read all that one turn may need, so that deciding needs no Redis."""

from collections.abc import Collection, Sequence
from typing import Any

import redis

from notif_router.incidents.recovery import Caller, RecentCalls
from notif_router.model.incident import Incident, Proportion
from notif_router.model.roster import Sighting
from notif_router.store import codec, keys, unreadable
from notif_router.store.scripts import by_name, run
from notif_router.store.tags import caller_key


class RedisReader:
    """The `Reader` of `incidents.reading`."""

    def __init__(self, client: redis.Redis) -> None:
        self._client = client

    def seen_and_incidents(
        self, event_ids: Sequence[str], incident_ids: Collection[str]
    ) -> tuple[frozenset[str], dict[str, Incident | None]]:
        seen, stored_incidents = run(self._client, "load_turn", " ".join(event_ids), " ".join(incident_ids))
        incidents: dict[str, Incident | None] = dict.fromkeys(incident_ids)
        for incident_id, stored in by_name(stored_incidents).items():
            try:
                incidents[incident_id] = codec.decode(Incident, stored)
            except ValueError:
                unreadable.set_aside(self._client, "incident", incident_id, stored)
        return frozenset(event_id.decode() for event_id in seen), incidents

    def sightings(self, sign_keys: Collection[str]) -> dict[str, Sequence[Sighting]]:
        """One that cannot be read counts as empty, and is then replaced."""
        stored: Any = self._client.hmget(keys.SIGNS, list(sign_keys)) if sign_keys else []
        return {key: codec.decode_sightings(value) for key, value in zip(sign_keys, stored, strict=True)}

    def recent_calls(self, callers: Collection[Caller]) -> dict[Caller, RecentCalls]:
        replies = run(self._client, "read_calls", *(caller_key(*caller) for caller in callers))
        calls = {}
        for caller, (failed, total, successes) in zip(callers, replies, strict=True):
            if total or successes:
                proportion = Proportion(failed, total) if failed else None
                calls[caller] = RecentCalls(proportion, [float(at) for at in successes])
        return calls

    def reserve(self, shares: Collection[str]) -> dict[str, int]:
        counts: Any = self._client.hmget(keys.RESERVE, list(shares))
        return {share: int(count or 0) for share, count in zip(shares, counts, strict=True)}
