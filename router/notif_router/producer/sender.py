"""Send events to Redis, or to the spool while Redis is down, hung or full."""

import atexit
import sys
import threading
import time
from collections.abc import Sequence

from notif_router import settings
from notif_router.model.flows import FLOWS, AnyInlet, Flow, NoRoomError, NotStoredError, in_chunks
from notif_router.producer.envelope import Envelope
from notif_router.producer.receipt import Receipt
from notif_router.producer.spool import Spool, SpoolError
from notif_router.store.ingest.tags import is_urgent
from notif_router.support.late_threads import start_daemon
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

_SECONDS_BETWEEN_TRIES = 0.5
_SECONDS_AT_EXIT = 0.5
_MOST_WAITING_TAGS = 10_000
_SECONDS_BETWEEN_TRIES_AT_EXIT = 0.01


def inlet_for(flow: Flow) -> AnyInlet:
    if settings.setting("ROUTER_URL"):
        from notif_router.producer.http_inlet import HttpInlet

        return HttpInlet(flow)
    try:
        # redis-py needs this module, which cannot be imported once the main thread has ended. It is tried
        # first so that redis-py is never left half imported. Older releases of redis-py do without it.
        if "redis" not in sys.modules:
            import concurrent.futures.thread  # noqa: F401
    except RuntimeError:
        return _ClosedInlet()
    from notif_router.store.ingest.inlet import Inlet

    return Inlet(flow)


class _ClosedInlet:
    """Stands in for Redis when redis-py cannot be imported. It takes nothing, so events go to the spool."""

    worker_seen = True
    hangs = False
    stops: bytes | None = b""

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        raise NotStoredError(Phrase("redis-py cannot be imported after the main thread has ended"))


class FlowSenders:
    """One sender for each flow. When one has timed out the others do not wait, and each warning is given once."""

    def __init__(self) -> None:
        self.warned: set[str] = set()
        # Exit handlers run in reverse order. Events matter most, so their handler is registered last.
        self.by_flow = {flow: FlowSender(flow, self) for flow in reversed(FLOWS)}

    def disown(self) -> None:
        for sender in self.by_flow.values():
            sender.disown()

    @property
    def any_hangs(self) -> bool:
        return any(sender.inlet.hangs for sender in self.by_flow.values())


