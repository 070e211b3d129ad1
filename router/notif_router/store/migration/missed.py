"""In format 1 a missed heartbeat or watchdog was deleted, and lived on as its incident. It becomes a job again."""

import json
from typing import Any

from notif_router.jobs.turn import Changes, Saved
from notif_router.model.events import key_of_fingerprint
from notif_router.model.jobs.job import Job, Kind, Problem, Standing
from notif_router.store import keys
from notif_router.store.jobs.beats import job_of
from notif_router.store.lookup.records import Records
from notif_router.store.routing.reader import RedisReader

MISSED = keys.PREFIX + "missed"


def jobs_of_the_missed(client: Any) -> Changes:
    """Each gets its deadline back too, as one that is already adopted, so that its producer can still end it."""
    changes = Changes()
    for key, run in (map(bytes.decode, pair) for pair in client.hgetall(MISSED).items()):
        fingerprint = f"deadline {key}"
        (ids,) = RedisReader(client).listed([key_of_fingerprint(fingerprint)]).values()
        for incident in Records(client).incidents_by_id(list(ids)[:1]).values():
            alert = incident.cases[0].event
            kind: Kind = "stalled" if alert.fields.get("kind") == "stalled" else "missed_heartbeat"
            known = changes.jobs.get(Job(*job_of(alert), 0).key)
            job = known.job if known else Job(*job_of(alert), incident.started_at)
            job.problems[kind] = Problem(fingerprint, incident.started_at)
            changes.jobs[job.key] = Saved(job, Standing(job.name, job.source, "missed"), 0)
            deadline, beat = f"{key} {run}", "0 " + json.dumps({"alert": alert.model_dump(mode="json")})
            writes = client.pipeline().hsetnx(keys.BEATS, deadline, beat).hsetnx(keys.ADOPTED_BEATS, deadline, beat)
            for sorted_set in (keys.DEADLINES, keys.ADOPTED_DEADLINES):
                writes.zadd(sorted_set, {deadline: incident.started_at}, nx=True)
            writes.execute()
    return changes
