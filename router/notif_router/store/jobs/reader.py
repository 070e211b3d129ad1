"""What a look at the jobs reads of Redis. `jobs.turn.Store` says what each method gives."""

from collections.abc import Collection

import redis

from notif_router.model.events import Event
from notif_router.model.jobs.job import Job
from notif_router.store import codec, keys
from notif_router.store.routing.reader import RedisReader
from notif_router.support.digests import half_of_a_job_key


class JobReader(RedisReader):
    errors: tuple[type[Exception], ...] = (redis.RedisError,)

    def jobs(self, job_keys: Collection[str]) -> dict[str, Job]:
        return self._or_set_aside(Job, "job", self._stored(keys.JOBS, job_keys))

    def jobs_named(self, names: Collection[str]) -> dict[str, list[str]]:
        pipeline = self._client.pipeline(transaction=False)
        for name in names:
            pipeline.zrangebylex(keys.JOB_KEYS, f"[{half_of_a_job_key(name)}-", f"({half_of_a_job_key(name)}.")
        return {name: [key.decode() for key in found] for name, found in zip(names, pipeline.execute(), strict=True)}

    def job_counts(self, sources: Collection[str]) -> dict[str, tuple[int, int]]:
        counts, in_all = (
            self._stored(keys.JOB_COUNTS, list(map(half_of_a_job_key, sources))),
            self._client.zcard(keys.JOB_KEYS),
        )
        return {source: (int(counts.get(half_of_a_job_key(source), 0)), in_all) for source in sources}

    def told(self, names: Collection[str]) -> dict[str, Event]:
        stored = zip(names, self._client.mget([keys.TOLD + name for name in names]), strict=True)
        return {name: event for name, payload in stored if (event := codec.decode_or_none(Event, payload))}
