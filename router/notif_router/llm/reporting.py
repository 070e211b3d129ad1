"""A call's row and its alert. A failure of either never hides the call's result (rule E4)."""

import contextlib
from collections.abc import Mapping

from notif_router.llm.result import CallResult
from notif_router.producer import api, call_record


def record(result: CallResult, source: str | None, billed: Mapping[str, object] | None = None) -> None:
    with contextlib.suppress(Exception):
        accepted = result.accepted if result.success else None
        call_record.record_call(vars(result) | {"source": source, "billed": billed, "accepted": accepted})


def alert(result: CallResult, source: str | None, **fields: object) -> None:
    """After `record`, so that the alert's proportion counts this call."""
    with contextlib.suppress(Exception):
        if error := result.error:
            known = {"kind": error.kind, "model": result.model, "status": error.status}
            known |= {"latency_ms": result.latency_ms, "attempts": result.attempts if result.attempts > 1 else None}
            given = {name: value for name, value in known.items() if value is not None}
            api.emit("llm_error", error.message, source=source, fields=given | fields)
