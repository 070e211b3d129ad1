"""What is wrong with a reply that reports no error."""

import json
import re
from typing import NamedTuple

from notif_router.llm.complaint import read_complaint
from notif_router.llm.dialects.reply import INCOMPLETE, Reply, ToolCall, parse_json
from notif_router.llm.dialects.request import Asked
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase, joined
from notif_router.support.text import clip

WRITE_IN_PARTS = Phrase("The same request would be cut again: write the output in parts.")
THINK_LESS = Phrase("Raise max_tokens, or lower the reasoning effort.")
_LEAKED_CALL = Phrase("A tool call came as text, so no tool was run. Check the server's tool parser.")

# The first pattern found in a finish reason gives the error's kind, whatever the reason's case or suffix.
_FINISH_REASONS = (
    ("malformed", r"malformed|unexpected.tool.call|invalid.tool|repetition"),
    ("context_length", r"context.(?:window|length)|model.length"),
    ("truncated", r"length|max.?(?:output.|completion.|new.)?tokens?|token.?limit|truncat"),
    ("content_filter", r"filter|safety|recitation|prohibited|block|spii|sensitive|refusal|guardrail|moderat"),
    ("timeout", r"time.?out|time.limit|deadline"),
    ("provider_error", r"error|insufficient|abort|cancel|fail|overload"),
)
_LONGEST_HEADING = 200
_LONGEST_TOOL_NAME = 60
_LEAST_OUTPUT_LIMIT = 2000
_UNFINISHED_VALUE = re.compile(r"t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}\\?")
# A tag that is the subject of a sentence opens nothing.
_THOUGHTS = re.compile(r"(?:\s*<(think|thinking)>(?! (?:is|and|tags?|blocks?|est)\b).*?(?:</\1>|\Z))+", re.DOTALL)
_END_OF_A_THOUGHT = re.compile(r"(?<!\w )</think>\Z")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# How the chat templates of open models begin a tool call.
_TOOL_MARKUP = re.compile(
    r"<(?:\w+:)?(?:tool_calls?|function_calls|TOOLCALL)>\s*(?:[\[{<]|[\w.-]+\s*[<({])|<function=[\w.-]+>|<invoke name="
    r"|<[｜|]+(?:DSML[｜|]|tool.calls?.(?:section.)?begin|python_tag|tool_call)|\[TOOL_CALLS\]\s*(?:\[|[\w.-]+[\[{])"
    r"|to=functions\.\w+"
)
_ENDS_AS_A_CALL = re.compile(r"(?:[>}]|[})]\s*\])\Z")
_TALK_OF_MARKUP = re.compile(r"(?i)\b(?:ex[ae]mples?|tags?|balises?|markup|syntaxe?|parser|looks? like)\b")


class Fault(NamedTuple):
    kind: str
    message: str
    retryable: bool


class Tokens(NamedTuple):
    prompt: float | None
    used: float | None


def fault_of(reply: Reply, body: str, tokens: Tokens, asked: Asked) -> Fault | None:
    """None if the reply is sound. The model's own text is never searched for words of failure."""
    answer = _without_thought(reply.text)
    if asked.wants_no_answer and "max_tokens" in reply.finish_reasons and not (answer or tokens.used):
        return None
    if fault := _bad_finish(reply, answer, tokens, asked):
        return fault
    if reply.refused:
        return Fault("content_filter", Phrase("The model refused to answer."), False)
    if reply.is_stream and not (reply.is_done or reply.finish_reasons):
        if reply.pieces or reply.tool_calls:
            return Fault("truncated", Phrase("The stream stopped before its end."), True)
        return Fault("empty", Phrase("The stream stopped before any content."), True)
    # Some servers repair or relabel a cut tool call, and then the count of tokens is the only sign.
    is_at_cap = tokens.used is not None and asked.cap is not None and tokens.used >= asked.cap
    # The provider's own tools each get the whole allowance anew, so with those the count says nothing.
    if is_at_cap and not reply.has_other_output and (reply.tool_calls or not answer):
        return _cut(reply, answer, tokens.used, Phrase("having used all of max_tokens"))
    for call in reply.tool_calls:
        if fault := _bad_tool_call(call, tokens.used):
            return fault
    if reply.is_unreadable:
        return _unreadable(body)
    if reply.tool_calls or reply.has_other_output:
        return None
    return _missing_answer(reply, answer, asked)


def cut_tool(reply: Reply) -> str:
    """The tool that was being called when the reply ended."""
    return clip(reply.tool_calls[-1].name, _LONGEST_TOOL_NAME) if reply.tool_calls else ""


def stops_short(text: str) -> bool:
    """True for the beginning of valid JSON, as against JSON that goes wrong in the middle."""
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip()
        return not rest or error.msg.startswith("Unterminated") or bool(_UNFINISHED_VALUE.fullmatch(rest))
    except (ValueError, RecursionError):
        return False
    return False


def _without_thought(text: str) -> str:
    thought = _THOUGHTS.match(text)
    answer = (text[thought.end() :] if thought else text).strip()
    # A template that opens the block itself leaves only its end in the reply.
    return "" if _END_OF_A_THOUGHT.search(answer) and "<think>" not in answer else answer


