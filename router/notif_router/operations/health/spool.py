"""Drain this disk's spool now."""

import time
from typing import TypedDict

from notif_router.model.flows import FLOWS, AnyInlet, NotStoredError
from notif_router.producer.sender import inlet_for
from notif_router.producer.spool import Spool
from notif_router.support.phrases import Phrase


class Flushed(TypedDict):
    sent: int
    torn: int
    left: int
    reason: str | None


def flush_spool() -> Flushed:
    """Every flow is counted together."""
    flushed = [_flush(Spool(flow), inlet_for(flow)) for flow in FLOWS]
    sent, torn, left = (sum(it[name] for it in flushed) for name in ("sent", "torn", "left"))
    return {
        "sent": sent,
        "torn": torn,
        "left": left,
        "reason": next(filter(None, (it["reason"] for it in flushed)), None),
    }


def _flush(spool: Spool, inlet: AnyInlet) -> Flushed:
    before, torn, reason = spool.count(), 0, None
    try:
        spool.send_urgent(inlet)
        # A worker or a producer may be in the middle of a file.
        for _ in range(20):
            torn += spool.drain(inlet).torn
            if not spool.files():
                break
            time.sleep(0.1)
    except NotStoredError as error:
        reason = str(error)
    left = spool.count()
    if left and not reason:
        reason = Phrase("another process holds them, or {folder} cannot be written", folder=spool.folder)
    return {"sent": max(0, before - left), "torn": torn, "left": left, "reason": reason}
