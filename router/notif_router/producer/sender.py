"""Send events to Redis, or to the spool while Redis is down, hung or full."""

import atexit
import sys
import threading
import time
from collections.abc import Sequence

from notif_router import settings
from notif_router.model.flows import FLOWS, AnyInlet, Flow, NotStoredError, in_chunks
from notif_router.producer.envelope import Envelope
from notif_router.producer.receipt import Receipt
from notif_router.producer.spool import Spool, SpoolError
from notif_router.support.late_threads import start_daemon
from notif_router.support.swallow import swallow

_SECONDS_BETWEEN_TRIES = 0.5
_SECONDS_AT_EXIT = 0.5


def inlet_for(flow: Flow) -> AnyInlet:
    if settings.setting("ROUTER_URL"):
        from notif_router.producer.http_inlet import HttpInlet

        return HttpInlet(flow)
    try:
        # redis-py needs this module, which cannot be imported once the main thread has ended. It is tried
        # first so that redis-py is never left half imported.
        import concurrent.futures.thread  # noqa: F401
    except RuntimeError:
        return _ClosedInlet()
    from notif_router.store.inlet import Inlet

    return Inlet(flow)


class _ClosedInlet:
    """Stands in for Redis when redis-py cannot be imported. It takes nothing, so events go to the spool."""

    worker_seen = True
    hangs = False

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        raise NotStoredError("redis-py cannot be imported after the main thread has ended")


class Senders:
    """One for each flow. Between them they wait once, and warn once."""

    def __init__(self) -> None:
        self.warned: set[str] = set()
        # Exit handlers run last first, and events matter more.
        self.of = {flow: Sender(flow, self) for flow in reversed(FLOWS)}

    def disown(self) -> None:
        for sender in self.of.values():
            sender.disown()

    @property
    def hang(self) -> bool:
        return any(sender.inlet.hangs for sender in self.of.values())


class Sender:
    def __init__(self, flow: Flow, all_flows: Senders) -> None:
        self.inlet = inlet_for(flow)
        self._flow = flow
        self._all_flows = all_flows
        self._spool = Spool(flow)
        # While this is set no caller waits for Redis: only the background thread tries it.
        self._trouble: str | None = None
        self._has_spooled = False
        self._has_sent = False
        self._disowned = False
        self._draining = threading.Lock()
        atexit.register(self._at_exit)

    def send(self, envelopes: list[Envelope], *, may_spool: bool = True) -> list[Receipt]:
        receipts: list[Receipt] = []
        for chunk in in_chunks(envelopes, lambda envelope: len(envelope.payload)):
            if self._trouble is None and not self._all_flows.hang and self._store(chunk):
                receipts += [Receipt(envelope.id, "queued") for envelope in chunk]
            else:
                receipts += [self._to_spool(envelope, may_spool) for envelope in chunk]
                self._drain_in_background()
        return receipts

    def disown(self) -> None:
        self._disowned = True
        self._spool.close()

    def _store(self, chunk: list[Envelope]) -> bool:
        try:
            self.inlet.store([(envelope.payload, envelope.tag) for envelope in chunk])
        except NotStoredError as error:
            self._trouble = str(error)
            return False
        if not self._has_sent:
            self._has_sent = True
            if not self.inlet.worker_seen:
                self._warn("unseen", "no worker has ever run on this Redis, so events wait. Run `notif-router up`.")
            if self._spool.files():
                self._drain_in_background()
        return True

    def _to_spool(self, envelope: Envelope, may_spool: bool) -> Receipt:
        trouble = self._trouble or "the router does not answer"
        if not may_spool:
            return Receipt(envelope.id, "rejected", trouble)
        try:
            self._spool.append(envelope.payload)
        except SpoolError as error:
            return Receipt(envelope.id, "rejected", f"{trouble}, and {error}")
        self._has_spooled = True
        return Receipt(envelope.id, "spooled", trouble)

    def _drain_in_background(self) -> None:
        if self._draining.acquire(blocking=False) and not start_daemon(self._drain_until_done, "spool"):
            self._draining.release()

    def _drain_until_done(self) -> None:
        try:
            while not self._drain():
                time.sleep(_SECONDS_BETWEEN_TRIES)
        finally:
            self._draining.release()
        # A caller may have spooled between the last look and the release.
        if self._trouble or self._spool.holds_own_events():
            time.sleep(_SECONDS_BETWEEN_TRIES)
            self._drain_in_background()

    def _drain(self, until: float | None = None) -> bool:
        try:
            self.inlet.store([], hurried=until is not None)
            self._spool.drain(self.inlet, until)
        except NotStoredError as error:
            self._trouble = str(error)
            return False
        self._trouble = None
        return True

    def _at_exit(self) -> None:
        if self._disowned or not (self._has_spooled or self._draining.locked()):
            return
        until = time.monotonic() + _SECONDS_AT_EXIT
        # A Redis that hangs has had its one wait. Otherwise, the background thread may hold a file.
        while not self._all_flows.hang and self._drain(until) and self._spool.files():
            if time.monotonic() > until or not self._draining.locked():
                break
            time.sleep(0.01)
        if self._spool.holds_own_events():
            self._warn(
                "spooled",
                f"{self._flow} are waiting in {self._spool.folder}, because {self._trouble or 'Redis is slow'}. "
                "They go out when `notif-router up` or `notif-router flush` runs here.",
            )

    def _warn(self, topic: str, text: str) -> None:
        # Straight to stderr, since `logging` and `warnings` belong to the host.
        if topic not in self._all_flows.warned:
            self._all_flows.warned.add(topic)
            with swallow("writing to stderr", foreign=True):
                sys.stderr.write(f"notif-router: {text}\n")
