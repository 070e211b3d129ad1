"""The RQ queue. A job only wakes a deliver worker for a channel: losing one loses nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import redis
from rq import Queue
from rq.serializers import JSONSerializer

from notif_router.store.scripts import run

QUEUE_NAME = "notif-deliver"
# Workers of every release know a wake-up by this name. No such function exists.
JOB_FUNCTION = "notif_router.flush"

_JOB_LIFE = 60
_LONGEST_QUEUE = 200


class Wake(NamedTuple):
    channel: str
    is_failing: bool


def wakes_of(reply: Any) -> list[Wake]:
    """From what shared_lua/wakes.lua gives."""
    return [Wake(channel.decode(), bool(is_failing)) for channel, is_failing in reply]


class Wakes:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._queue = Queue(QUEUE_NAME, connection=client, serializer=JSONSerializer)

    def send_overdue(self) -> None:
        self.send(wakes_of(run(self._client, "outbox/claim_wakes")))

    def send(self, wakes: Sequence[Wake], *, ahead: bool = True) -> None:
        """A healthy channel goes ahead of failing ones, so it waits for one hung request at most."""
        if not wakes:
            return
        jobs = [
            Queue.prepare_data(
                JOB_FUNCTION,
                args=(channel,),
                timeout=-1,
                result_ttl=0,
                ttl=_JOB_LIFE,
                failure_ttl=_JOB_LIFE,
                description=f"serve {channel}",
                at_front=ahead and not is_failing,
            )
            for channel, is_failing in wakes
        ]
        with self._client.pipeline() as pipeline:
            # In RQ 2.0, `enqueue_job` fails the second time that it is given the same pipeline.
            self._queue.enqueue_many(jobs, pipeline=pipeline)
            # With no deliver worker running, repeated wake-ups would pile up without end.
            pipeline.ltrim(self._queue.key, 0, _LONGEST_QUEUE)
            pipeline.execute()
