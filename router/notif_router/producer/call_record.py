"""Build the stored form of an LLM call, and send it."""

import json
import math
import os
import time
from collections.abc import Mapping

from notif_router import settings
from notif_router.limits import FORMAT
from notif_router.producer.dispatch import dispatch_call
from notif_router.producer.envelope import Envelope, label
from notif_router.producer.receipt import Receipt, new_id
from notif_router.store.tags import tag_of
from notif_router.support.swallow import swallow

_LARGEST_NUMBER = 2**31 - 1


def log_llm_call(
    *,
    model: str,
    success: bool,
    latency_ms: float | None = None,
    usage: object = None,
    error: object = None,
    source: str | None = None,
) -> Receipt:
    """Add a row for a call made elsewhere. Never raises, and alerts nobody.

    `usage` is the provider's, as a dict or an object. `error` is text, an exception, or has `kind` and `message`.
    """
    return record_call(
        {"model": model, "success": success, "latency_ms": latency_ms, "usage": usage, "error": error, "source": source}
    )


def record_call(arguments: Mapping[str, object]) -> Receipt:
    with swallow("recording a call") as recording:
        return dispatch_call(seal_call(arguments))
    return Receipt(new_id(), "rejected", f"the call could not be recorded ({type(recording.error).__name__})")


def seal_call(arguments: Mapping[str, object], call_id: str | None = None) -> Envelope:
    """`arguments` are those of `log_llm_call`, and perhaps `attempts`, `accepted` and `billed`."""
    said = arguments.get("success")
    success = said.strip().lower() in ("true", "1") if isinstance(said, str) else bool(said)
    usage, error = read_usage(arguments.get("usage")), arguments.get("error")
    billed = read_usage(arguments.get("billed")) or ({} if success else usage)
    record: dict[str, object] = {
        "v": FORMAT,
        "call": call_id or os.urandom(16).hex(),
        "at": time.time(),
        "source": label(arguments.get("source"), 100) or label(settings.default_source(), 100),
        "model": label(arguments.get("model"), 200) or "unknown",
        "success": success,
        "latency_ms": _whole(arguments.get("latency_ms")),
        "attempts": _whole(arguments.get("attempts")),
        "accepted": arguments.get("accepted"),
        **(usage if success else _read_error(error)),
        **{f"billed_{name}": value for name, value in billed.items() if name != "total_tokens"},
    }
    record = {name: value for name, value in record.items() if value is not None}
    return Envelope(str(record["call"]), json.dumps(record, separators=(",", ":")).encode(), tag_of(record))


def read_usage(usage: object) -> dict[str, float | None]:
    """Token counts and cost, under OpenAI's names or Anthropic's. Empty when there is none."""
    prompt = _whole(_member(usage, "prompt_tokens", "input_tokens", "promptTokens"))
    completion = _whole(_member(usage, "completion_tokens", "output_tokens", "completionTokens"))
    total = _whole(_member(usage, "total_tokens", "totalTokens"))
    if total is None and prompt is not None and completion is not None:
        total = _whole(prompt + completion)
    cost = _amount(_member(usage, "cost", "total_cost", "estimated_cost"))
    found = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, "cost": cost}
    return found if any(value is not None for value in found.values()) else {}


def _read_error(error: object) -> dict[str, object]:
    message = _member(error, "message")
    return {
        "error_kind": label(_member(error, "kind"), 40) or None,
        "error_message": label(error if message is None else message, 500) or None,
        "status": _whole(_member(error, "status", "status_code")),
    }


def _member(holder: object, *names: str) -> object:
    """The first of these keys or attributes that has a value."""
    if holder is None:
        return None
    with swallow("reading a usage or an error", foreign=True):
        for name in names:
            value = holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
            if value is not None:
                return value
    return None


def _amount(value: object) -> float | None:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and 0 <= number <= _LARGEST_NUMBER else None


def _whole(value: object) -> int | None:
    number = _amount(value)
    return None if number is None else round(number)
