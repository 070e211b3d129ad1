"""A call's row and its alert. A failure of either never hides the call's result (rule E4)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from notif_router.llm.dialects.request import prompt_of
from notif_router.llm.judge import Verdict
from notif_router.llm.privacy import without_prompt
from notif_router.llm.result import CallResult
from notif_router.producer import api, call_record
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.support.swallow import swallow


def result_of(
    verdict: Verdict, request: Mapping[str, Any], api_key: str, seconds: float, attempts: int = 1
) -> CallResult:
    """For a call that we only watched. Its error is freed of the prompt and the key."""
    error, model = verdict.error, str(request.get("model") or verdict.model or "unknown")
    if error:
        prompt = prompt_of(request) if verdict.may_quote else None
        error = replace(error, message=without_prompt(error.message, prompt, api_key, model))
    usage, latency_ms = AttributeDict(verdict.usage), round(seconds * 1000)
    return CallResult(not error, None, usage, error, [], not error, model, latency_ms, attempts)


def record(result: CallResult, source: str | None, **more: object) -> None:
    """`more` is what `seal_call` takes beyond a result: `billed`, `host`, `stopped`, or a fuller `usage`."""
    with swallow("recording a call"):
        accepted = result.accepted if result.success else None
        call_record.record_call(vars(result) | {"source": source, "accepted": accepted} | more)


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
