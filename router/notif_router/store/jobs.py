"""The RQ queue. A job only wakes a deliver worker for a channel: losing one loses nothing."""

from collections.abc import Sequence

import redis
from rq import Queue
from rq.serializers import JSONSerializer

from notif_router.store.turns import Wake

QUEUE_NAME = "notif-deliver"
JOB_FUNCTION = "notif_router.flush"

_JOB_LIFE = 60
_LONGEST_QUEUE = 200


class Wakes:
    def __init__(self, client: redis.Redis) -> None:
        self._queue = Queue(QUEUE_NAME, connection=client, serializer=JSONSerializer)

    def send(self, wakes: Sequence[Wake], *, ahead: bool = True) -> None:
        """A healthy channel goes ahead of failing ones, so it waits for one hung request at most."""
        if not wakes:
            return
        with self._queue.connection.pipeline() as pipeline:
            for channel, failing in wakes:
                job = self._queue.create_job(
                    JOB_FUNCTION,
                    args=(channel,),
                    timeout=-1,
                    result_ttl=0,
                    ttl=_JOB_LIFE,
                    failure_ttl=_JOB_LIFE,
                    description=f"flush {channel}",
                )
                self._queue.enqueue_job(job, pipeline=pipeline, at_front=ahead and not failing)
            # With no deliver worker running, repeated wake-ups would pile up without end.
            pipeline.ltrim(self._queue.key, 0, _LONGEST_QUEUE)
            pipeline.execute()
