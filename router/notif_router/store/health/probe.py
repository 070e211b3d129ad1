"""Prove that Redis allows all that an alert needs on its way. Nothing is left behind."""

import os
from typing import Any

from rq import Queue

from notif_router.store import keys
from notif_router.store.scripts import run, script


def probe_scripts(client: Any) -> None:
    """Raises redis.RedisError."""
    # Only a Redis that has not cached a script is sent its source, so both ways are tried.
    client.eval(script("health/probe").source, 0)
    run(client, "health/probe")
    client.xread({keys.PROBE: 0}, count=1)


def probe_queue(client: Any) -> None:
    """No worker listens to this queue. Raises redis.RedisError."""
    queue = Queue(f"notif-probe-{os.urandom(4).hex()}", connection=client)
    try:
        job = queue.enqueue("probe", ttl=60)
        # RQ takes a job with one of these two, by its version and by the number of its queues.
        client.blmove(queue.key, queue.key, timeout=1)
        client.blpop([queue.key], timeout=1)
        job.delete()
    finally:
        queue.delete(delete_jobs=True)
