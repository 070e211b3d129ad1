"""Say "alert if you do not hear from me". The deadline lives in Redis, so it outlives a frozen or killed process."""

import contextlib
import hashlib
import json
import time
from typing import Literal, Self

from notif_router import settings
from notif_router.limits import FORMAT
from notif_router.producer.dispatch import dispatch_beat
from notif_router.producer.envelope import Envelope, label, seal
from notif_router.producer.receipt import Receipt, new_id
from notif_router.store.ingest.tags import tag_of
from notif_router.support.durations import parse_duration
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

# A beat cannot be spooled, so it needs redis-py, which needs this module. It cannot be imported once the main
# thread has ended, and a thread that outlives the main one may beat for days.
with contextlib.suppress(RuntimeError):
    import concurrent.futures.thread  # noqa: F401

# "start" is a beat that also ends an earlier run's incident. "arm" sets a deadline only where there is none,
# and "touch" only where there is one.
Action = Literal["start", "beat", "arm", "touch", "end"]

_LONGEST_NAME = 100
_LONGEST_STEP = 200
# A watchdog sends at most this many beats in its idle time, or one a second if that is more.
_BEATS_PER_IDLE_TIME = 50


def heartbeat(name: str, every: float | str = "1d", grace: float | str | None = None) -> Receipt:
    """Alert unless this is called again within `every` plus `grace`, by default a tenth of `every`. Never raises."""
    with swallow("sending a heartbeat") as sending:
        try:
            envelope = seal_heartbeat(name, every, grace)
        except ValueError as error:
            return Receipt(new_id(), "rejected", str(error))
        return dispatch_beat(envelope)
    return Receipt(new_id(), "rejected", type(sending.error).__name__)


def seal_heartbeat(
    name: object, every: object, grace: object = None, *, action: Action = "start", source: str | None = None
) -> Envelope:
    """Raises ValueError."""
    workflow, period = label(name, _LONGEST_NAME), parse_duration(every)
    if not workflow:
        raise ValueError(Phrase("a heartbeat needs a name"))
    if grace is None:
        slack = period / 10
    elif grace in (0, "0", "0s"):
        slack = 0
    else:
        slack = parse_duration(grace)
    message = Phrase(
        "No heartbeat for {age:duration}; one is expected every {period:duration}",
        age=period + slack,
        period=period,
    )
    alert: dict[str, object] = {"message": message, "source": source, "workflow": workflow, "kind": "missed_heartbeat"}
    if action == "start" and is_manual():
        # The job did run, but a run by hand must neither begin to watch it nor change how it is watched (rule E6).
        action = "touch"
    # A heartbeat is identified by its name alone, so that a shell can forget what a program started.
    return _seal(f"heartbeat {workflow}", "0", action, period + slack, alert)


class watchdog:
    """Inside the block, alert when `beat()` has not been called for `idle`. Sync or async."""

    def __init__(self, name: str, idle: float | str = "5m", *, source: str | None = None) -> None:
        self._name = label(name, _LONGEST_NAME)
        self._idle = parse_duration(idle)
        self._source = source or settings.default_source()
        self._run = new_id()
        self._step = ""
        self._sent_at = 0.0

    def beat(self, step: object = None) -> None:
        """`step` says where the work is, and is shown in the alert. Never raises."""
        with swallow("noting a watchdog's step"):
            named = self._step if step is None else label(step, _LONGEST_STEP)
            # A tight loop may beat far more often than a deadline needs.
            if named != self._step or time.monotonic() - self._sent_at > min(1, self._idle / _BEATS_PER_IDLE_TIME):
                self._step = named
                self._send("beat")

    def __enter__(self) -> Self:
        self._run, self._step = new_id(), ""
        self._send("start")
        return self

    def __exit__(self, *_: object) -> None:
        self._send("end")

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        self._send("end")

    def _send(self, action: Action) -> None:
        message = Phrase("No sign of life for {age:duration}", age=self._idle)
        alert: dict[str, object] = {"source": self._source, "workflow": self._name, "kind": "stalled"}
        alert["message"] = message
        if self._step:
            alert["message"] = Phrase("{message}; last step: {step}", message=message, step=self._step)
            alert["step"] = self._step
        with swallow("sending a watchdog's beat"):
            self._sent_at = time.monotonic()
            # A run by hand says nothing about a production run of the same name that has stalled.
            kind = "manual watchdog" if is_manual() else "watchdog"
            envelope = _seal(f"{kind} {self._source} {self._name}", self._run, action, self._idle, alert)
            # An old beat proves nothing, but an end that is lost would raise a false alarm.
            dispatch_beat(envelope, may_spool=action == "end")


def is_manual() -> bool:
    return settings.setting("ROUTER_MODE").strip().lower() == "manual"


def _seal(identity: str, run: str, action: Action, seconds: float, alert: dict[str, object]) -> Envelope:
    key = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()
    event = seal({"event": "workflow_error", "fingerprint": f"deadline {key}", **alert})
    record: dict[str, object] = {"v": FORMAT, "beat": key, "run": run, "action": action, "seconds": round(seconds, 3)}
    payload = json.dumps(record | {"alert": json.loads(event.payload)}).encode()
    return Envelope(event.id, payload, tag_of(record))