def _bad_finish(reply: Reply, answer: str, tokens: Tokens, asked: Asked) -> Fault | None:
    for given in reply.finish_reasons:
        reason = given.removeprefix(INCOMPLETE)
        kind = next((kind for kind, pattern in _FINISH_REASONS if re.search(pattern, reason.lower())), None)
        # Gemini may quote the whole call after the reason's name.
        named = "finish_reason=" + "".join(re.findall(r"^[\w-]{1,40}(?:: ?[A-Z_]{1,40}\b)?", reason))
        if kind == "context_length" or (kind == "truncated" and _filled_the_window(tokens, asked.cap)):
            full = Phrase("The context window is full ({reason}).", reason=named)
            return Fault("context_length", joined(full, Phrase("Shorten the conversation.")), False)
        if kind == "truncated":
            return _cut(reply, answer, tokens.used or asked.cap, Phrase("by the output limit ({reason})", reason=named))
        if kind == "content_filter":
            return Fault(kind, Phrase("The provider's filter stopped the reply ({reason}).", reason=named), False)
        if kind:
            return Fault(kind, Phrase("The provider could not finish the reply ({reason}).", reason=named), True)
        if reason != given:
            return Fault("truncated", Phrase("The reply is incomplete ({reason}).", reason=named), False)
    return None


def _filled_the_window(tokens: Tokens, cap: int | None) -> bool:
    """Limits are round numbers. It was the window if the total is one, and the output itself met no limit."""
    prompt, used = tokens
    if not prompt or used is None or (cap and used >= cap):
        return False
    total = prompt + used
    if _is_a_multiple(used, 512) or _is_a_multiple(used, 500):
        # A provider may lower a large cap to its own, which is never this small.
        return cap is not None and used < _LEAST_OUTPUT_LIMIT and _is_a_multiple(total, 2048)
    return _is_a_multiple(total, 512) or _is_a_multiple(total, 1000) or (used <= 1 and prompt > 1000)


def _is_a_multiple(tokens: float, step: int) -> bool:
    # A server may count one token more or less than it was allowed.
    return any(near > 0 and near % step == 0 for near in (tokens - 1, tokens, tokens + 1))


def _cut(reply: Reply, answer: str, tokens: float | None, how: str) -> Fault:
    details = as_dict(reply.usage.get("completion_tokens_details") or reply.usage.get("output_tokens_details"))
    has_thought = reply.has_thought or details.get("reasoning_tokens") or reply.text.strip()
    if has_thought and not answer and not reply.tool_calls:
        said = Phrase("The model was still thinking when it was cut{at}, {how}.", at=_at_tokens(tokens), how=how)
        return Fault("truncated", joined(said, THINK_LESS), False)
    where = Phrase(" in the call to {tool}", tool=cut_tool(reply)) if cut_tool(reply) else ""
    said = Phrase("The reply was cut{where}{at}, {how}.", where=where, at=_at_tokens(tokens), how=how)
    return Fault("truncated", joined(said, WRITE_IN_PARTS), False)


def _at_tokens(tokens: float | None) -> str:
    return Phrase(" at {tokens:number} tokens", tokens=tokens) if tokens else ""


def _bad_tool_call(call: ToolCall, used: float | None) -> Fault | None:
    if "custom" in call.extras:
        return None
    arguments, name = call.arguments.strip(), clip(call.name, _LONGEST_TOOL_NAME)
    if arguments and parse_json(arguments) is None and arguments != "null":
        if stops_short(arguments):
            said = Phrase("The arguments of the tool {tool} stop short{at}.", tool=name, at=_at_tokens(used))
            return Fault("truncated", joined(said, WRITE_IN_PARTS), False)
        return Fault("malformed", Phrase("The arguments of the tool {tool} are not valid JSON.", tool=name), True)
    if not call.name:
        return Fault("malformed", Phrase("A tool call has no name."), True)
    return None


def _unreadable(body: str) -> Fault:
    # A page may be quoted by its heading. Broken JSON may not, since it holds the answer.
    if body.lstrip().startswith("<"):
        heading = clip(read_complaint(body).reason, _LONGEST_HEADING)
        return Fault("malformed", Phrase("The reply is not valid JSON: {said}", said=heading), True)
    return Fault("malformed", Phrase("The reply is not valid JSON."), True)


def _missing_answer(reply: Reply, answer: str, asked: Asked) -> Fault | None:
    if {"tool_calls", "tool_use", "function_call"}.intersection(reply.finish_reasons):
        return Fault("malformed", Phrase("The reply says that it calls a tool, and has no call."), True)
    if asked.tools and _is_a_leaked_call(answer, asked.tools):
        return Fault("malformed", _LEAKED_CALL, True)
    if answer:
        return None
    if reply.has_thought or reply.text.strip():
        return Fault("empty", Phrase("The reply has only reasoning, and no answer."), True)
    if reply.has_choice:
        return Fault("empty", Phrase("The reply has no text and no tool call."), True)
    return Fault("empty", Phrase("The reply has no choices."), True)


def _is_a_leaked_call(answer: str, tools: frozenset[str]) -> bool:
    """An answer that talks about such markup has it in code, introduces it, or goes on with its sentence."""
    if answer.startswith(("{", "[")) and (whole := parse_json(answer)):
        call = as_dict(whole[0] if isinstance(whole, list) else whole)
        return str(call.get("name")) in tools and not call.keys().isdisjoint(("arguments", "parameters"))
    prose = _CODE.sub(" code ", answer)
    markup = _TOOL_MARKUP.search(prose)
    if markup is None:
        return False
    before = prose[: markup.start()]
    starts_a_line = not before.rpartition("\n")[2].strip()
    names_a_tool = any(tool in answer[answer.find(markup[0]) :] for tool in tools)
    is_introduced = bool(_TALK_OF_MARKUP.search(before))
    if _ENDS_AS_A_CALL.search(answer):
        return names_a_tool or (starts_a_line and not is_introduced)
    # A model may go on as if the tool had run, or leave the call open.
    is_in_a_sentence = bool(re.match(r"[^\n]*[>}] +[a-z]", prose[markup.start() :]))
    is_explained = is_in_a_sentence or _TALK_OF_MARKUP.search(prose)
    return names_a_tool and starts_a_line and not is_explained
