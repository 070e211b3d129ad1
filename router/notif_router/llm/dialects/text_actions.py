"""Agents that write their action as text, and get its result back as the user's next message."""

import re

# Only an agent's harness begins a message so. A person who pastes an error does not.
_RESULT = re.compile(
    r'\s*(?:<returncode>|<tool_response>|\{\s*"returncode"|API output:'
    r"|EXECUTION RESULT|Observation:|Command \w+ returned)",
    re.IGNORECASE,
)
_ACTIONS = (
    re.compile(r"```\w*?(bash|shell|sh)\w*\n(.*?)```", re.DOTALL),
    re.compile(r"<function=([\w.-]{1,60})>(.*)", re.DOTALL),
    re.compile(r"Action: *([\w.-]{1,60})\s+Action Input:(.*)", re.DOTALL),
    # Not a "name" that stands among the arguments.
    re.compile(r'(?:\A[^{]*|"command": *)\{\s*"(?:name|tool|action)": *"([\w.-]{1,60})",(.*)', re.DOTALL),
    re.compile(r"()(?:```\w*\n|<code>)(.*?)(?:```|</code>)", re.DOTALL),
)
_LONGEST_READ = 20_000


def is_a_result(text: str) -> bool:
    return _RESULT.match(text[:100]) is not None


def action_in(text: str) -> tuple[str, str] | None:
    """The tool and its arguments. The thoughts before them differ each time."""
    for pattern in _ACTIONS:
        if found := pattern.search(text[-_LONGEST_READ:]):
            return found[1] or "code", found[2].strip()
    return None
