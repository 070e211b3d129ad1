"""The deliver worker: it serves the outbox of each channel that it is woken for."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures

import redis
import structlog

from notif_router.delivery.channel import OpenChannel
from notif_router.delivery.serve import serve
from notif_router.model.posts.transport import Transport
from notif_router.producer.dispatch import make_inert
from notif_router.store.health import tried
from notif_router.store.outbox.channel import RedisOutbox
from notif_router.store.outbox.jobs import Wake, Wakes
from notif_router.store.routing.tables import Tables
from notif_router.store.scripts import LeaseLostError
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow
from notif_router.transports.choosing import Transports, digest_of_settings, has_any_setting
from notif_workers.listening import Listening
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.rq_worker import RqWorker

log = structlog.get_logger()

_MOST_THREADS = 64
# A first post goes out sooner while this thread leaves the interpreter to it.
_HEAD_START = 0.01


class DeliverWorker:
    def __init__(self, environment: Environment, stand_in: Callable[[str], Transport] | None = None) -> None:
        make_inert(Phrase("this process delivers alerts, and a failure here must never become one (rule E5)"))
        self._life = Lifecycle("deliver")
        self._life.describe(draws_in_terminal=stand_in is not None)
        self._environment = environment
        self._transports = Transports(stand_in)
        self._tables = Tables(self._life.client)
        self._wakes = Wakes(self._life.client)
        # Those whose lease could not be given back, since Redis went away while they were served.
        self._unclosed: list[RedisOutbox] = []
        self._threads = futures.ThreadPoolExecutor(_MOST_THREADS)
        self._free_threads = threading.Semaphore(_MOST_THREADS)
        self._look_at_settings_at = 0.0
        self._listening = Listening(self._life, environment)

    def run(self) -> None:
        _keep_to_one_core()
        self._listening.start()
        # RQ's loop ends at some errors of Redis. Each new start is a new RQ worker under the same name.
        self._life.run(self._wait_for_wakes, on_leaving=self._threads.shutdown)

    def _on_wake(self, name: str) -> None:
        """Each channel has a thread while it is served, so a slow receiver holds up no other."""
        self._free_threads.acquire()
        served = self._threads.submit(self.serve_channel, name)
        served.add_done_callback(lambda _: self._free_threads.release())
        futures.wait([served], _HEAD_START)

    def serve_channel(self, name: str) -> None:
        outbox = None
        with self._life.busy, swallow("serving a channel"):
            try:
                outbox = RedisOutbox.open(self._life.client, name, self._life.worker.name)
                if outbox:
                    self._serve(outbox)
            except LeaseLostError:
                log.warning("lease_lost", channel=name)
            except redis.RedisError:
                if outbox:
                    self._unclosed.append(outbox)

    def _close_unclosed(self) -> None:
        """Their channels need not wait for the lease to run out."""
        while self._unclosed:
            self._unclosed[0].close(0)
            del self._unclosed[0]

    def _serve(self, outbox: RedisOutbox) -> None:
        table = self._tables.usable(outbox.table_digest)
        if table is None:
            outbox.close(0)
            return
        variables = self._environment.current()
        transport = self._transports.for_channel(outbox.channel, table, variables)
        stop, after_calling = self._life.stop, self._listening.after_calling
        wait = serve(OpenChannel.of(outbox, transport, table, variables, lambda: stop.requested, after_calling))
        if outbox.has_posted and not transport.is_stand_in:
            tried.note(self._life.client, outbox.channel, digest_of_settings(outbox.channel, table, variables))
        if outbox.close(wait.until, is_failing=wait.is_failing):
            self._wakes.send([Wake(outbox.channel, is_failing=False)], ahead=False)

    def _wait_for_wakes(self) -> None:
        RqWorker(self._life, self._on_wake, self._while_idle).serve()

    def _while_idle(self) -> None:
        self._close_unclosed()
        if time.monotonic() >= self._look_at_settings_at:
            self._look_at_settings_at = time.monotonic() + 1
            self._follow_settings()

    def _follow_settings(self) -> None:
        """`status` must stop saying what has ceased to be true."""
        table, variables = self._tables.in_force(), self._environment.current()
        if self._life.worker.draws_in_terminal and has_any_setting(table, variables):
            self._life.describe(draws_in_terminal=False)
        if table:
            digests = {name: digest_of_settings(name, table, variables) for name in table.outbox_names}
            tried.forget_changed(self._life.client, digests)


def _keep_to_one_core() -> None:
    """Python runs one thread at a time, and handing that turn from core to core halves the posts of a second."""
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, [cores[os.getpid() % len(cores)]])
