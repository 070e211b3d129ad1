"""The error of a span, without what it quotes of a prompt or of the data."""

import re
from collections.abc import Sequence

from notif_router.llm.privacy import with_common_words_only, without_prompt
from notif_router.masking import MASK
from notif_router.sources.n8n.items import cause_in_an_id
from notif_router.sources.n8n.quotations import without_quotations
from notif_router.sources.traces.spans import Span
from notif_router.sources.traces.waiting import Fault

_LONGEST_READ = 6000
_MOST_PRIVATE_CHARACTERS = 1_000_000
_ABOUT_A_MODEL = ("gen_ai.", "llm.", "ai.", "pydantic_ai.", "openinference.", "traceloop.", "input.value")
_PROMPT = re.compile(r"messages|\.prompt|input\.value|entity\.input")
_PROMPT_OR_ARGUMENTS = re.compile(rf"{_PROMPT.pattern}|arguments")
# One lower-case word in quotes is the name of a key or of a column.
_QUOTED = re.compile(r"""(?<!\w)(["'`“«])(?![a-z_.]+["'`”»])[^"'`”»]{4,}(?:["'`”»]|$)""")


def fault_of(span: Span, below: Fault | None, trace: Sequence[Span], *, has_called_a_model: bool) -> Fault:
    """`trace` has the spans of the same trace that came with it."""
    error_type, message = span.exception()
    message = message.removeprefix(f"{error_type}: ")[:_LONGEST_READ]
    if below and (not message or cause_in_an_id(message) == below.digest):
        return below
    if not message and (status := span.text("http.response.status_code") or span.text("http.status_code")):
        message = f"HTTP {status}"
    step = span.text("n8n.node.name") or span.sent.name
    return Fault(error_type, _masked(message, span, trace, has_called_a_model), step, cause_in_an_id(message))


def _masked(message: str, span: Span, trace: Sequence[Span], has_called_a_model: bool) -> str:
    named = [pair for other in trace for pair in other.unlisted_texts()]
    private = [text for _, text in named]
    node_type = span.text("n8n.node.type")
    has_called_a_model |= "langchain" in node_type and ".tool" not in node_type
    names = [*(name for name, _ in named), *(name for other in trace for name in other.listed)]
    if not (has_called_a_model or any(name.startswith(_ABOUT_A_MODEL) for name in names)):
        return without_quotations(_QUOTED.sub(MASK, message), private[:200])
    # A model's error may quote its prompt, and a tool's its arguments.
    needed, model = _PROMPT if has_called_a_model else _PROMPT_OR_ARGUMENTS, span.text("gen_ai.request.model")
    if any(needed.search(name) for name, _ in named) and sum(map(len, private)) <= _MOST_PRIVATE_CHARACTERS:
        return without_prompt(message, private, model=model)
    return with_common_words_only(message, model)
