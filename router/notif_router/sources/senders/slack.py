"""What a tool would post to an incoming webhook of Slack or Mattermost."""

import re
from collections.abc import Iterator
from typing import Any

from notif_router.incidents.cases.places import fields_that_say_where
from notif_router.sources import as_string
from notif_router.sources.bodies import form_field_or_body, parse_json
from notif_router.sources.senders import subjects
from notif_router.sources.senders.contract import Firing, Item, Request
from notif_router.support.loose_json import as_dict, as_list
from notif_router.support.phrases import Phrase

# Slack writes a link as <address|label>, and a mention as <!here> or <@U123|name>.
_ANGLED = re.compile(r"<((?:https?://|mailto:|[!@#])[^<>|]*)(?:\|([^<>]*))?>")
_HEX_COLOUR = re.compile(r"#?([0-9a-f]{6})")
_WORDS_OF_A_BANNER = 5
_LINES_OF_A_HEADING = 4
_NAMED_COLOURS = {"danger": "error", "warning": "warning", "good": "info"}


def parse(request: Request) -> list[Item]:
    body = as_dict(parse_json(form_field_or_body(request.body, request.content_type, "payload")))
    attachments = [as_dict(attachment) for attachment in as_list(body.get("attachments"))]
    texts = [as_string(body.get("text")), *_texts_of_blocks(body.get("blocks"))]
    for attachment in attachments:
        texts += _texts_of_attachment(attachment)
    # Beside blocks, `text` often repeats one of them.
    lines = _without_a_banner(list(dict.fromkeys(_plain(text) for text in texts if text.strip())), body)
    message = "\n".join(lines)
    fields = _fields(attachments)
    if link := next(_links_of_buttons(body.get("blocks")), None):
        fields.setdefault("link", link)
    if not message and not fields:
        raise ValueError(Phrase('expected a message for Slack or Mattermost: it has "text", "attachments" or "blocks"'))

    # The routing file alone chooses the channel, but it may match on the one that was asked for.
    fields |= {name: body[name] for name in ("channel", "username") if body.get(name)}
    severities = {_severity_of(as_string(attachment.get("color")).lower()) for attachment in attachments}
    severity = next((it for it in ("error", "warning", "info") if it in severities), None)
    item = Firing({"event": "webhook_message", "message": message, "severity": severity, "fields": fields})
    where = " ".join(value for _, value in fields_that_say_where(fields))
    heading = _heading(message.splitlines())
    if severity == "info" or (severity is None and subjects.is_good_state(heading)):
        return [item._replace(ends=subjects.subject_of(f"{heading}\n{where}"))]
    return [item._replace(about=subjects.subject_of(f"{heading}\n{where}\n{message}"))]


def _heading(lines: list[str]) -> str:
    """The fewest lines that say what the message is about, and how that stands."""
    for count in range(1, _LINES_OF_A_HEADING + 1):
        heading = "\n".join(lines[:count])
        if subjects.says_how_it_stands(heading) and subjects.names_something(heading):
            return heading
    return "\n".join(lines[:2])


def _without_a_banner(lines: list[str], body: dict[str, Any]) -> list[str]:
    """A tool's name is no title. Any other heading is joined to what follows, since it may be the subject."""
    heading = subjects.without_markup(lines[0]) if len(lines) > 1 else ""
    if len(lines) < 2 or subjects.says_how_it_stands(heading):
        return lines
    if heading.lower() in ("", as_string(body.get("username")).lower()):
        return lines[1:]
    if len(heading.split()) > _WORDS_OF_A_BANNER * (2 if subjects.says_how_it_stands(lines[1]) else 1):
        return lines
    return [f"{heading} — {lines[1]}", *lines[2:]]


def _texts_of_attachment(attachment: dict[str, Any]) -> list[str]:
    texts = [as_string(attachment.get(name)) for name in ("pretext", "title", "text")]
    texts += _texts_of_blocks(attachment.get("blocks"))
    texts += [as_string(it.get("value")) for it in _fields_of(attachment) if not it.get("title")]
    return texts if any(texts) else [as_string(attachment.get("fallback"))]


def _texts_of_blocks(blocks: object) -> Iterator[str]:
    for block in map(as_dict, as_list(blocks)):
        kind = as_string(block.get("type"))
        if kind in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
            spans = map(as_dict, as_list(block.get("elements")))
            yield "".join(str(span.get("text") or span.get("url") or "") for span in spans)
        elif kind == "table":
            yield from (" | ".join(filter(None, _texts_of_blocks(row))) for row in as_list(block.get("rows")))
        elif kind == "image":
            yield as_string(block.get("alt_text"))
        elif kind != "actions":
            yield as_string(as_dict(block.get("text")).get("text") or block.get("text"))
            yield from _texts_of_blocks(block.get("fields"))
            yield from _texts_of_blocks(block.get("elements"))


def _links_of_buttons(blocks: object) -> Iterator[str]:
    for block in map(as_dict, as_list(blocks)):
        for element in map(as_dict, [block.get("accessory"), *as_list(block.get("elements"))]):
            if element.get("type") == "button" and element.get("url"):
                yield as_string(element["url"])


def _fields(attachments: list[dict[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for attachment in attachments:
        if link := as_string(attachment.get("title_link")):
            fields.setdefault("link", link)
        for field in _fields_of(attachment):
            if title := as_string(field.get("title")):
                fields.setdefault(title, _plain(as_string(field.get("value"))))
    return fields


def _fields_of(attachment: dict[str, Any]) -> list[dict[str, Any]]:
    return [as_dict(field) for field in as_list(attachment.get("fields"))]


def _plain(text: str) -> str:
    text = _ANGLED.sub(_spelt_out, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _spelt_out(angled: re.Match[str]) -> str:
    target, label = angled.groups()
    if target[0] in "!@#":
        return label or target.replace("!", "@", 1)
    return f"{label} ({target})" if label and label != target else target


def _severity_of(colour: str) -> str | None:
    """Red is an error, yellow or orange a warning, and green is news."""
    found = _HEX_COLOUR.fullmatch(colour)
    if found is None:
        return _NAMED_COLOURS.get(colour)
    red, green, blue = bytes.fromhex(found[1])
    if green > max(red, blue):
        return "info"
    if red <= 1.5 * blue:
        return None
    return "warning" if green > red / 2 else "error"
