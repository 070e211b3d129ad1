"""What every worker shares: stopping on a signal, riding out Redis, saying it is alive, draining the spool."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import redis
import structlog

from notif_router.model.finding import Finding
from notif_router.store import connection
from notif_router.store.health import presence
from notif_router.store.migration.run import migrate
from notif_workers.runtime.spool_drainer import SpoolDrainer

log = structlog.get_logger()

SUPERVISOR_VARIABLE = "NOTIF_ROUTER_SUPERVISOR_PID"
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_EXIT_WITHIN = 3.0
_LONGEST_POST = 25.0


class Stop:
    """Set by SIGTERM or SIGINT. A plain flag, since a handler that takes a lock can deadlock."""

    def __init__(self, *, follows_supervisor: bool = False) -> None:
        self._requested = False
        self._supervisor = int(os.environ.get(SUPERVISOR_VARIABLE, 0)) if follows_supervisor else 0
        for number in STOP_SIGNALS:
            # Under nohup, a closed terminal is no reason to stop.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self.request)

    @property
    def requested(self) -> bool:
        """A child must not outlive its supervisor either."""
        return self._requested or (bool(self._supervisor) and os.getppid() != self._supervisor)

    def request(self, *_: object) -> None:
        self._requested = True

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.requested and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 0.2))


class Busy:
    """Entered while a post or a write is in hand, by any number of threads."""

    def __init__(self) -> None:
        self._count = 0
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._count -= 1
            self._changed.notify_all()

    def wait_until_done(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._count, seconds)


class Lifecycle:
    def __init__(self, role: str, *, longest_task: float = _LONGEST_POST) -> None:
        """After a stop is requested, what is in hand has `longest_task` seconds to finish."""
        # These are for producers. A worker could send to itself by the first, and suppress its alerts by the second.
        os.environ.pop("ROUTER_URL", None)
        os.environ.pop("ROUTER_MODE", None)
        host = socket.gethostname()
        name = f"{role}-{host}-{os.getpid()}-{os.urandom(2).hex()}"
        self.worker = presence.Process(name, role, host, os.getpid())
        self.client = connection.connect()
        self.stop = Stop(follows_supervisor=True)
        self.busy = Busy()
        self._longest_task = longest_task
        self._redis_is_away = False
        self.is_ready = False
        self._waits_for: str | None = None
        self._has_news = threading.Event()

    def describe(self, **facts: object) -> None:
        """Change what `status` says of this worker."""
        if any(getattr(self.worker, name) != fact for name, fact in facts.items()):
            self.worker = replace(self.worker, **facts)  # type: ignore[arg-type]
            self._has_news.set()

    def report(self, subject: str, finding: Finding | None) -> bool:
        """Say what is now wrong with `subject`, if anything. Gives whether that is news."""
        before = self.worker.findings
        others = [it for it in before if it.subject != subject]
        self.describe(findings=tuple(sorted([*others, *filter(None, [finding])], key=lambda it: it.subject)))
        return self.worker.findings != before

    def run(
        self,
        work: Callable[[], None],
        on_leaving: Callable[[], object] = lambda: None,
        on_outage: Callable[[], object] = lambda: None,
    ) -> None:
        """Call `work` again and again until a stop is requested, through outages of Redis of any length."""
        for chore in (self._end_in_time, self._stay_present, self._drain_spool):
            threading.Thread(target=chore, daemon=True).start()
        while not self.stop.requested:
            try:
                if self.is_ready or self._arrive():
                    work()
            except redis.RedisError as error:
                self.is_ready = False
                on_outage()
                if not self._redis_is_away:
                    self._redis_is_away = True
                    log.warning("redis_away", cause=connection.describe(error), at=connection.redis_address())
                self.stop.sleep(0.25)
            except Exception as error:
                with contextlib.suppress(redis.RedisError):
                    presence.announce_a_crash(self.client, self.worker, type(error).__name__)
                    presence.release_leases_of(self.client, self.worker.host, self.worker.pid)
                raise
        with contextlib.suppress(redis.RedisError):
            on_leaving()
            presence.leave(self.client, self.worker.name)
        log.info("stopped")

    def _arrive(self) -> bool:
        """False while the stored data is still of an earlier format."""
        if waits_for := migrate(self.client):
            if waits_for != self._waits_for:
                log.warning("waiting_for_migration", cause=waits_for)
            self._waits_for = waits_for
            self.stop.sleep(0.25)
            return False
        log.info("redis_back" if self._redis_is_away else "started", name=self.worker.name)
        self.is_ready, self._redis_is_away = True, False
        self._has_news.set()
        return True

    def _stay_present(self) -> None:
        while not self.stop.requested:
            self._has_news.clear()
            if self.is_ready:
                with contextlib.suppress(redis.RedisError):
                    presence.announce(self.client, self.worker)
            self._has_news.wait(presence.ANNOUNCE_EVERY)

    def _drain_spool(self) -> None:
        drainer = SpoolDrainer(self.client, asks_the_table=self.worker.role in ("route", "web"))
        while not self.stop.requested:
            drainer.drain()
            time.sleep(1)

    def _end_in_time(self) -> None:
        """A hung Redis must not keep a stopping worker alive."""
        while not self.stop.requested:
            time.sleep(0.5)
        self.busy.wait_until_done(self._longest_task)
        time.sleep(_EXIT_WITHIN)
        os._exit(0)
