"""The verdict on one reply (rule E2)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from notif_router.llm.classify import classify
from notif_router.llm.complaint import read_complaint
from notif_router.llm.dialects.reader import ReplyReader
from notif_router.llm.dialects.reply import Reply, ToolCall
from notif_router.llm.dialects.request import Asked
from notif_router.llm.estimate import tokens_in
from notif_router.llm.faults import WRITE_IN_PARTS, Tokens, cut_tool, fault_of
from notif_router.llm.result import CallError
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.producer.call_record import read_usage
from notif_router.support.bounded_http import seconds_to_wait
from notif_router.support.phrases import Phrase, joined

# A limit that takes this long to clear is a cap on usage, and no retry would outlast it.
_LONGEST_RATE_LIMIT = 1800
_LITELLMS_COST = "x-litellm-response-cost"
_CHARACTERS_IN_A_TOKEN = 4


@dataclass(frozen=True)
class Verdict:
    error: CallError | None = None
    content: str | None = None
    tool_calls: list[AttributeDict] = field(default_factory=list)
    # On a failure too: it is what the reply was billed.
    usage: dict[str, float | None] = field(default_factory=dict)
    retry_after: float | None = None
    message: AttributeDict | None = None
    # The reply's own name for its model.
    model: str = ""
    # Fields for the alert of a truncation: its tool and its tokens.
    facts: dict[str, object] = field(default_factory=dict)
    # The error is not in our own words, so it may quote the prompt.
    may_quote: bool = False
    # What pricing needs to know beyond the usage. `model/calls.py` describes the keys.
    served: dict[str, object] = field(default_factory=dict)
    # For a stream that gave no usage: an estimate of its output's tokens.
    estimated_output: int | None = None


def judge(status: int, headers: Mapping[str, str], body: bytes, asked: Asked) -> Verdict:
    reader = ReplyReader()
    reader.feed(body)
    return judge_read(status, headers, reader, asked)


def judge_read(status: int, headers: Mapping[str, str], reader: ReplyReader, asked: Asked) -> Verdict:
    reply = reader.finish()
    usage = read_usage(reply.usage)
    if not usage.get("cost") and (cost := read_usage({"cost": headers.get(_LITELLMS_COST)}).get("cost")):
        usage["cost"] = cost
    served: dict[str, object] = {"answered_by": reply.model, "service_tier": reply.service_tier}
    served["speed"] = reply.usage.get("speed")
    if any(name.lower().startswith("x-litellm-") for name in headers):
        # Its address says nothing of where the model runs.
        served["host"] = None
    estimate = None
    # Some servers that do not count say 0.
    is_all_zero = usage.get("prompt_tokens") == 0 and not usage.get("completion_tokens")
    if reply.steps and (is_all_zero or (reply.is_stream and usage.get("prompt_tokens") is None)):
        written = [reply.text, *(call.name + call.arguments for call in reply.tool_calls)]
        estimate = tokens_in(written) + reply.thought_size // _CHARACTERS_IN_A_TOKEN
    return replace(_judge(status, headers, reader, asked, usage), served=served, estimated_output=estimate)


def _judge(
    status: int, headers: Mapping[str, str], reader: ReplyReader, asked: Asked, usage: dict[str, float | None]
) -> Verdict:
    reply = reader.reply
    if not 200 <= status < 300 or reply.error is not None:
        return _reported_error(status, headers, reply.error or ("" if reply.is_stream else reader.body), usage)
    tokens = Tokens(usage.get("prompt_tokens"), usage.get("completion_tokens"))
    if fault := fault_of(reply, reader.body if reply.is_unreadable else "", tokens, asked):
        was_cut = fault.kind == "truncated" and not fault.retryable
        facts = {"tool": cut_tool(reply), "tokens": tokens.used or asked.cap} if was_cut else {}
        error = CallError(fault.kind, fault.message, status, fault.retryable)
        known: dict[str, object] = {name: fact for name, fact in facts.items() if fact}
        return Verdict(error, usage=usage, model=reply.model, facts=known, may_quote=reply.is_unreadable)
    content, calls = reply.text if reply.text.strip() else None, [_as_openai(call) for call in reply.tool_calls]
    return Verdict(None, content, calls, usage, message=_turn(reply, content, calls), model=reply.model)


def judge_unfinished(status: int, headers: Mapping[str, str], reader: ReplyReader, asked: Asked) -> Verdict:
    """For a reply that its reader closed early, or that is too large to read. That it has no end is no fault."""
    verdict = judge_read(status, headers, reader, asked)
    error = verdict.error
    lacks_its_end = error and error.retryable and error.kind in ("truncated", "empty", "malformed")
    if lacks_its_end and status < 300 and not (reader.reply.is_done or reader.reply.finish_reasons):
        return replace(verdict, error=None, facts={})
    return verdict


def _reported_error(status: int, headers: Mapping[str, str], error: Any, usage: dict[str, float | None]) -> Verdict:
    if isinstance(error, str) and re.search(r'"choices"\s*:', error):
        # A body with choices holds the model's answer, which must not be quoted.
        error = ""
    complaint = read_complaint(error)
    if status < 300:
        real_status = complaint.status or status
        message = complaint.reason or Phrase("An error, unexplained")
    else:
        real_status = status
        message = complaint.reason or Phrase("HTTP {number}, with no reason given", number=status)
    kind, retryable = classify(real_status, complaint)
    if kind == "truncated":
        message = joined(Phrase("The arguments of a tool call stop short."), WRITE_IN_PARTS)
    if 300 <= status < 400:
        message = Phrase("The server redirects (HTTP {status}). Put the final address in base_url.", status=status)
    retry_after = _retry_after(headers) or complaint.retry_delay
    if kind == "rate_limited" and (complaint.retry_delay or 0) > _LONGEST_RATE_LIMIT:
        kind, retryable = "quota", False
    error = CallError(kind, message, real_status, retryable)
    return Verdict(error, usage=usage, retry_after=retry_after, may_quote=message == complaint.reason)


def _turn(reply: Reply, content: str | None, calls: list[AttributeDict]) -> AttributeDict:
    turn = AttributeDict(role="assistant", content=content, **reply.reasoning)
    if calls:
        turn["tool_calls"] = calls
    return turn


def _as_openai(call: ToolCall) -> AttributeDict:
    if "custom" in call.extras:
        return AttributeDict(call.extras | {"id": call.id, "type": "custom"})
    arguments = "{}" if call.arguments.strip() in ("", "null") else call.arguments
    function = AttributeDict(name=call.name, arguments=arguments)
    return AttributeDict(call.extras | {"id": call.id, "type": "function", "function": function})


def _retry_after(headers: Mapping[str, str]) -> float | None:
    milliseconds = seconds_to_wait(headers.get("retry-after-ms", "")) / 1000
    return milliseconds or seconds_to_wait(headers.get("retry-after", "")) or None
