"""The deliver worker: an RQ worker that does one thing, flush the outbox that a job names."""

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

from notif_router.delivery.flush import Flush
from notif_router.mattermost.senders import Senders, has_any_setting
from notif_router.mattermost.transport import Sender
from notif_router.producer.dispatch import make_inert
from notif_router.store.jobs import JOB_FUNCTION, QUEUE_NAME, Wakes
from notif_router.store.outbox import Outbox
from notif_router.store.tables import Tables
from notif_router.store.turns import Wake
from notif_router.support.environment import Environment
from notif_workers.runtime.lifecycle import Lifecycle

log = structlog.get_logger()

_FORGOTTEN_AFTER = 45
_REGISTER_EVERY = 5


class DeliverWorker:
    def __init__(self, environment: Environment, without_settings: Callable[[str], Sender] | None = None) -> None:
        make_inert("this process delivers alerts, and a failure here must never become one (rule E5)")
        self.life = Lifecycle("deliver")
        self.life.describe(draws_in_terminal=without_settings is not None)
        self._environment = environment
        self._senders = Senders(without_settings)
        self._tables = Tables(self.life.client)
        self._wakes = Wakes(self.life.client)
        self._unclosed: Outbox | None = None

    def run(self) -> None:
        # RQ's loop ends at some errors of Redis. Each new start is a new RQ worker under the same name.
        self.life.run(self._serve)

    def _serve(self) -> None:
        # Redis went away in the middle of a flush. Its channel need not wait for the lease to run out.
        if self._unclosed:
            self._unclosed.close(0)
            self._unclosed = None
        _RqWorker(self).serve()

    def flush(self, channel: str) -> None:
        with self.life.busy, contextlib.suppress(redis.RedisError):
            outbox = self._unclosed = Outbox.open(self.life.client, channel)
            if outbox is None:
                return
            table = self._tables.get(outbox.table_digest)
            if table is None:
                outbox.close(0)
            elif Flush(outbox, table, self._senders, self._environment.current(), self._stopping).run():
                self._wakes.send([Wake(channel, failing=False)], ahead=False)
            self._unclosed = None

    def while_idle(self) -> None:
        """A setting may have been added, and `status` must stop saying that there is none."""
        if self.life.worker.draws_in_terminal and has_any_setting(self._tables.in_force(), self._environment.current()):
            self.life.describe(draws_in_terminal=False)

    def _stopping(self) -> bool:
        return self.life.stop.requested


class _WakeUp(Job):
    """A job names any function, callback or address that it likes. None of them is ever imported or called."""

    success_callback = failure_callback = stopped_callback = None
    worker: DeliverWorker

    def _execute(self) -> None:
        try:
            if self.func_name == JOB_FUNCTION and len(self.args) == 1 and isinstance(self.args[0], str):
                self.worker.flush(self.args[0])
            else:
                log.warning("foreign_job_ignored", job=self.id)
        except Exception:
            log.exception("flush_failed", job=self.id)

    def send_webhooks(self, *_: Any, **__: Any) -> None:
        return


class _RqWorker(SimpleWorker):
    """Does not fork, leaves signals and outages to `Lifecycle`, and takes no commands over pub/sub."""

    log_result_lifespan = False

    def __init__(self, owner: DeliverWorker) -> None:
        self._owner = owner
        self._redis_error: redis.RedisError | None = None
        _WakeUp.worker = owner
        super().__init__(
            QUEUE_NAME,
            name=owner.life.worker.name,
            connection=owner.life.client,
            serializer=JSONSerializer,
            job_class=_WakeUp,
            worker_ttl=_FORGOTTEN_AFTER,
        )

    def serve(self) -> None:
        self.connection.delete(self.key)
        self.work(logging_level="CRITICAL")
        if self._redis_error:
            raise self._redis_error
        if not self._owner.life.stop.requested:
            log.warning("rq_worker_restarted")
            self._owner.life.stop.sleep(0.5)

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
            while not self._owner.life.stop.requested:
                if time.monotonic() >= register_at:
                    register_at = time.monotonic() + _REGISTER_EVERY
                    self._register_as_idle()
                self._owner.while_idle()
                with contextlib.suppress(DequeueTimeout):
                    return self.queue_class.dequeue_any(
                        self.queues, 1, self.connection, job_class=self.job_class, serializer=self.serializer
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
