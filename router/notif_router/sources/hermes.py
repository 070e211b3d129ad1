"""Hermes's outbound webhook as an event. The prompt, in `extra.request`, is used only to keep it out."""

from typing import Any

from notif_router.llm.classify import classify
from notif_router.llm.complaint import read_complaint
from notif_router.llm.privacy import without_private_text
from notif_router.sources import Arguments, as_dict, as_line

# Hermes's own verdict, where it means one of our kinds.
_KINDS = {
    "auth": "auth",
    "auth_permanent": "auth",
    "billing": "quota",
    "rate_limit": "rate_limited",
    "upstream_rate_limit": "rate_limited",
    "overloaded": "provider_error",
    "server_error": "provider_error",
    "timeout": "timeout",
    "ssl_cert_verification": "network",
    "context_overflow": "context_length",
    "payload_too_large": "context_length",
    "content_policy_blocked": "content_filter",
    "model_not_found": "bad_request",
    "format_error": "bad_request",
    "invalid_response": "malformed",
}


def hermes_event(hook: object) -> Arguments | str:
    """The event, or why there is none. Raises ValueError for anything else than a hook's body."""
    hook = as_dict(hook)
    if "hook_event_name" not in hook:
        raise ValueError('expected the body of a Hermes hook: it has "hook_event_name"')
    if hook["hook_event_name"] != "api_request_error":
        return "only api_request_error makes an alert"
    extra = as_dict(hook.get("extra"))
    if _will_be_retried(extra):
        return "Hermes will try again"
    error = as_dict(extra.get("error")) or {"message": extra.get("error")}
    complaint, status = read_complaint(error.get("message")), _number(extra.get("status_code"))
    reason, seconds = as_line(extra.get("reason")), _number(extra.get("api_duration"))
    is_offline = status is None and "Connection" in as_line(error.get("type"))
    fields = {
        "kind": "network" if is_offline else _KINDS.get(reason) or classify(int(status or 200), complaint)[0],
        "model": as_line(extra.get("model")),
        "status": status and int(status),
        "provider": as_line(extra.get("provider")),
        "latency_ms": seconds and round(seconds * 1000),
    }
    request = as_line(extra.get("api_request_id"))
    return {
        "event": "llm_error",
        "message": without_private_text(complaint.reason, extra.get("request")) or as_line(error.get("type")),
        "event_id": (request and f"{as_line(hook.get('session_id'))} {request} {reason} {status}")
        or as_line(hook.get("delivery_id"))
        or None,
        "fields": {name: value for name, value in fields.items() if value},
    }


def _will_be_retried(extra: dict[str, Any]) -> bool:
    # Hermes calls the hook before it counts the attempt, so its last one has retry_count = max_retries - 1.
    count, most = _number(extra.get("retry_count")), _number(extra.get("max_retries"))
    # Without both counts nothing says that another attempt will come, and an alert too many beats none.
    return extra.get("retryable") is not False and count is not None and most is not None and count + 1 < most


def _number(value: object) -> float | None:
    value = int(value) if isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 9 else value
    return value if isinstance(value, int | float) and 0 <= value < 1e9 else None
