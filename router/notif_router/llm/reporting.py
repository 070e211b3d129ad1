"""A call's row and its alert. A failure of either never hides the call's result (rule E4)."""

from collections.abc import Mapping

from notif_router.llm.result import CallResult
from notif_router.producer import api, call_record
from notif_router.support.swallow import swallow


def record(result: CallResult, source: str | None, billed: Mapping[str, object] | None = None) -> None:
    with swallow("recording a call"):
        accepted = result.accepted if result.success else None
        call_record.record_call(vars(result) | {"source": source, "billed": billed, "accepted": accepted})


def alert(result: CallResult, source: str | None, **fields: object) -> None:
    """After `record`, so that the alert's proportion counts this call."""
    error = result.error
    if error is None:
        return
    with swallow("alerting of a failed call"):
        known = {"kind": error.kind, "model": result.model, "status": error.status, "latency_ms": result.latency_ms}
        if result.attempts > 1:
            known["attempts"] = result.attempts
        given = {name: value for name, value in known.items() if value is not None}
        api.emit("llm_error", error.message, source=source, fields=given | fields)
