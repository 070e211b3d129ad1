"""Chat completions, as OpenAI and those who copy it send them."""

from typing import Any

from notif_router.llm.dialects.reply import Reply, ToolCall, as_arguments, has_error
from notif_router.support.loose_json import as_dict, as_list

_THINKING = ("thinking", "reasoning", "redacted_thinking")
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")
_REASONING_TEXTS = ("text", "summary", "thinking")


class ChatReader:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._has_several_answers = False
        self._tools_by_index: dict[object, ToolCall] = {}

    def take(self, body: dict[str, Any]) -> None:
        reply = self._reply
        reply.add_usage(body.get("usage"))
        reply.add_usage(as_dict(body.get("x_groq")).get("usage"))
        reply.add_model(body.get("model"))
        reply.add_tier(body.get("service_tier"))
        choices = [as_dict(it) for it in as_list(body.get("choices"))]
        if reply.is_stream:
            choices = [it for it in choices if self._is_first_answer(it)]
        if _reports_an_error(body, has_choices=bool(choices)):
            reply.error = reply.error or body
        if choices:
            self._choice(choices[0])
        else:
            reply.has_other_output |= any("embedding" in as_dict(item) for item in as_list(body.get("data"))[:1])

    def _is_first_answer(self, choice: dict[str, Any]) -> bool:
        """With `n`, indexes tell answers apart and each opens with a role. Some servers number their chunks instead."""
        index, reply = str(choice.get("index") or 0), self._reply
        if index != "0" and reply.has_choice and as_dict(choice.get("delta")).get("role") and not reply.pieces:
            self._has_several_answers = True
        return index == "0" or not self._has_several_answers

    def _choice(self, choice: dict[str, Any]) -> None:
        reply = self._reply
        reply.has_choice = True
        is_delta = bool(as_dict(choice.get("delta"))) or (reply.is_stream and bool(reply.pieces))
        message = as_dict(choice.get("delta") if is_delta else choice.get("message"))
        for holder in (choice, message):
            if has_error(holder):
                reply.error = reply.error or holder
        reply.add_finish_reason(choice.get("finish_reason"))
        reply.add_finish_reason(choice.get("native_finish_reason"))
        reply.refused |= bool(message.get("refusal"))
        if message.get("audio") or message.get("images"):
            reply.has_other_output, reply.other_steps = True, reply.other_steps + 1
        self._content(message.get("content", choice.get("text")))
        for key in _REASONING_KEYS:
            self._reasoning(key, message.get(key), is_delta=is_delta)
        calls = as_list(message.get("tool_calls"))
        if not calls and as_dict(message.get("function_call")):
            calls = [{"function": message["function_call"]}]
        for call in calls:
            self._tool_call(as_dict(call), is_delta=is_delta)

    def _content(self, content: Any) -> None:
        for part in content if isinstance(content, list) else [content]:
            kind = as_dict(part).get("type")
            if kind == "tool_use":
                function = {"name": part.get("name"), "arguments": part.get("input")}
                self._tool_call({"id": part.get("id"), "function": function}, is_delta=False)
            elif kind == "refusal":
                self._reply.refused = True
            elif kind in _THINKING:
                self._reply.add_thought(part)
            else:
                self._reply.add_text(as_dict(part).get("text", part))

    def _reasoning(self, key: str, value: object, *, is_delta: bool) -> None:
        reasoning = self._reply.reasoning
        self._reply.add_thought(value)
        if isinstance(value, str) and isinstance(reasoning.get(key), str):
            reasoning[key] += value
        elif isinstance(value, list) and is_delta and isinstance(reasoning.setdefault(key, []), list):
            for part in value:
                _add_part(reasoning[key], as_dict(part))
        elif value is not None:
            reasoning[key] = value

    def _tool_call(self, given: dict[str, Any], *, is_delta: bool) -> None:
        function = as_dict(given.get("function"))
        call_id = str(given.get("id") or "")
        name = str(function.get("name") or "")
        index = str(given.get("index"))
        call = self._tools_by_index.get(index) if is_delta else None
        if call is None or _starts_another_call(call, call_id, name, has_index=given.get("index") is not None):
            call = self._tools_by_index[index] = ToolCall()
            self._reply.tool_calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        call.extras |= {key: value for key, value in given.items() if key not in ("id", "index", "type", "function")}
        call.arguments += as_arguments(function.get("arguments"))


def _add_part(parts: list[Any], part: dict[str, Any]) -> None:
    """A stream sends one block of reasoning in many pieces, and its signature last."""
    last = as_dict(parts[-1]) if parts else {}
    is_same_block = all(last.get(key) == part.get(key) for key in ("type", "index")) and "data" not in part
    if not (last and is_same_block) or last.get("signature"):
        parts.append(part)
        return
    texts = {key: f"{last.get(key) or ''}{part[key]}" for key in _REASONING_TEXTS if isinstance(part.get(key), str)}
    parts[-1] = last | {key: value for key, value in part.items() if value is not None} | texts


def _starts_another_call(current: ToolCall, call_id: str, name: str, *, has_index: bool) -> bool:
    """Gemini gives no index, or the same one for every call. So a new id or a second name starts a new call."""
    if not name or (has_index and not call_id):
        return False
    if call_id and current.id:
        return call_id != current.id
    return bool(current.name)


def _reports_an_error(body: dict[str, Any], *, has_choices: bool) -> bool:
    if (
        has_error(body)
        or (body.get("success") is False and not has_choices)
        or "error" in (body.get("object"), body.get("type"))
    ):
        return True
    if as_dict(body.get("base_resp")).get("status_code") not in (0, "0", None):
        return True
    if as_dict(body.get("Response")).get("Error"):
        return True
    if has_choices or body.get("code") in (0, 200, "0", "200"):
        return False
    said = (body.get(key) for key in ("errors", "detail", "message", "msg", "error_msg", "error_message", "error_code"))
    return any(said) and "usage" not in body
