"""What a turn reads of Redis. `incidents.turn.Store` says what each method gives."""

from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import redis

from notif_router.model.calls import Caller, RecentCalls
from notif_router.model.changes import ChangeLog
from notif_router.model.incidents.candidate import Candidate
from notif_router.model.incidents.case import Proportion
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.memory import Memory
from notif_router.model.incidents.recovery import Recoveries
from notif_router.model.incidents.thread import Thread
from notif_router.model.jobs.job import Standing
from notif_router.model.posts.progress import Progress
from notif_router.store import codec, keys
from notif_router.store.ingest.tags import caller_key
from notif_router.store.outbox import unreadable
from notif_router.store.scripts import run

T = TypeVar("T")


class RedisReader:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def routed_before(self, event_ids: Collection[str]) -> list[str]:
        return (
            [key.decode() for key in run(self._client, "routing/routed_before", " ".join(event_ids))]
            if event_ids
            else []
        )

    def incidents(self, ids: Collection[str]) -> dict[str, Incident]:
        return self._or_set_aside(Incident, "incident", self._stored(keys.INCIDENTS, ids))

    def threads(self, ids: Collection[str]) -> dict[str, Thread]:
        return self._or_set_aside(Thread, "thread", self._stored(keys.THREADS, ids))

    def candidates(self, group_keys: Collection[str]) -> dict[str, Sequence[Candidate]]:
        """One that cannot be read counts as empty, and is then replaced."""
        return {key: codec.decode_candidates(it) for key, it in self._stored(keys.CANDIDATES, group_keys).items()}

    def recent_calls(self, callers: Collection[Caller]) -> dict[Caller, RecentCalls]:
        replies = run(self._client, "routing/read_calls", *(caller_key(*caller) for caller in callers))
        calls = {}
        for caller, (failed, total, successes) in zip(callers, replies, strict=True):
            if total or successes:
                proportion = Proportion(failed, total) if failed else None
                calls[caller] = RecentCalls(proportion, [float(at) for at in successes])
        return calls

    def reserve(self, shares: Collection[str]) -> dict[str, int]:
        return {share: int(count) for share, count in self._stored(keys.RESERVE, shares).items()}

    def listed(self, recovery_keys: Collection[str]) -> dict[str, dict[str, str]]:
        pipeline = self._client.pipeline(transaction=False)
        for key in recovery_keys:
            pipeline.hgetall(keys.LISTED + key)
        return {
            key: {incident.decode(): digests.decode() for incident, digests in sorted(stored.items())}
            for key, stored in zip(recovery_keys, pipeline.execute(), strict=True)
        }

    def recoveries(self, recovery_keys: Collection[str]) -> dict[str, Recoveries]:
        return _readable(Recoveries, self._stored(keys.RECOVERIES, recovery_keys))

    def change_logs(self, log_keys: Collection[str]) -> dict[str, ChangeLog]:
        return _readable(ChangeLog, self._stored(keys.CHANGE_LOGS, log_keys))

    def memories(self, incident_ids: Collection[str]) -> dict[str, Memory]:
        return _readable(Memory, self._stored(keys.MEMORIES, incident_ids))

    def job_standings(self, job_keys: Collection[str]) -> dict[str, Standing]:
        return _readable(Standing, self._stored(keys.JOB_STANDINGS, job_keys))

    def held_threads(self, hold_id: str, most: int) -> list[str]:
        return [key.decode() for key in self._client.zrange(keys.HELD + hold_id, 0, most - 1)]

    def progress(self, delivery_ids: Collection[str]) -> dict[str, Progress]:
        return _readable(Progress, self._stored(keys.PROGRESS, delivery_ids))

    def _stored(self, key: str, fields: Collection[str]) -> dict[str, bytes]:
        values = self._client.hmget(key, list(fields)) if fields else []
        return {field: value for field, value in zip(fields, values, strict=True) if value is not None}

    def _or_set_aside(self, kind: type[T], name: unreadable.Kind, stored: dict[str, bytes]) -> dict[str, T]:
        records = _readable(kind, stored)
        for key in stored.keys() - records.keys():
            unreadable.set_aside(self._client, name, key, stored[key])
        return records


def _readable(kind: type[T], stored: dict[str, bytes]) -> dict[str, T]:
    return {key: record for key, value in stored.items() if (record := codec.decode_or_none(kind, value))}
