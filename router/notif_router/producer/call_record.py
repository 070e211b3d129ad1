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
from notif_router.producer.runs import context
from notif_router.store.ingest.tags import tag_of
from notif_router.support.swallow import swallow

_LARGEST_NUMBER = 2**31 - 1
_LONGEST_SOURCE = 100
_LONGEST_MODEL = 200
_LONGEST_KIND = 40
_LONGEST_MESSAGE = 500
_SERVED = ("via", "answered_by", "service_tier", "speed")
_XAI_TICKS_IN_A_DOLLAR = 10**10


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
        return dispatch_call(seal_call({**arguments, "runs": context.ids_of_runs() or None}))
    return Receipt(new_id(), "rejected", f"the call could not be recorded ({type(recording.error).__name__})")


def seal_call(arguments: Mapping[str, object], call_id: str | None = None) -> Envelope:
    """`arguments` are those of `log_llm_call`, and perhaps `attempts`, `accepted`, `billed`, `host` and the like."""
    success = _is_true(arguments.get("success"))
    usage = read_usage(arguments.get("usage"))
    billed = read_usage(arguments.get("billed"))
    outcome: Mapping[str, object] = usage
    if not success:
        # A failed row has no usage of its own. What the call used counts as billed.
        billed = billed or usage
        outcome = _read_error(arguments.get("error"))
    record: dict[str, object] = {
        "v": FORMAT,
        "call": call_id or os.urandom(16).hex(),
        "at": time.time(),
        "source": label(arguments.get("source"), _LONGEST_SOURCE) or label(settings.default_source(), _LONGEST_SOURCE),
        "model": label(arguments.get("model"), _LONGEST_MODEL) or "unknown",
        "success": success,
        "latency_ms": _whole_number(arguments.get("latency_ms")),
        "attempts": _whole_number(arguments.get("attempts")),
        "accepted": arguments.get("accepted"),
        "host": label(arguments.get("host"), _LONGEST_SOURCE) or None,
        "stopped": arguments.get("stopped"),
        "runs": arguments.get("runs"),
        **{name: label(arguments.get(name), _LONGEST_MODEL) or None for name in _SERVED},
        "is_estimated": arguments.get("is_estimated"),
        **outcome,
        **{f"billed_{name}": value for name, value in billed.items() if name != "total_tokens"},
    }
    record = {name: value for name, value in record.items() if value is not None}
    return Envelope(str(record["call"]), json.dumps(record, separators=(",", ":")).encode(), tag_of(record))


def _is_true(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("true", "1")
    return bool(value)


def read_usage(usage: object) -> dict[str, float | None]:
    """Token counts and cost, under any provider's names. Empty when there is none.

    The prompt's tokens include the cached ones, and the completion's include thinking.
    """
    details = _lookup(usage, "prompt_tokens_details", "input_tokens_details")
    read_apart = _whole_number(_lookup(usage, "cache_read_input_tokens"))
    written_apart = _whole_number(_lookup(usage, "cache_creation_input_tokens"))
    cached = _whole_number(
        _lookup(details, "cached_tokens") or _lookup(usage, "cached_tokens", "prompt_cache_hit_tokens")
    )
    written = _whole_number(_lookup(details, "cache_write_tokens") or _lookup(usage, "cache_write_tokens"))

    prompt = _whole_number(_lookup(usage, "prompt_tokens", "promptTokens"))
    if prompt is None and (prompt := _whole_number(_lookup(usage, "input_tokens"))) is not None:
        # Anthropic counts the cache apart from the input.
        prompt = _whole_number(prompt + (read_apart or 0) + (written_apart or 0))
    completion = _whole_number(_lookup(usage, "completion_tokens", "output_tokens", "completionTokens"))
    total = _whole_number(_lookup(usage, "total_tokens", "totalTokens"))
    if prompt is not None and completion is not None:
        # Gemini and xAI count thinking in the total alone, and bill it as output.
        completion = max(completion, (total or 0) - prompt)
        total = _whole_number(prompt + completion)
    found = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, "cost": _cost(usage)}
    if all(value is None for value in found.values()):
        return {}
    cache = {"cached_tokens": cached or read_apart, "cache_write_tokens": written or written_apart}
    return found | {name: count for name, count in (cache | _extras(usage, details)).items() if count}


def _extras(usage: object, of_the_prompt: object) -> dict[str, int | None]:
    """What has a price of its own."""
    of_the_output = _lookup(usage, "completion_tokens_details", "output_tokens_details")
    extras = {
        "cache_write_1h_tokens": _lookup(_lookup(usage, "cache_creation"), "ephemeral_1h_input_tokens"),
        "input_audio_tokens": _lookup(of_the_prompt, "audio_tokens"),
        "output_audio_tokens": _lookup(of_the_output, "audio_tokens"),
        "web_searches": _lookup(_lookup(usage, "server_tool_use"), "web_search_requests"),
    }
    return {name: _whole_number(value or _lookup(usage, name)) for name, value in extras.items()}


def _cost(usage: object) -> float | None:
    if type(ticks := _lookup(usage, "cost_in_usd_ticks")) is int and ticks in range(2**63):
        return _amount(ticks / _XAI_TICKS_IN_A_DOLLAR)
    given = _lookup(usage, "cost", "total_cost", "estimated_cost")
    # Perplexity's is an object.
    cost = _amount(_lookup(given, "total_cost") if isinstance(given, Mapping) else given)
    upstream = _amount(_lookup(_lookup(usage, "cost_details"), "upstream_inference_cost"))
    # With the user's own key, OpenRouter's cost is only its fee. Otherwise the cost includes the upstream's.
    has_own_key = _lookup(usage, "is_byok")
    if upstream and (has_own_key or (has_own_key is None and upstream > (cost or 0))):
        return round((cost or 0) + upstream, 12)
    return cost


def _read_error(error: object) -> dict[str, object]:
    message = _lookup(error, "message")
    if message is None:
        message = error
    return {
        "error_kind": label(_lookup(error, "kind"), _LONGEST_KIND) or None,
        "error_message": label(message, _LONGEST_MESSAGE) or None,
        "status": _whole_number(_lookup(error, "status", "status_code")),
    }


def _lookup(holder: object, *names: str) -> object:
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
    if math.isfinite(number) and 0 <= number <= _LARGEST_NUMBER:
        return number
    return None


def _whole_number(value: object) -> int | None:
    number = _amount(value)
    return None if number is None else round(number)