class FlowSender:
    """Sends the records of one flow, and drains its spool in the background."""

    def __init__(self, flow: Flow, all_flows: FlowSenders) -> None:
        self.inlet = inlet_for(flow)
        self._flow = flow
        self._all_flows = all_flows
        self._spool = Spool(flow)
        # Why Redis last took nothing. While this is set, callers spool at once and only the background thread tries.
        self._outage_reason: str | None = None
        # While a spool waits although Redis answers: the tags whose events must go behind it. Others may pass it.
        self._waiting_tags: set[str] = set()
        self._redis_answers = False
        self._has_spooled = False
        self._has_sent = False
        self._disowned = False
        self._draining = threading.Lock()
        atexit.register(self._at_exit)

    def send(self, envelopes: list[Envelope]) -> list[Receipt]:
        receipts: list[Receipt] = []
        for chunk in in_chunks(envelopes, lambda envelope: len(envelope.payload)):
            if self._outage_reason is None and not self._all_flows.any_hangs and self._store(chunk):
                receipts += [Receipt(envelope.id, "queued") for envelope in chunk]
            else:
                passed = self._pass_the_spool(chunk)
                receipts += [
                    Receipt(envelope.id, "queued") if envelope.tag in passed else self._to_spool(envelope)
                    for envelope in chunk
                ]
                self._drain_in_background()
        return receipts

    def refresh(self) -> None:
        """Get the router's latest answer, unless it is known to be away."""
        if self._outage_reason is None and not self._all_flows.any_hangs and not self._store([]):
            self._drain_in_background()

    def disown(self) -> None:
        """In a forked child, leave the spool file and the work at exit to the parent."""
        self._disowned = True
        self._spool.close()

    def _pass_the_spool(self, chunk: list[Envelope]) -> set[str]:
        """A critical, or another source's event, need not wait behind a flood. Gives the tags that were stored."""
        passed: set[str] = set()
        for tag in dict.fromkeys(envelope.tag for envelope in chunk):
            may_pass = self._flow == "events" and self._redis_answers and tag not in self._waiting_tags
            if may_pass and not self._all_flows.any_hangs and self._store([it for it in chunk if it.tag == tag]):
                passed.add(tag)
        return passed

    def _store(self, chunk: list[Envelope]) -> bool:
        try:
            self.inlet.store([(envelope.payload, envelope.tag) for envelope in chunk])
        except NotStoredError as error:
            self._note_failure(error)
            return False
        if not self._has_sent:
            self._has_sent = True
            if not self.inlet.worker_seen and self._flow != "runs":
                self._warn("unseen", "no worker has ever run on this Redis, so events wait. Run `notif-router up`.")
            if self._spool.files():
                self._drain_in_background()
        return True

    def _to_spool(self, envelope: Envelope) -> Receipt:
        reason = self._outage_reason or Phrase("the router does not answer")
        payload = envelope.payload
        if self._flow == "runs":
            # Its arrival will no longer say when it happened.
            payload = payload[:-1] + b',"is_late":true}'
        try:
            self._spool.append(payload, is_urgent=is_urgent(envelope.tag))
        except SpoolError as error:
            return Receipt(envelope.id, "rejected", f"{reason}, and {error}")
        self._has_spooled = True
        if self._flow == "events" and len(self._waiting_tags) < _MOST_WAITING_TAGS:
            self._waiting_tags.add(envelope.tag)
        return Receipt(envelope.id, "spooled", reason)

    def _drain_in_background(self) -> None:
        if not self._draining.acquire(blocking=False):
            return
        if not start_daemon(self._drain_until_done, "spool"):
            self._draining.release()

    def _drain_until_done(self) -> None:
        try:
            while not self._drain():
                time.sleep(_SECONDS_BETWEEN_TRIES)
        finally:
            self._draining.release()
        # A caller may have spooled after the last drain and before the lock was released.
        if self._outage_reason or self._spool.holds_own_events():
            time.sleep(_SECONDS_BETWEEN_TRIES)
            self._drain_in_background()

    def _drain(self, until: float | None = None) -> bool:
        try:
            self.inlet.store([], hurried=until is not None)
            self._spool.send_urgent(self.inlet, until)
            self._waiting_tags = {tag for tag in self._waiting_tags.copy() if not is_urgent(tag)}
            self._redis_answers = True
            self._spool.drain(self.inlet, until)
        except NotStoredError as error:
            self._note_failure(error)
            return False
        self._outage_reason = None
        self._waiting_tags = set()
        return True

    def _note_failure(self, error: NotStoredError) -> None:
        self._outage_reason = str(error)
        self._redis_answers = isinstance(error, NoRoomError)

    def _at_exit(self) -> None:
        if self._disowned or not (self._has_spooled or self._draining.locked()):
            return
        until = time.monotonic() + _SECONDS_AT_EXIT
        # A Redis that has timed out is not waited for again. The loop is for a file that the background thread holds.
        while not self._all_flows.any_hangs and self._drain(until) and self._spool.files():
            if time.monotonic() > until or not self._draining.locked():
                break
            time.sleep(_SECONDS_BETWEEN_TRIES_AT_EXIT)
        self._spool.syncer.finish(_SECONDS_AT_EXIT)
        # A run that went well is no reason to write to stderr, which cron would mail.
        if self._spool.holds_own_events() and self._flow != "runs":
            self._warn(
                "spooled",
                f"{self._flow} are waiting in {self._spool.folder}, because {self._outage_reason or 'Redis is slow'}. "
                "They go out when `notif-router up` or `notif-router flush` runs here.",
            )

    def _warn(self, topic: str, text: str) -> None:
        # Straight to stderr, since `logging` and `warnings` belong to the host.
        if topic not in self._all_flows.warned:
            self._all_flows.warned.add(topic)
            with swallow("writing to stderr", foreign=True):
                sys.stderr.write(f"notif-router: {text}\n")
