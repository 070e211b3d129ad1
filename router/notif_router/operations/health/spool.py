"""Drain this disk's spool now."""

import time

from notif_router.model.flows import FLOWS, AnyInlet, NotStoredError
from notif_router.operations import Report
from notif_router.producer.sender import inlet_for
from notif_router.producer.spool import Spool


def flush_spool() -> Report:
    """Every flow is counted together."""
    flushed = [_flush(Spool(flow), inlet_for(flow)) for flow in FLOWS]
    totals = {name: sum(it[name] for it in flushed) for name in ("sent", "torn", "left")}
    return totals | {"reason": next((it["reason"] for it in flushed if it["reason"]), None)}


def _flush(spool: Spool, inlet: AnyInlet) -> Report:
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
        reason = f"another process holds them, or {spool.folder} cannot be written"
    return {"sent": max(0, before - left), "torn": torn, "left": left, "reason": reason}
