"""The calls of tools that a request's history holds, with their results, in any dialect."""

import json
import re
from collections.abc import Mapping
from typing import Any

from notif_router.detectors.tool_loops import ToolUse
from notif_router.llm.dialects import text_actions
from notif_router.llm.dialects.reply import parse_json
from notif_router.support.loose_json import as_dict

# Hermes adds its own warning, with a rising count, and replaces old results.
_HERMES_WARNING = "\n\n[Tool loop "
_PLACEHOLDER = re.compile(
    r"\[(?:Old tool (?:output|result)|Duplicate tool output|Tool (?:output|result) (?:cleared|omitted))"
)
# What a harness adds to a result or to the user's turn is not the user's words.
_REMINDER = re.compile(r"\s{0,4}<system-reminder>.*?</system-reminder>", re.DOTALL)
_TIME_TAKEN = re.compile(r'Wall time: [\d.]+|"duration_(?:seconds|ms)": ?[\d.]+')
_NUMBER = re.compile(r"\d+")
_LONGEST_ARGUMENTS_PARSED = 1000
_MOST_MESSAGES = 2000


def tool_uses_in(request: Mapping[str, Any]) -> list[ToolUse]:
    """Empty unless the request ends with results, to which the user has added nothing."""
    messages = request.get("messages") or request.get("input") or request.get("contents")
    if not isinstance(messages, list | tuple) or len(messages) < 2:
        return []
    history = _History()
    for message in messages[-_MOST_MESSAGES:]:
        history.take(_plain(message))
    return history.uses if history.ends_with_a_result else []


class _History:
    def __init__(self) -> None:
        self.uses: list[ToolUse] = []
        self.ends_with_a_result = False
        self._turn = 0
        self._is_asking = False
        self._last_reply = ""
        self._said: set[str] = set()
        # Ids repeat within a run, so a result belongs to the latest call that has its id.
        self._asked: list[ToolUse] = []

    def take(self, message: dict[str, Any]) -> None:
        role, content = message.get("role"), message.get("content", message.get("parts"))
        if role in ("tool", "function"):
            self._answer(message.get("tool_call_id"), message.get("name") or message.get("tool_name"), content)
            return
        if role in ("assistant", "model") or str(message.get("type")).endswith("_call"):
            self._begin_turn()
        for call in map(_plain, message.get("tool_calls") or filter(None, [message.get("function_call")])):
            function = _plain(call.get("function") or call.get("custom")) or call
            self._ask(call.get("id"), function.get("name"), function.get("arguments", function.get("input")))
        parts = content if isinstance(content, list) else [{"text": content}]
        words = "".join([self._take_part(part) for part in (message, *map(_plain, parts))])
        if role == "user" and not self._take_as_a_result(words):
            self._hear(words)
        self._last_reply = words if role in ("assistant", "model") else ""

    def _take_as_a_result(self, words: str) -> bool:
        action = text_actions.is_a_result(words) and text_actions.action_in(self._last_reply)
        if action:
            self._ask("", *action)
            self._answer("", None, words)
        return bool(action)

    def _take_part(self, part: dict[str, Any]) -> str:
        """Gives its text, if it is no call and no result."""
        kind = part.get("type")
        if kind in ("tool_use", "function_call", "custom_tool_call"):
            self._ask(part.get("call_id") or part.get("id"), part.get("name"), part.get("input", part.get("arguments")))
        elif kind in ("shell_call", "local_shell_call"):
            self._ask(part.get("call_id"), "shell", part.get("action"))
        elif kind == "tool_result":
            self._answer(part.get("tool_use_id"), None, part.get("content"), is_error=bool(part.get("is_error")))
        elif kind in (
            "function_call_output",
            "custom_tool_call_output",
            "shell_call_output",
            "local_shell_call_output",
        ):
            self._answer(part.get("call_id"), None, part.get("output"))
        elif call := as_dict(part.get("functionCall")):
            self._ask(call.get("id"), call.get("name"), call.get("args"))
        elif result := as_dict(part.get("functionResponse") or part.get("function_response")):
            self._answer(result.get("id"), result.get("name"), result.get("response"))
        text = part.get("text")
        return text if isinstance(text, str) else ""

    def _begin_turn(self) -> None:
        self.ends_with_a_result = False
        if not self._is_asking:
            self._turn, self._is_asking, self._asked = self._turn + 1, True, []

    def _ask(self, call_id: object, name: object, arguments: object) -> None:
        if isinstance(arguments, str) and len(arguments) <= _LONGEST_ARGUMENTS_PARSED:
            arguments = parse_json(arguments) or arguments
        self._asked.append(
            ToolUse(self._turn, len(self._said), str(call_id or ""), str(name), _as_text(arguments), None)
        )

    def _answer(self, call_id: object, name: object, result: object, *, is_error: bool = False) -> None:
        self._is_asking = False
        fitting = [it for it in self._asked if it.id == call_id] or [
            it for it in self._asked if name in (None, it.tool)
        ]
        if not fitting:
            return
        self._asked.remove(fitting[0])
        text = _without_reminders(_as_text(result)).partition(_HERMES_WARNING)[0]
        text = _TIME_TAKEN.sub("", text[:200]) + text[200:]
        kept = None if _PLACEHOLDER.match(text) else text
        self.uses.append(fitting[0]._replace(result=kept, is_marked_as_an_error=is_error))
        self.ends_with_a_result = True

    def _hear(self, words: str) -> None:
        """A reminder that comes again says nothing new. One that interrupts the work may have another count."""
        follows_an_answer, known = self._is_asking, len(self._said)
        self._is_asking = False
        if words := _without_reminders(words).strip()[:2000]:
            self._said.add(words if follows_an_answer else _NUMBER.sub("", words))
        self.ends_with_a_result &= len(self._said) == known


def _plain(value: Any) -> dict[str, Any]:
    """A program may pass back the objects that its client gave it."""
    return vars(value) if hasattr(value, "model_dump") else as_dict(value)


def _as_text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(_plain(part).get("text"), str) for part in value):
        return "".join(_plain(part)["text"] for part in value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def _without_reminders(text: str) -> str:
    return _REMINDER.sub("", text) if "</system-reminder>" in text else text
