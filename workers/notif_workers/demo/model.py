"""A stand-in for a model, which writes what it is asked for and is cut at a token limit."""

import itertools
import re
from typing import Any

OUTPUT_LIMIT = 1000
SECTIONS = [f"Lesson {number}" for number in range(1, 13)]
# The seventh is too long for one reply even on its own.
_WORDS = {title: 1400 if title == "Lesson 7" else 350 for title in SECTIONS}


def completion(request: dict[str, Any]) -> dict[str, Any]:
    """A word counts as a token."""
    asked = request["messages"][-1]["content"]
    if "tools" in request:
        return _cut_tool_call(request["tools"][0]["function"]["name"])
    section, share = re.search(r"Write section \d+: (.*)", asked), re.search(r"into (\d+) equal parts", asked)
    wanted = (_WORDS[section[1]] if section else sum(_WORDS.values())) // (int(share[1]) if share else 1)
    filler = itertools.cycle("each short part is checked and saved before the next begins.".split())  # noqa: SIM905
    words = list(itertools.islice(filler, min(wanted, OUTPUT_LIMIT)))
    choice = {"message": {"content": " ".join(words)}, "finish_reason": "length" if wanted > len(words) else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": len(asked.split()), "completion_tokens": len(words)}}


def _cut_tool_call(tool: str) -> dict[str, Any]:
    """The arguments stop in the middle of a string, as they do when a model runs out of tokens."""
    function = {"name": tool, "arguments": '{"path": "course.md", "content": "# Lesson 1. Each short part is'}
    message = {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
    usage = {"prompt_tokens": 40, "completion_tokens": OUTPUT_LIMIT}
    return {"choices": [{"message": message, "finish_reason": "length"}], "usage": usage}
