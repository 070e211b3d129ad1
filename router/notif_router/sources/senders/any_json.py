"""Any JSON body, as the fields of the event that the query names. Plain text is a message."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.sources import as_string
from notif_router.sources.bodies import parse_json, text_of
from notif_router.sources.senders.contract import Firing, Item, Request, severity_named
from notif_router.sources.senders.subjects import is_good_state
from notif_router.support.masking import is_secret_key
from notif_router.support.text import clip, one_line

# Each in the order of preference.
_TITLES = ("title", "subject", "summary")
_TEXTS = ("message", "text", "msg", "description", "body", "content")
_SEVERITIES = ("severity", "level")
_KINDS = ("object_kind", "event", "event_type", "type")
_NAMES = ("name", "full_name", "title", "host", "hostname", "service", "project", "job", "ref", "branch")
_STATES = ("conclusion", "result", "outcome", "status", "state")
_REASONS = ("error", "reason", "failure_reason", "message", "msg", "detail", "summary", "description")
# Who did it, and with which change, varies from one failure of a pipeline to the next.
_ABOUT_PEOPLE = re.compile(r"user|author|sender|actor|owner|pusher|assignee|commit|email", re.IGNORECASE)
_MOST_VALUES, _MOST_NAMES, _LONGEST_VALUE = 500, 3, 200


class _Value(NamedTuple):
    depth: int
    key: str
    text: str


def parse(request: Request) -> list[Item]:
    text = text_of(request.body)
    body = parse_json(request.body) if re.match(r'$|["{]|\[\s*(?:[\[\]{"]|[\d\s,.]*\]$)', text) else text
    event = request.query.get("event", "").strip() or "webhook_message"
    if isinstance(body, str):
        return [Firing({"event": event, "message": body})]

    fields = body if isinstance(body, dict) else {"body": body}
    values = sorted(_values_in(fields, 0, ""), key=lambda value: value.depth)[:_MOST_VALUES]
    said = "\n".join(dict.fromkeys(filter(None, (_text_under(fields, _TITLES), _text_under(fields, _TEXTS)))))
    severity = severity_named(_first(values, _SEVERITIES))
    if severity is None and is_good_state(_first(values, _STATES)):
        severity = "info"
    telling = [it for it in values if not said or (it.depth > 0 and it.key in (*_NAMES, *_STATES, *_REASONS))]
    variant = mask_variable_parts(" ".join(value.text for value in telling))
    arguments = {"event": event, "message": said or _summed_up(values), "severity": severity, "fields": fields}
    return [Firing(arguments, variant=variant)]


def _text_under(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((fields[key].strip() for key in keys if isinstance(fields.get(key), str) and fields[key].strip()), "")


def _values_in(value: object, depth: int, key: str) -> Iterator[_Value]:
    """Its texts, without addresses and secrets."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if not (_ABOUT_PEOPLE.search(name) or is_secret_key(name)):
                yield from _values_in(inner, depth + bool(key), name.lower())
    elif isinstance(value, list):
        for inner in value[:_MOST_NAMES]:
            yield from _values_in(inner, depth + 1, key)
    elif isinstance(value, str) and value.strip() and "://" not in value[:10]:
        yield _Value(depth, key, clip(one_line(as_string(value)), _LONGEST_VALUE))


def _first(values: list[_Value], keys: tuple[str, ...]) -> str:
    found = [value for value in values if value.key in keys]
    return min(found, key=lambda value: (value.depth, keys.index(value.key))).text if found else ""


def _summed_up(values: list[_Value]) -> str:
    """Such as "pipeline billing, main: failed". Where no key is a usual one, the first values stand for it."""
    named = sorted((it for it in values if it.key in _NAMES), key=lambda it: (it.depth, _NAMES.index(it.key)))
    names = ", ".join(list(dict.fromkeys(value.text for value in named))[:_MOST_NAMES])
    subject, outcome = f"{_first(values, _KINDS)} {names}".strip(), [_first(values, _STATES), _first(values, _REASONS)]
    if not any(outcome):
        others = [value for value in values if value.text not in subject]
        outcome = [", ".join(f"{value.key} {value.text}" for value in others[:_MOST_NAMES])]
    return ": ".join(filter(None, [subject, *outcome]))
