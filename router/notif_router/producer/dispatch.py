"""Choose where this process's events go: to a test's list, nowhere, or to the router."""

from __future__ import annotations

import os

from notif_router import settings
from notif_router.producer import wrapper
from notif_router.producer.receipt import Receipt
from notif_router.support.late_imports import late_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from notif_router.model.flows import Flow
    from notif_router.producer.envelope import Envelope
    from notif_router.producer.sender import FlowSender, FlowSenders

collectors: list[Callable[[bytes], None]] = []
_senders: dict[tuple[str, ...], FlowSenders] = {}
_inert_because: str | None = None


def make_inert(reason: str) -> None:
    """Reject every later event of this process. There is no way back."""
    global _inert_because
    _inert_because = reason


def dispatch(envelopes: list[Envelope]) -> list[Receipt]:
    if _inert_because:
        return [Receipt(envelope.id, "rejected", _inert_because) for envelope in envelopes]
    if not collectors:
        receipts = sender_of("events").send(envelopes)
        if report_file := os.environ.get(wrapper.REPORT_FILE):
            wrapper.note_failures(report_file, envelopes, receipts)
        return receipts
    for collect in list(collectors):
        for envelope in envelopes:
            collect(envelope.payload)
    return [Receipt(envelope.id, "queued") for envelope in envelopes]


def dispatch_call(envelope: Envelope) -> Receipt:
    """Under `capture()` a call is dropped: a test's calls are not telemetry."""
    if collectors:
        return Receipt(envelope.id, "queued")
    return sender_of("calls").send([envelope])[0]


def dispatch_runs(reports: list[Envelope]) -> list[Receipt]:
    if collectors:
        return [Receipt(report.id, "queued") for report in reports]
    return sender_of("runs").send(reports)


def sender_of(flow: Flow) -> FlowSender:
    return _all_flows().by_flow[flow]


def _all_flows() -> FlowSenders:
    where = settings.setting("ROUTER_REDIS_URL"), settings.setting("ROUTER_HOME"), settings.setting("ROUTER_URL")
    senders = _senders.get(where)
    if senders:
        return senders
    # Imported at first use, since redis-py costs far more to import than this package may.
    with late_imports:
        # The first connection to a host would import it later.
        import encodings.idna  # noqa: F401

        from notif_router.producer.sender import FlowSenders

        return _senders.setdefault(where, FlowSenders())


def _start_afresh_in_child() -> None:
    """A child must not share its parent's sockets or spool file, and has none of its threads."""
    for senders in _senders.values():
        senders.disown()
    _senders.clear()


os.register_at_fork(after_in_child=_start_afresh_in_child)
