"""The verdict on one reply (rule E2). The model's own text is never searched for signs of failure."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from notif_router.llm.classify import classify
from notif_router.llm.complaint import read_complaint
from notif_router.llm.completion import Completion, ToolCall, parse_json, read_completion
from notif_router.llm.result import CallError
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.producer.call_record import read_usage
from notif_router.support.bounded_http import seconds_to_wait
from notif_router.support.text import clip

WRITE_IN_PARTS = "The same request would be cut again: write the output in parts."

# The first pattern found in a finish reason gives the error's kind, whatever the reason's case or suffix.
_FINISH_REASONS = (
    ("malformed", r"malformed|unexpected.tool.call|invalid.tool"),
    ("truncated", r"length|max.?(?:output.|completion.|new.)?tokens?|token.?limit|context.window|truncat"),
    ("content_filter", r"filter|safety|recitation|prohibited|block|spii|sensitive|refusal|guardrail|moderat"),
    ("timeout", r"time.?out|time.limit"),
    ("provider_error", r"error|insufficient|abort|cancel|fail|overload"),
)
_LONGEST_HEADING = 200
_LONGEST_TOOL_NAME = 60
_UNFINISHED_VALUE = re.compile(r"t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}\\?")


@dataclass(frozen=True)
class Verdict:
    error: CallError | None = None
    content: str | None = None
    tool_calls: list[AttributeDict] = field(default_factory=list)
    # On a failure too: it is what the reply was billed.
    usage: dict[str, float | None] = field(default_factory=dict)
    retry_after: float | None = None


class _Fault(NamedTuple):
    kind: str
    message: str
    retryable: bool


def judge(status: int, headers: Mapping[str, str], body: bytes, max_tokens: object = None) -> Verdict:
    text = body.decode(errors="replace").lstrip("\ufeff")
    completion = read_completion(text)
    usage = read_usage(completion.usage)
    if not 200 <= status < 300 or completion.error is not None:
        return _reported_error(status, headers, completion.error or text, usage)
    fault = _fault_of(completion, text, usage.get("completion_tokens"), max_tokens)
    if fault:
        return Verdict(CallError(fault.kind, fault.message, status, fault.retryable), usage=usage)
    content = completion.text if completion.text.strip() else None
    return Verdict(None, content, [_as_openai(call) for call in completion.tool_calls], usage)


def _reported_error(status: int, headers: Mapping[str, str], error: Any, usage: dict[str, float | None]) -> Verdict:
    if isinstance(error, str) and re.search(r'"choices"\s*:', error):
        # A body with choices holds the model's answer, which must not be quoted.
        error = ""
    complaint = read_complaint(error)
    if status < 300:
        real_status = complaint.status or status
        message = complaint.reason or "An error, unexplained"
    else:
        real_status = status
        message = complaint.reason or f"HTTP {status}, with no reason given"
    kind, retryable = classify(real_status, complaint)
    if kind == "truncated":
        message = f"The arguments of a tool call stop short. {WRITE_IN_PARTS}"
    if 300 <= status < 400:
        message = f"The server redirects (HTTP {status}). Put the final address in base_url."
    retry_after = _retry_after(headers) or complaint.retry_delay
    return Verdict(CallError(kind, message, real_status, retryable), usage=usage, retry_after=retry_after)


def _fault_of(reply: Completion, text: str, used: float | None, cap: object) -> _Fault | None:
    """A fault of a reply that reports no error, or None if it is sound."""
    where = _where_it_was_cut(reply, used or cap)
    fault = _bad_finish(reply, where)
    if fault:
        return fault
    if reply.refused:
        return _Fault("content_filter", "The model refused to answer.", False)
    if reply.is_stream and not (reply.is_done or reply.finish_reasons):
        if reply.text or reply.tool_calls:
            return _Fault("truncated", "The stream stopped before its end.", True)
        return _Fault("empty", "The stream stopped before any content.", True)
    # Some servers repair or relabel a cut tool call, and then the count of tokens is the only sign.
    is_at_cap = used is not None and isinstance(cap, int) and used >= cap > 0
    if is_at_cap and (reply.tool_calls or not reply.text.strip()):
        return _Fault("truncated", f"The reply was cut{where}, having used all of max_tokens. {WRITE_IN_PARTS}", False)
    for call in reply.tool_calls:
        fault = _bad_tool_call(call, used)
        if fault:
            return fault
    if reply.is_unreadable:
        # A page may be quoted by its heading. Broken JSON may not, since it holds the answer.
        if text.lstrip().startswith("<"):
            heading = clip(read_complaint(text).reason, _LONGEST_HEADING)
            return _Fault("malformed", f"The reply is not valid JSON: {heading}", True)
        return _Fault("malformed", "The reply is not valid JSON.", True)
    if reply.tool_calls or reply.text.strip() or reply.has_media:
        return None
    if reply.has_choice:
        return _Fault("empty", "The reply has no text and no tool call.", True)
    return _Fault("empty", "The reply has no choices.", True)


def _where_it_was_cut(reply: Completion, tokens: object) -> str:
    name = clip(reply.tool_calls[-1].name, _LONGEST_TOOL_NAME) if reply.tool_calls else ""
    return (f" in the call to {name}" if name else "") + _at_tokens(tokens)


def _at_tokens(tokens: object) -> str:
    return f" at {tokens:,.0f} tokens" if isinstance(tokens, int | float) and tokens > 0 else ""


def _bad_finish(reply: Completion, where: str) -> _Fault | None:
    for reason in reply.finish_reasons:
        kind = next((kind for kind, pattern in _FINISH_REASONS if re.search(pattern, reason.lower())), None)
        # Gemini may quote the whole call after the reason's name.
        named = "finish_reason=" + "".join(re.findall(r"^[\w-]{1,40}(?:: ?[A-Z_]{1,40}\b)?", reason))
        if kind == "truncated":
            return _Fault(kind, f"The reply was cut{where}, by the output limit ({named}). {WRITE_IN_PARTS}", False)
        if kind == "content_filter":
            return _Fault(kind, f"The provider's filter stopped the reply ({named}).", False)
        if kind:
            return _Fault(kind, f"The provider could not finish the reply ({named}).", True)
    return None


def _bad_tool_call(call: ToolCall, used: float | None) -> _Fault | None:
    if "custom" in call.extras:
        return None
    arguments, name = call.arguments.strip(), clip(call.name, _LONGEST_TOOL_NAME)
    if arguments and parse_json(arguments) is None and arguments != "null":
        if stops_short(arguments):
            said = f"The arguments of the tool {name} stop short{_at_tokens(used)}."
            return _Fault("truncated", f"{said} {WRITE_IN_PARTS}", False)
        return _Fault("malformed", f"The arguments of the tool {name} are not valid JSON.", True)
    if not call.name:
        return _Fault("malformed", "A tool call has no name.", True)
    return None


def stops_short(text: str) -> bool:
    """True for the beginning of valid JSON, as against JSON that goes wrong in the middle."""
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip()
        return not rest or error.msg.startswith("Unterminated") or bool(_UNFINISHED_VALUE.fullmatch(rest))
    except (ValueError, RecursionError):
        return False
    return False


def _as_openai(call: ToolCall) -> AttributeDict:
    if "custom" in call.extras:
        return AttributeDict(call.extras | {"id": call.id, "type": "custom"})
    arguments = "{}" if call.arguments.strip() in ("", "null") else call.arguments
    function = AttributeDict(name=call.name, arguments=arguments)
    return AttributeDict(call.extras | {"id": call.id, "type": "function", "function": function})


def _retry_after(headers: Mapping[str, str]) -> float | None:
    milliseconds = seconds_to_wait(headers.get("retry-after-ms", "")) / 1000
    return milliseconds or seconds_to_wait(headers.get("retry-after", "")) or None
