"""Gather a reply, whole or streamed, into one shape. Nothing here trusts a provider's types."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_STREAM_START = re.compile(r"\s*(?:data|event|id|retry)?:")
_STREAM_END = re.compile(rb"(?:^|[\r\n])data: ?\[DONE\]\s*$")
_THINKING = ("thinking", "reasoning", "redacted_thinking")
_STREAM_END_BYTES = 40
_MOST_LIST_ITEMS = 1000


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    # What some providers need to be sent back, such as Gemini's thought signature.
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass
class Completion:
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    finish_reasons: list[str] = field(default_factory=list)
    usage: dict[str, Any] = field(default_factory=dict)
    refused: bool = False
    has_media: bool = False
    has_choice: bool = False
    # The first part of the reply that reports an error.
    error: Any = None
    is_stream: bool = False
    is_done: bool = False
    # The body, or an event in the middle of the stream, is not JSON.
    is_unreadable: bool = False


def ends_a_stream(content: bytes | bytearray) -> bool:
    return bool(_STREAM_END.search(content[-_STREAM_END_BYTES:]))


def parse_json(text: str) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def read_completion(text: str) -> Completion:
    """The body decides whether it is a stream: servers answer a streamed request with plain JSON, and the reverse."""
    gatherer = _Gatherer()
    completion = gatherer.completion
    whole = parse_json(text)
    if whole is None and _STREAM_START.match(text):
        gatherer.stream(text)
    elif whole is None:
        completion.is_unreadable = bool(text.strip())
    else:
        gatherer.take(whole)
    completion.text = "".join(gatherer.pieces)
    return completion


class _Gatherer:
    def __init__(self) -> None:
        self.completion = Completion()
        self.pieces: list[str] = []
        self._has_several_answers = False
        self._tools_by_index: dict[object, ToolCall] = {}

    def stream(self, text: str) -> None:
        completion, events = self.completion, list(_events(text))
        completion.is_stream = bool(events)
        for place, (name, data) in enumerate(events, 1):
            if data.strip() == "[DONE]":
                completion.is_done = True
                return
            chunk = parse_json(data)
            if name == "error":
                completion.error = completion.error or chunk or data
            elif chunk is not None:
                self.take(chunk)
            elif place < len(events) and data.strip() not in ("", "ping", "keep-alive", "keepalive"):
                completion.is_unreadable = True
        if not events:
            # Keep-alive comments may come before a plain body.
            rest = re.sub(r"(?m)^:.*$", "", text).strip()
            self.take(parse_json(rest))

    def take(self, body: Any) -> None:
        completion = self.completion
        if isinstance(body, list):
            for item in body[:_MOST_LIST_ITEMS]:
                if isinstance(item, dict):
                    self.take(item)
        if not isinstance(body, dict):
            return
        for usage in (body.get("usage"), _dict(body.get("x_groq")).get("usage")):
            completion.usage |= {name: value for name, value in _dict(usage).items() if value is not None}
        choices = [_dict(it) for it in _list(body.get("choices"))]
        if completion.is_stream:
            choices = [it for it in choices if self._is_first_answer(it)]
        if _reports_an_error(body, has_choices=bool(choices)):
            completion.error = completion.error or body
        if choices:
            self._choice(choices[0])
        else:
            self._take_native_shape(body)

    def _take_native_shape(self, body: dict[str, Any]) -> None:
        """Read a body in the format of Anthropic, Ollama or Gemini, which has no `choices`."""
        if "stop_reason" in body:
            self._choice({"message": body, "finish_reason": body["stop_reason"]})
            return
        candidates = _list(body.get("candidates"))
        finish_reason = body.get("done_reason")
        if candidates and not finish_reason:
            finish_reason = _dict(candidates[0]).get("finishReason")
        block_reason = _dict(body.get("promptFeedback")).get("blockReason")
        if finish_reason:
            self._choice({"message": body.get("message"), "finish_reason": finish_reason})
        elif block_reason:
            self.completion.finish_reasons.append(f"content_filter: {block_reason}")

    def _is_first_answer(self, choice: dict[str, Any]) -> bool:
        """With `n`, indexes tell answers apart and each opens with a role. Some servers number their chunks instead."""
        index = str(choice.get("index") or 0)
        if index != "0" and self.completion.has_choice and _dict(choice.get("delta")).get("role") and not self.pieces:
            self._has_several_answers = True
        return index == "0" or not self._has_several_answers

    def _choice(self, choice: dict[str, Any]) -> None:
        completion = self.completion
        completion.has_choice = True
        is_delta = bool(_dict(choice.get("delta"))) or (completion.is_stream and bool(self.pieces))
        message = _dict(choice.get("delta") if is_delta else choice.get("message"))
        for holder in (choice, message):
            if _has_error(holder):
                completion.error = completion.error or holder
        for reason in (choice.get("finish_reason"), choice.get("native_finish_reason")):
            if isinstance(reason, str) and reason.strip().lower() not in ("", "null", "none"):
                completion.finish_reasons.append(reason.strip())
        completion.refused |= bool(message.get("refusal"))
        completion.has_media |= bool(message.get("audio") or message.get("images"))
        self._content(message.get("content", choice.get("text")))
        calls = _list(message.get("tool_calls"))
        if not calls and _dict(message.get("function_call")):
            calls = [{"function": message["function_call"]}]
        for call in calls:
            self._tool_call(_dict(call), is_delta=is_delta)

    def _content(self, content: Any) -> None:
        parts = content if isinstance(content, list) else [content]
        for part in parts:
            kind = _dict(part).get("type")
            text = _dict(part).get("text", part)
            if kind == "tool_use":
                function = {"name": part.get("name"), "arguments": part.get("input")}
                self._tool_call({"id": part.get("id"), "function": function}, is_delta=False)
            elif kind == "refusal":
                self.completion.refused = True
            elif kind not in _THINKING and isinstance(text, str) and text:
                self.pieces.append(text)

    def _tool_call(self, given: dict[str, Any], *, is_delta: bool) -> None:
        function = _dict(given.get("function"))
        call_id = str(given.get("id") or "")
        name = str(function.get("name") or "")
        index = str(given.get("index"))
        call = self._tools_by_index.get(index) if is_delta else None
        if call is None or _starts_another_call(call, call_id, name, has_index=given.get("index") is not None):
            call = self._tools_by_index[index] = ToolCall()
            self.completion.tool_calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        call.extras |= {key: value for key, value in given.items() if key not in ("id", "index", "type", "function")}
        arguments = function.get("arguments")
        if isinstance(arguments, str):
            call.arguments += arguments
        elif arguments is not None:
            call.arguments += json.dumps(arguments, ensure_ascii=False)


def _starts_another_call(current: ToolCall, call_id: str, name: str, *, has_index: bool) -> bool:
    """Gemini gives no index, or the same one for every call. So a new id or a second name starts a new call."""
    if not name or (has_index and not call_id):
        return False
    if call_id and current.id:
        return call_id != current.id
    return bool(current.name)


def _events(text: str) -> Iterator[tuple[str, str]]:
    """Server-sent events, as a name and data. Only CR and LF end a line: JSON text may hold U+2028."""
    for block in re.split(r"\n{2,}", text.replace("\r\n", "\n").replace("\r", "\n")):
        name, lines = "", []
        for line in block.split("\n"):
            key, _, value = line.partition(":")
            if key == "event":
                name = value.strip()
            elif key in ("data", "error"):
                if key == "error":
                    name = "error"
                lines.append(value.removeprefix(" "))
            elif line.startswith("{") and (lines or _has_error(_dict(parse_json(line)))):
                lines.append(line)
        # Some servers leave out the blank line between events, so lines are one event only if together they are JSON.
        joined = "\n".join(lines)
        if len(lines) > 1 and parse_json(joined) is not None:
            lines = [joined]
        for data in lines:
            yield name, data


def _has_error(holder: dict[str, Any]) -> bool:
    """`"error": null`, `{}` and `{"code": 0, "message": ""}` are how some gateways say that there is none."""
    error = holder.get("error")
    if not isinstance(error, dict):
        return bool(error)
    return any(error.values()) and str(error.get("message")).lower() not in ("success", "ok")


def _reports_an_error(body: dict[str, Any], *, has_choices: bool) -> bool:
    if (
        _has_error(body)
        or (body.get("success") is False and not has_choices)
        or "error" in (body.get("object"), body.get("type"))
    ):
        return True
    if _dict(body.get("base_resp")).get("status_code") not in (0, "0", None):
        return True
    if _dict(body.get("Response")).get("Error"):
        return True
    if has_choices or "stop_reason" in body or "done_reason" in body or body.get("code") in (0, 200, "0", "200"):
        return False
    said = (body.get(key) for key in ("errors", "detail", "message", "msg", "error_msg", "error_message", "error_code"))
    return any(said) and "usage" not in body


def _dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
