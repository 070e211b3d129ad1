"""Read all that one turn may need, so that deciding needs no Redis."""

from collections.abc import Collection, Sequence
from typing import Any

import redis

from notif_router.incidents.origins import listings_that_change
from notif_router.incidents.recent_calls import Caller, RecentCalls
from notif_router.model.incident import Incident, Proportion
from notif_router.model.recovery import Recoveries
from notif_router.model.roster import Sighting
from notif_router.store import codec, keys, unreadable
from notif_router.store.records import Records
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

    def listed(self, origins: Collection[str]) -> dict[str, dict[str, str]]:
        if not self._client.exists(keys.ALL_LISTED):
            self._list_all()
        pipeline = self._client.pipeline(transaction=False)
        for origin in origins:
            pipeline.hgetall(keys.LISTED + origin)
        return {
            origin: {key.decode(): marks.decode() for key, marks in stored.items()}
            for origin, stored in zip(origins, pipeline.execute(), strict=True)
        }

    def recoveries(self, origins: Collection[str]) -> dict[str, Recoveries]:
        stored: Any = self._client.hmget(keys.RECOVERIES, list(origins))
        decoded = (codec.decode_or_none(Recoveries, value) for value in stored)
        return {origin: latest for origin, latest in zip(origins, decoded, strict=True) if latest}

    def _list_all(self) -> None:
        """The first release kept no lists, so its live incidents are added when a recovery first needs them."""
        live: Any = self._client.zrange(keys.LIVE, 0, -1)
        pipeline = self._client.pipeline(transaction=False)
        for incident in Records(self._client).incidents_by_id([key.decode() for key in live]).values():
            for origin, key, marks in listings_that_change(None, incident):
                pipeline.hset(keys.LISTED + origin, key, marks)
        pipeline.set(keys.ALL_LISTED, 1)
        pipeline.execute()
