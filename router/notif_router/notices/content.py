"""What a notice shows of its event: the message, the fields and the links."""

from collections.abc import Iterable
from urllib.parse import quote

from notif_router.model.events import LINK_FIELDS, TELLING_FIELDS, Event, as_text
from notif_router.model.posts.notice import (
    Block,
    Code,
    CodeBlock,
    Field,
    FilledTemplate,
    Line,
    Link,
    Paragraph,
    Span,
    Text,
)
from notif_router.model.rule import StoredRule
from notif_router.notices.headline import from_template, headline
from notif_router.notices.kinds import advice_for, kind_of
from notif_router.notices.words import Words
from notif_router.support.display import printable, web_address
from notif_router.support.phrases import Phrase, first_sentence, later_sentences
from notif_router.support.text import clip

_RUNBOOK_FIELD = "runbook_url"
_HIDDEN_FIELDS = ("audience", "stderr")
# The message has these, or they tell a reader nothing. `explain` shows them.
_HIDDEN_BY_EVENT = {"llm_error": ("latency_ms",), "llm_budget": ("budget", "spent", "limit", "unit", "per")}
_FIELD_LABELS = {
    "workflow": Phrase("Workflow"),
    "node": Phrase("Node"),
    "step": Phrase("Step"),
    "kind": Phrase("Kind"),
    "model": Phrase("Model"),
    "provider": Phrase("Provider"),
    "status": Phrase("Status"),
    "error_type": Phrase("Error type"),
    "attempts": Phrase("Attempts"),
    "tool": Phrase("Tool"),
    "tokens": Phrase("Tokens"),
    "times": Phrase("Calls"),
    "cost": Phrase("Cost"),
    "times_cut": Phrase("Times cut"),
    "exit_code": Phrase("Exit code"),
    "seconds": Phrase("Duration"),
    "stale_seconds": Phrase("Silent for"),
    "iteration": Phrase("Iteration"),
    "platform": Phrase("Platform"),
    "execution_id": Phrase("Execution"),
    "execution": Phrase("Execution"),
    "run_id": Phrase("Run"),
    "session": Phrase("Session"),
}
# So that a title fits a phone's notification. The rest of it is in the post's text.
LONGEST_TITLE = 120
_ROOM_FOR_A_PREFIX = 20
_MOST_FIELDS = 10
_MOST_OTHER_FIELDS = 40
_LONGEST_BLOCK = 3500
_LONGEST_RUNBOOK = 1000


def paragraph(lines: Iterable[Line], separator: str = " ") -> list[Block]:
    """One paragraph, or none when there is nothing to put in it."""
    spans: list[Span] = []
    for line in lines:
        if spans:
            spans.append(Text(separator))
        spans += line
    return [Paragraph(tuple(spans))] if spans else []


def message_blocks(event: Event, rule: StoredRule, count: int, words: Words) -> list[Block]:
    """What the title has said in full is left out."""
    if pieces := from_template(rule.text, words.event(event), rule, count):
        return [Paragraph((FilledTemplate(pieces, 2 * _LONGEST_BLOCK),))]
    if not rule.details:
        return [Paragraph(words.line("Details are not posted in this channel."))]

    detail = event.error or as_text(event.fields.get("stderr") or "")
    message = words.show(first_sentence(event.said))
    texts = [detail] if event.message.strip() in detail else [message, detail]
    texts = [text for text in texts if text.strip()]
    is_news = event.is_business or rule.severity == "info"
    if not texts and not is_news and not (event.fields and rule.title):
        return [Paragraph(words.line("No message was given."))]
    title = headline(event, rule, words, count)[: LONGEST_TITLE - _ROOM_FOR_A_PREFIX]
    texts = [text for text in texts if text.strip() not in title]
    if event.is_business and not detail:
        return [Paragraph((FilledTemplate(["", text], 2 * _LONGEST_BLOCK),)) for text in texts]
    return [CodeBlock(text, _LONGEST_BLOCK) for text in texts]


def what_to_do(event: Event, rule: StoredRule, words: Words) -> list[Block]:
    """What our own message goes on to say, or else the usual advice for its kind."""
    advice = later_sentences(event.said) or ("" if rule.runbook else advice_for(event))
    return [Paragraph(words.line("**What to do:** {advice}", advice=advice))] if advice and rule.details else []


def runbook(event: Event, rule: StoredRule, words: Words) -> list[Line]:
    pieces, label = from_template(rule.runbook, event, rule, 1), words("Runbook")
    if not pieces:
        own = web_address(event.fields.get(_RUNBOOK_FIELD)) if rule.details else None
        return [(Link(label, own),)] if own else []
    if address := _as_address(pieces):
        return [(Link(label, address),)]
    return [(*words.line("**Runbook:** "), FilledTemplate(pieces, _LONGEST_RUNBOOK))]


def _as_address(pieces: list[str]) -> str | None:
    """A filled template is an address when one value is all of it, or when the operator's text begins one."""
    if len(pieces) == 3 and not pieces[0] and not pieces[2]:
        return web_address(pieces[1])
    address = ""
    for index, piece in enumerate(pieces):
        is_value = index % 2 == 1
        if is_value:
            address += quote(printable(clip(piece, _LONGEST_RUNBOOK // 2)), safe="/")
        else:
            address += printable(piece)
    return web_address(clip(address, _LONGEST_RUNBOOK))


def link_of(event: Event, rule: StoredRule) -> str | None:
    return event.link if rule.details else None


def fields_of(event: Event, rule: StoredRule, words: Words) -> list[Field]:
    fields = [Field(words("Source"), Code(event.source))]
    if not rule.details:
        return fields
    values = _shown_values(event, words)
    for name, value in values[:_MOST_FIELDS]:
        fields.append(Field(words.show(_FIELD_LABELS.get(name, name)), Code(value)))
    if others := values[_MOST_FIELDS:][:_MOST_OTHER_FIELDS]:
        text = ", ".join(f"{name}={value[:40]}" for name, value in others)
        fields.append(Field(words("Other fields"), Code(text, 400)))
    return fields


def _shown_values(event: Event, words: Words) -> list[tuple[str, str]]:
    """The telling fields come first. A link is left out, since it is shown as one."""
    hidden, fields = (*_HIDDEN_FIELDS, *_HIDDEN_BY_EVENT.get(event.event, ())), dict(event.fields)
    if kind := kind_of(event):
        fields["kind"] = words(kind.name)
    if event.event == "llm_error" and fields.get("status") == 200:
        del fields["status"]
    values = []
    for name in dict.fromkeys([*TELLING_FIELDS, *fields]):
        value = fields.get(name)
        is_link = name in (*LINK_FIELDS, _RUNBOOK_FIELD) and web_address(value)
        if name in ("seconds", "stale_seconds") and isinstance(value, int | float) and 1 <= value < 1e9:
            value = words.duration(value)
        if value not in (None, "") and not is_link and name not in hidden:
            values.append((name, as_text(value)))
    return values
