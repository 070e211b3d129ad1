"""What judging needs to know of a request, in any dialect."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from notif_router.support.loose_json import as_dict

Dialect = Literal["openai", "anthropic", "gemini", "ollama"]

CAP_KEYS = ("max_completion_tokens", "max_output_tokens", "max_tokens")

# The messages of an assistant's thread are stored, not answered.
_CALL = re.compile(r"(?!.*/threads/).*/(?:completions|responses|embeddings|messages)/?")
_OF_GEMINI = re.compile(r".*/(?:models|tunedModels)/([^/:]+)(?::|%3[aA])(?:generateContent|streamGenerateContent)")
_OTHER_WORK = re.compile(
    r".*(?:/images/\w+|/audio/(?:speech|transcriptions|translations)|/rerank|/videos"
    r"|:predict|:embedContent|:batchEmbedContents)/?"
)
_MODEL_IN_A_PATH = re.compile(r"/(?:models|tunedModels)/([^/:]+)(?::|%3[aA])\w+$")
_OF_OLLAMA = re.compile(r".*/api/(?:chat|generate|embed)/?")
_PROMPT_KEYS = (
    "messages",
    "prompt",
    "input",
    "system",
    "instructions",
    "contents",
    "systemInstruction",
    "system_instruction",
)


class Asked(NamedTuple):
    # The most tokens that the reply may have.
    cap: int | None = None
    tools: frozenset[str] = frozenset()
    # With `max_tokens: 0`, Anthropic only warms its cache.
    wants_no_answer: bool = False

    @classmethod
    def by(cls, body: Mapping[str, Any]) -> "Asked":
        own_caps = (
            as_dict(body.get("generationConfig")).get("maxOutputTokens"),
            as_dict(body.get("options")).get("num_predict"),
        )
        caps = (cap for cap in (*map(body.get, CAP_KEYS), *own_caps) if type(cap) is int and cap > 0)
        given = body.get("tools")
        # A program that calls a guarded client may pass a tuple.
        tools = map(as_dict, given if isinstance(given, list | tuple) else ())
        names = frozenset(str(as_dict(tool.get("function")).get("name") or tool.get("name")) for tool in tools)
        offered = frozenset() if body.get("tool_choice") == "none" else names
        return cls(next(caps, None), offered, wants_no_answer=body.get("max_tokens") == 0)


def is_a_call(method: str, path: str) -> bool:
    """Whether a model answers this request, in a dialect that can be judged."""
    path = "/" + path.partition("?")[0]
    return method.upper() == "POST" and any(it.fullmatch(path) for it in (_CALL, _OF_GEMINI, _OF_OLLAMA))


def is_other_work(method: str, path: str) -> bool:
    """Whether a model makes something that cannot be judged, such as an image or speech."""
    return method.upper() == "POST" and bool(_OTHER_WORK.fullmatch(path))


def model_in(path: str) -> str | None:
    """Gemini names it there, and not in the body."""
    found = _MODEL_IN_A_PATH.search(path)
    return found[1] if found else None


def dialect_of(path: str, headers: Mapping[str, str]) -> Dialect:
    """Whose shape an error must have."""
    if _OF_GEMINI.fullmatch(path):
        return "gemini"
    if _OF_OLLAMA.fullmatch(path):
        return "ollama"
    return "anthropic" if "anthropic-version" in headers or path.rstrip("/").endswith("/messages") else "openai"


def prompt_of(body: Mapping[str, Any]) -> list[object]:
    return [body.get(key) for key in _PROMPT_KEYS]
