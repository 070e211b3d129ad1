"""The one shape into which a reply of any dialect is gathered. Nothing here trusts a provider's types."""

import json
from dataclasses import dataclass, field
from typing import Any

from notif_router.support.loose_json import as_dict

# Before a finish reason, it says that the reply is not whole, whether or not we know that reason.
INCOMPLETE = "incomplete "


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
    # In characters, where the reasoning is shown.
    thought_size: int = 0
    # Events that bring something else than text, reasoning or a call of the caller's tools.
    other_steps: int = 0
    service_tier: str = ""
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

    @property
    def steps(self) -> int:
        """It changes whenever the reply makes progress."""
        arguments = len(self.tool_calls[-1].arguments) if self.tool_calls else 0
        return len(self.pieces) + len(self.tool_calls) + arguments + self.thought_size + self.other_steps

    def add_thought(self, text: object) -> None:
        if text:
            self.has_thought = True
            self.thought_size += len(text) if isinstance(text, str) else 1

    def add_tier(self, tier: object) -> None:
        if isinstance(tier, str) and tier:
            self.service_tier = tier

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
