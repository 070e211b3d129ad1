"""Hermes's outbound webhook as an event. The prompt, in `extra.request`, is never passed on."""

import json
import re
from typing import Any

from notif_router.llm.complaint import read_complaint
from notif_router.llm.privacy import without_prompt
from notif_router.sources import Arguments, as_line
from notif_router.sources.hermes.faults import kind_of, sentence_for
from notif_router.sources.hermes.retries import as_number, asks_for_too_much_output, will_try_again
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase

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
    "long_context_tier": "context_length",
    "content_policy_blocked": "content_filter",
    "model_not_found": "bad_request",
    "format_error": "bad_request",
    "invalid_response": "malformed",
}
# Hermes leaves these marks where it has cut the request for its hook.
_CUT_REQUEST = re.compile(r'"_truncated(?:_items)?":|\.\.\.\[truncated \d+ chars\]')


def hermes_event(hook: object) -> Arguments | str:
    """The event, or why there is none. Raises ValueError for anything else than a hook's body."""
    hook = as_dict(hook)
    if "hook_event_name" not in hook:
        raise ValueError(Phrase('expected the body of a Hermes hook: it has "hook_event_name"'))
    if hook["hook_event_name"] != "api_request_error":
        return "only api_request_error makes an alert"
    extra = as_dict(hook.get("extra"))
    if will_try_again(extra):
        return "Hermes will try again"
    error = as_dict(extra.get("error")) or {"message": extra.get("error")}
    status = int(as_number(extra.get("status_code")) or 0) or None
    seconds = as_number(extra.get("api_duration")) or 0
    kind = _kind(extra, status, error)
    fields = {
        "kind": kind,
        "model": as_line(extra.get("model")),
        "status": status,
        "provider": as_line(extra.get("provider")),
        "latency_ms": round(seconds * 1000),
    }
    return {
        "event": "llm_error",
        "message": _provider_said(kind, error, extra.get("request")) or sentence_for(kind),
        "event_id": _event_id(hook, status),
        "fields": {name: value for name, value in fields.items() if value},
    }


def _kind(extra: dict[str, Any], status: int | None, error: dict[str, Any]) -> str:
    error_type = as_line(error.get("type"))
    if status is None and "Connection" in error_type:
        return "network"
    if asks_for_too_much_output(extra):
        return "bad_request"
    return _KINDS.get(as_line(extra.get("reason"))) or kind_of(status, error_type, error.get("message"))


def _provider_said(kind: str, error: dict[str, Any], request: object) -> str:
    if kind in ("auth", "content_filter"):
        # A complaint about the key may quote it, and a refusal is the model's own answer.
        return ""
    if _CUT_REQUEST.search(json.dumps(request)):
        # A quotation from the missing part of the prompt could not be recognised.
        return ""
    words = read_complaint(error.get("message")).reason
    return without_prompt(words, request) or as_line(error.get("type"))


def _event_id(hook: dict[str, Any], status: int | None) -> str | None:
    """It is the same for each attempt of one request, so that the request counts once."""
    extra = as_dict(hook.get("extra"))
    request_id = as_line(extra.get("api_request_id"))
    if request_id:
        return f"{as_line(hook.get('session_id'))} {request_id} {as_line(extra.get('reason'))} {status}"
    return as_line(hook.get("delivery_id")) or None
