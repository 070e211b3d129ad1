"""What judging needs to know of a request, in any dialect."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from notif_router.support.loose_json import as_dict

Dialect = Literal["openai", "anthropic"]

CAP_KEYS = ("max_completion_tokens", "max_output_tokens", "max_tokens")

# The messages of an assistant's thread are stored, not answered.
_CALL = re.compile(r"(?!.*/threads/).*/(?:completions|responses|embeddings|messages)/?")
_PROMPT_KEYS = ("messages", "prompt", "input", "system", "instructions")


class Asked(NamedTuple):
    # The most tokens that the reply may have.
    cap: int | None = None
    tools: frozenset[str] = frozenset()

    @classmethod
    def by(cls, body: Mapping[str, Any]) -> "Asked":
        caps = (cap for key in CAP_KEYS if type(cap := body.get(key)) is int and cap > 0)
        given = body.get("tools")
        # A program that calls a guarded client may pass a tuple.
        tools = map(as_dict, given if isinstance(given, list | tuple) else ())
        names = frozenset(str(as_dict(tool.get("function")).get("name") or tool.get("name")) for tool in tools)
        return cls(next(caps, None), frozenset() if body.get("tool_choice") == "none" else names)


def is_a_call(method: str, path: str) -> bool:
    """Whether a model answers this request, in a dialect that can be judged."""
    return method.upper() == "POST" and bool(_CALL.fullmatch("/" + path.partition("?")[0]))


def dialect_of(path: str, headers: Mapping[str, str]) -> Dialect:
    """Whose shape an error must have."""
    return "anthropic" if "anthropic-version" in headers or path.rstrip("/").endswith("/messages") else "openai"


def prompt_of(body: Mapping[str, Any]) -> list[object]:
    return [body.get(key) for key in _PROMPT_KEYS]
