"""Every override of RQ. Its worker is reduced to one job: wait for a wake-up, and hand over the channel's name."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import redis
import structlog
from rq import Queue, SimpleWorker
from rq.exceptions import DequeueTimeout
from rq.job import Job
from rq.serializers import JSONSerializer

from notif_router.store.outbox.jobs import JOB_FUNCTION, QUEUE_NAME
from notif_router.support.swallow import swallow
from notif_workers.runtime.lifecycle import Lifecycle

log = structlog.get_logger()

_FORGOTTEN_AFTER = 45
_REGISTER_EVERY = 5
_SECONDS_PER_WAIT = 1


class _InertJob(Job):
    """A job names any callback or address that it likes. RQ must call none of them when it clears out an old job."""

    success_callback = failure_callback = stopped_callback = None

    def send_webhooks(self, *_: Any, **__: Any) -> None:
        return


class RqWorker(SimpleWorker):
    """Does not fork, leaves signals and outages to `Lifecycle`, and takes no commands over pub/sub."""

    def __init__(self, life: Lifecycle, on_wake: Callable[[str], None], while_idle: Callable[[], None]) -> None:
        self._life = life
        self._on_wake = on_wake
        self._while_idle = while_idle
        self._redis_error: redis.RedisError | None = None
        super().__init__(
            QUEUE_NAME,
            name=life.worker.name,
            connection=life.client,
            serializer=JSONSerializer,
            job_class=_InertJob,
            worker_ttl=_FORGOTTEN_AFTER,
        )

    def serve(self) -> None:
        self.connection.delete(self.key)
        self.work(logging_level="CRITICAL")
        if self._redis_error:
            raise self._redis_error
        if not self._life.stop.requested:
            log.warning("rq_worker_restarted")
            self._life.stop.sleep(0.5)

    def execute_job(self, job: Job, queue: Queue) -> None:
        """The function that a job names is never called. RQ's record of the run is skipped: it would delay the post."""
        with swallow("reading a wake-up"):
            if job.func_name == JOB_FUNCTION and len(job.args) == 1 and isinstance(job.args[0], str):
                self._on_wake(job.args[0])
            else:
                log.warning("foreign_job_ignored", job=job.id)
        with self.connection.pipeline() as pipeline:
            pipeline.lrem(queue.intermediate_queue_key, 1, job.id)
            pipeline.delete(job.key)
            pipeline.execute()

    @property
    def connection_timeout(self) -> int:
        # RQ would otherwise raise the client's own timeout to outlast its long blocking reads.
        return 0

    def _install_signal_handlers(self) -> None:
        return

    def subscribe(self) -> None:
        return

    def dequeue_job_and_maintain_ttl(
        self, timeout: int | None, max_idle_time: int | None = None
    ) -> tuple[Job, Queue] | None:
        register_at = 0.0
        try:
            while not self._life.stop.requested:
                if time.monotonic() >= register_at:
                    register_at = time.monotonic() + _REGISTER_EVERY
                    self._register_as_idle()
                self._while_idle()
                with contextlib.suppress(DequeueTimeout):
                    return self.queue_class.dequeue_any(
                        self.queues,
                        _SECONDS_PER_WAIT,
                        self.connection,
                        job_class=self.job_class,
                        serializer=self.serializer,
                    )
        except redis.RedisError as error:
            self._redis_error = error
        return None

    def _register_as_idle(self) -> None:
        if not self.connection.hexists(self.key, "birth"):
            # Someone deleted RQ's keys, and `rq info` should still see this worker.
            self.connection.delete(self.key)
            self.register_birth()  # type: ignore[no-untyped-call]
        with self.connection.pipeline() as pipeline:
            self.set_state("idle", pipeline)
            self.heartbeat(_FORGOTTEN_AFTER, pipeline)
            pipeline.execute()
