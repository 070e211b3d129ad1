"""A call's row and its alert. A failure of either never hides the call's result (rule E4)."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from notif_router import settings
from notif_router.llm import loops
from notif_router.llm.dialects.request import prompt_of
from notif_router.llm.estimate import tokens_of_a_request
from notif_router.llm.judge import Verdict
from notif_router.llm.privacy import without_prompt
from notif_router.llm.result import CallError, CallResult, ToldError
from notif_router.llm.stalls import Progress
from notif_router.producer import api, call_record
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.producer.envelope import label
from notif_router.support.swallow import swallow
from notif_router.support.tokens import SOURCE_KEY

# `agent_call` tells the gateway how long it will wait in all. It is not passed on.
DEADLINE_HEADER = "x-notif-router-deadline"
_GATEWAY_URL = re.compile(rf"https?://[^/]+(?:/[^/]+){{2,}}?/{SOURCE_KEY}(?:/|$)")
_LONGEST_SOURCE = 100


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


def row_of(verdict: Verdict, request: Mapping[str, Any], host: str) -> dict[str, Any]:
    """What `record` takes of a reply."""
    row: dict[str, Any] = {"usage": verdict.usage, "host": host} | verdict.served
    if verdict.estimated_output is not None:
        with swallow("estimating a prompt", foreign=True):
            counts = {"prompt_tokens": tokens_of_a_request(request), "completion_tokens": verdict.estimated_output}
            row |= {"usage": verdict.usage | counts | {"total_tokens": None}, "is_estimated": True}
    return row


def record(result: CallResult, source: str | None, **more: object) -> None:
    """`more` is what `seal_call` takes beyond a result."""
    with swallow("recording a call"):
        accepted = result.accepted if result.success else None
        call_record.record_call(vars(result) | {"source": source, "accepted": accepted} | more)


def alert(result: CallResult, source: str | None, **fields: object) -> None:
    """After `record`, so that the alert's proportion counts this call."""
    if result.error and not isinstance(result.error, ToldError):
        with swallow("alerting of a failed call"):
            api.emit(**alert_of(result, source, fields))


def alert_of(result: CallResult, source: str | None, fields: Mapping[str, object]) -> dict[str, Any]:
    """The arguments of `emit` for a call that has failed."""
    error = result.error or CallError("internal", "")
    known = {"kind": error.kind, "model": result.model, "status": error.status, "latency_ms": result.latency_ms}
    if result.attempts > 1:
        known["attempts"] = result.attempts
    given = {name: value for name, value in known.items() if value is not None}
    return {"event": "llm_error", "message": error.message, "source": source, "fields": {**given, **fields}}


def alert_if_stalled(progress: Progress, model: object, source: str | None) -> None:
    if error := progress.stall():
        alert(CallResult(False, None, None, error, model=str(model or "unknown")), source)


def alert_if_looping(request: Mapping[str, Any], model: str, source: str | None, row: Mapping[str, Any]) -> None:
    # The request holds the caller's own objects.
    with swallow("looking for a tool loop", foreign=True):
        name = source_of(source)
        if (loop := loops.loop_of(request)) and loops.is_news(loop, name):
            loops.alert(loop, name, model, row)


def source_of(given: object) -> str:
    """As its rows will have it."""
    return label(given, _LONGEST_SOURCE) or label(settings.default_source(), _LONGEST_SOURCE)


def is_left_to_the_gateway(base_url: str, error: CallError | None) -> bool:
    """The gateway reports each call that it has taken, so its caller must not (rule E1)."""
    if not is_of_the_gateway(base_url):
        return False
    if error is None:
        return True
    was_turned_away = error.status in (401, 404, 413) and error.message.startswith("notif-router:")
    return not was_turned_away and not (error.status is None and error.kind != "timeout")


def is_of_the_gateway(url: str) -> bool:
    return bool(_GATEWAY_URL.match(url))
