"""A notice as a Mattermost post."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from notif_router.model.posts.notice import (
    Action,
    Block,
    Bullets,
    Code,
    CodeBlock,
    Field,
    FilledTemplate,
    Notice,
    Paragraph,
    Span,
)
from notif_router.transports import markdown
from notif_router.transports.colours import colour_of

# Mattermost cuts a post at 16,383 characters, and a cut fence would turn the rest into live Markdown.
_LONGEST_MESSAGE = 15_000
# Older servers refuse props of over 8,000 characters, and add some keys of their own.
_LONGEST_ATTACHMENT = 7500
_LIMITS_OF_LONG_TEXTS = (2600, 2000, 1500, 1000, 600, 300)
_LIMITS_OF_VALUES = (150, 100, 60, 40)
_FEWEST_FIELDS = 3
_LONGEST_TITLE = 240
_LONGEST_LABEL = 40
_LONGEST_SHORT_FIELD = 42


@dataclass(frozen=True)
class Post:
    # Mentions, or the whole text of a post that has no attachment.
    message: str
    attachment: dict[str, Any] | None = None
    is_urgent: bool = False

    @property
    def props(self) -> dict[str, Any]:
        if self.attachment:
            return {}
        # This stops link previews, which load images. It would hide an attachment, which needs no such help.
        return {"unsafe_links": "true"}


def post_of(notice: Notice, *, minimal: bool = False) -> Post:
    if minimal:
        return Post(_minimal_text(notice))
    if notice.markdown is not None:
        return Post(markdown.tamed(notice.markdown, _LONGEST_MESSAGE))
    return Post(" ".join(notice.mentions), _attachment_that_fits(notice), notice.is_urgent)


def _attachment_that_fits(notice: Notice) -> dict[str, Any]:
    for form in _ever_shorter(notice):
        attachment = _attachment(form)
        if _stored_length(attachment) <= _LONGEST_ATTACHMENT:
            break
    return attachment


def _ever_shorter(notice: Notice) -> Iterator[Notice]:
    """Long texts give way first, then the last fields, then each value. No line of a list is left out."""
    yield notice
    for limit in _LIMITS_OF_LONG_TEXTS:
        notice = _with_limit(notice, limit)
        yield notice
    while len(notice.fields) > _FEWEST_FIELDS:
        notice = replace(notice, fields=notice.fields[:-1])
        yield notice
    for limit in _LIMITS_OF_VALUES:
        yield _with_limit(notice, limit)


def _with_limit(notice: Notice, limit: int) -> Notice:
    blocks = tuple(_shorter_block(block, limit) for block in notice.blocks)
    fields = tuple(Field(label, _shorter_span(value, limit)) for label, value in notice.fields)
    return replace(notice, blocks=blocks, fields=fields)


def _shorter_block(block: Block, limit: int) -> Block:
    match block:
        case CodeBlock(text, own_limit):
            return CodeBlock(text, min(own_limit, limit))
        case Paragraph(line):
            return Paragraph(tuple(_shorter_span(span, limit) for span in line))
        case Bullets(lines):
            return Bullets([tuple(_shorter_span(span, limit) for span in line) for line in lines])


def _shorter_span(span: Span, limit: int) -> Span:
    if isinstance(span, Code | FilledTemplate):
        return span._replace(limit=min(span.limit, limit))
    return span


def _stored_length(attachment: dict[str, Any]) -> int:
    """Mattermost's JSON spells each of <, > and & in six characters."""
    text = json.dumps(attachment, ensure_ascii=False)
    return len(text) + 5 * sum(map(text.count, "<>&"))


def _minimal_text(notice: Notice) -> str:
    if notice.markdown is not None:
        return markdown.code_span(notice.markdown, 300)
    mentions, ids = " ".join(notice.mentions), " · ".join(notice.ids)
    return f"{mentions} **{notice.severity_label}** {markdown.code_span(notice.title)} {ids}".strip()


def _attachment(notice: Notice) -> dict[str, Any]:
    title = markdown.plain(notice.title, _LONGEST_TITLE)
    attachment: dict[str, Any] = {
        # A push notification shows this and nothing else of the attachment.
        "fallback": title if notice.state == "resolved" else f"[{notice.severity_label}] {title}",
        "color": colour_of(notice),
        "title": title,
        "text": markdown.of_blocks(notice.blocks),
        "fields": [_field(field) for field in notice.fields],
        "footer": notice.footer,
    }
    if notice.link:
        attachment["title_link"] = notice.link
    if notice.actions:
        attachment["actions"] = [_button(action) for action in notice.actions]
    return attachment


def _field(field: Field) -> dict[str, Any]:
    title, value = markdown.plain(field.label, _LONGEST_LABEL), markdown.of_span(field.value)
    return {"title": title, "value": value, "short": len(value) <= _LONGEST_SHORT_FIELD}


def _button(action: Action) -> dict[str, Any]:
    # An id with "-" or "_" in it is accepted, and then its clicks are lost.
    integration = {"url": action.url, "context": action.context}
    return {"id": action.id, "type": "button", "name": action.label, "integration": integration}
