"""Say "alert if you do not hear from me". The router keeps the deadline, so it outlives a frozen or killed process."""

import contextlib
import time
from typing import Self

from notif_router import settings
from notif_router.producer.dispatch import dispatch_runs
from notif_router.producer.envelope import label
from notif_router.producer.handlers import is_failure
from notif_router.producer.receipt import Receipt, new_id
from notif_router.producer.runs import context
from notif_router.producer.runs.reports import is_manual, seal_heartbeat
from notif_router.producer.runs.run import Run
from notif_router.support.durations import parse_duration
from notif_router.support.swallow import swallow

# redis-py needs this module, which cannot be imported once the main thread has ended. A thread that outlives the
# main one may beat for days, and must not fall back on the spool.
with contextlib.suppress(RuntimeError):
    import concurrent.futures.thread  # noqa: F401

_LONGEST_STEP = 200
# A watchdog sends at most this many beats in its idle time, or one a second if that is more.
_BEATS_PER_IDLE_TIME = 50


def heartbeat(
    name: str,
    every: float | str | None = None,
    grace: float | str | None = None,
    *,
    cron: str | None = None,
    items: int | None = None,
) -> Receipt:
    """Report a run that has succeeded, and alert unless the next comes in time. Never raises.

    It is due within `every`, by default a day, or at the next time of `cron`, and may be `grace` late.
    `items` is how many things the run has handled.
    """
    with swallow("sending a heartbeat") as sending:
        given = {"every": every, "grace": grace, "cron": cron, "items": items}
        try:
            report = seal_heartbeat(name, given, settings.default_source(), settings.setting("ROUTER_SOURCE"))
        except ValueError as error:
            return Receipt(new_id(), "rejected", str(error))
        return dispatch_runs([report])[0]
    return Receipt(new_id(), "rejected", type(sending.error).__name__)


class watchdog:
    """Inside the block, alert when `beat()` has not been called for `idle`. Sync or async."""

    def __init__(self, name: str, idle: float | str = "5m", *, source: str | None = None) -> None:
        self._idle = parse_duration(idle)
        self._name, self._source = name or "watchdog", source
        self._run = self._new_run()
        self._step = ""
        self._sent_at = 0.0

    def beat(self, step: object = None) -> None:
        """`step` says where the work is, and is shown in the alert. Never raises."""
        with swallow("noting a watchdog's step"):
            named = self._step if step is None else label(step, _LONGEST_STEP)
            # A tight loop may beat far more often than a deadline needs.
            if named != self._step or time.monotonic() - self._sent_at > min(1, self._idle / _BEATS_PER_IDLE_TIME):
                self._step = named
                self._send("progress", self._idle)

    def __enter__(self) -> Self:
        self._run, self._step = self._new_run(), ""
        self._send("start", self._idle)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            self._send("ok", 0)
        else:
            # A watchdog tells of no error. That is for a handler to do.
            self._send("failed" if is_failure(error) else "stopped", 0)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def _new_run(self) -> Run:
        run = Run(self._name, self._source, "production", {"trigger": "demand"})
        run.join_the_run_around(of_any_source=not self._source)
        return run

    def _send(self, says: str, idle: float) -> None:
        # A run by hand says nothing about a production run of the same name that has stalled.
        if is_manual() or context.current_mode() == "manual":
            return
        with swallow("sending a watchdog's beat"):
            self._sent_at = time.monotonic()
            dispatch_runs([self._run.report("progress" if self._run.is_a_part else says, idle=idle, step=self._step)])
