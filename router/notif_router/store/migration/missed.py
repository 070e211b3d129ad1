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


def jobs_of_the_missed(client: Any) -> tuple[Changes, list[tuple[str, str, str]]]:
    """Also gives the fields of MISSED as jobs/adopt_beats.lua needs them."""
    changes, fields = Changes(), []
    for key in map(bytes.decode, client.hkeys(keys.MISSED)):
        fingerprint = f"deadline {key}"
        (ids,) = RedisReader(client).listed([key_of_fingerprint(fingerprint)]).values()
        for incident in Records(client).incidents_by_id(list(ids)[:1]).values():
            alert = incident.cases[0].event
            kind: Kind = "stalled" if alert.fields.get("kind") == "stalled" else "missed_heartbeat"
            known = changes.jobs.get(Job(*job_of(alert), 0).key)
            job = known.job if known else Job(*job_of(alert), incident.started_at)
            job.problems[kind] = Problem(fingerprint, incident.started_at)
            changes.jobs[job.key] = Saved(job, Standing(job.name, job.source, "missed"), 0)
            fields.append((keys.MISSED, key, "0 " + json.dumps({"alert": alert.model_dump(mode="json")})))
    return changes, fields
