"""The one shape into which a reply of any dialect is gathered. Nothing here trusts a provider's types."""

import json
from dataclasses import dataclass, field
from typing import Any

from notif_router.support.loose_json import as_dict


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    # What some providers need to be sent back, such as Gemini's thought signature.
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass
class Reply:
    pieces: list[str] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    finish_reasons: list[str] = field(default_factory=list)
    usage: dict[str, Any] = field(default_factory=dict)
    model: str = ""
    # The keys of a chat message that hold the model's reasoning, as the provider wants them back.
    reasoning: dict[str, Any] = field(default_factory=dict)
    has_thought: bool = False
    refused: bool = False
    # It has a result that is neither text nor a call of the caller's tools: audio, a vector, a job under way.
    has_other_output: bool = False
    has_choice: bool = False
    # The first part of the reply that reports an error.
    error: Any = None
    is_stream: bool = False
    is_done: bool = False
    # The body, or an event in the middle of the stream, is not JSON.
    is_unreadable: bool = False

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def add_text(self, text: object) -> None:
        if isinstance(text, str) and text:
            self.pieces.append(text)

    def add_usage(self, usage: object) -> None:
        self.usage |= {name: value for name, value in as_dict(usage).items() if value is not None}

    def add_finish_reason(self, reason: object) -> None:
        if isinstance(reason, str) and reason.strip().lower() not in ("", "null", "none"):
            self.finish_reasons.append(reason.strip())

    def add_model(self, model: object) -> None:
        if isinstance(model, str) and model:
            self.model = model


def parse_json(text: str) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def as_arguments(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def has_error(holder: dict[str, Any]) -> bool:
    """`"error": null`, `{}` and `{"code": 0, "message": ""}` are how some gateways say that there is none."""
    error = holder.get("error")
    if not isinstance(error, dict):
        return bool(error)
    return any(error.values()) and str(error.get("message")).lower() not in ("success", "ok")
