"""Any JSON body, as the fields of the event that the query names. Plain text is a message."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.masking import is_secret_key
from notif_router.sources import as_string
from notif_router.sources.bodies import parse_json, text_of
from notif_router.sources.senders.contract import Firing, Item, Request, severity_named
from notif_router.sources.senders.subjects import is_bad_state, is_good_state
from notif_router.support.text import clip, one_line

# Each in the order of preference.
_TITLES = ("title", "subject", "summary")
_TEXTS = ("message", "text", "msg", "description", "body", "content")
_SEVERITIES = ("severity", "level")
_KINDS = ("object_kind", "event", "event_type", "type")
_NAMES = ("name", "full_name", "title", "host", "hostname", "service", "project", "job", "ref", "branch")
_STATES = ("conclusion", "result", "outcome", "status", "state", "status_code", "exit_code")
_FLAGS = ("success", "succeeded", "ok", "passed", "healthy")
# Any other number is a measure, or the number of one run.
_TELLING_NUMBER = re.compile(r"code|.*(?:project|repo|repository|host|service|site|monitor|app)_?id")
_IDENTIFIER = re.compile(r"(?:.*(?:run|request|trace|event|delivery|execution))?_?(?:id|uuid)|.*(?:sha|_at|timestamp)")
_LIKE_JSON = re.compile(r'$|\{\s*(?:["}]|$)|"(?:[^"\\]|\\.)*+"$|\[\s*(?:[\[\]{"]|[\d\s,.]*\]$)')
_REASONS = ("error", "reason", "failure_reason", "message", "msg", "detail", "summary", "description")
# Who did it, and with which change, varies from one failure of a pipeline to the next.
_ABOUT_PEOPLE = re.compile(r"user|author|sender|actor|owner|pusher|assignee|commit|email", re.IGNORECASE)
_MOST_VALUES, _MOST_ITEMS, _MOST_NAMES, _LONGEST_VALUE = 500, 20, 3, 200


class _Value(NamedTuple):
    depth: int
    key: str
    text: str


def parse(request: Request) -> list[Item]:
    text = text_of(request.body)
    body = parse_json(request.body) if _LIKE_JSON.match(text) else text
    event = request.query.get("event", "").strip() or "webhook_message"
    if isinstance(body, str):
        return [Firing({"event": event, "message": body})]

    fields = body if isinstance(body, dict) else {"body": body}
    values = sorted(_values_in(fields, 0, ""), key=lambda value: value.depth)[:_MOST_VALUES]
    said = "\n".join(dict.fromkeys(filter(None, (_text_under(fields, _TITLES), _text_under(fields, _TEXTS)))))
    severity = severity_named(_first(values, _SEVERITIES))
    if severity is None and is_good_state(_state(values)):
        severity = "info"
    telling = [it.text for it in values if not said or it.depth > 0 or it.key in _STATES]
    variant = " ".join(text if text.isdecimal() and len(text) < 6 else mask_variable_parts(text) for text in telling)
    arguments = {"event": event, "message": said or _summed_up(values), "severity": severity, "fields": fields}
    return [Firing(arguments, variant=variant)]


def _text_under(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((fields[key].strip() for key in keys if isinstance(fields.get(key), str) and fields[key].strip()), "")


def _values_in(value: object, depth: int, key: str) -> Iterator[_Value]:
    """Its texts and what says how it went, without addresses and secrets."""
    if isinstance(value, dict) and not value.get("allow_failure"):
        for name, inner in value.items():
            if not (_ABOUT_PEOPLE.search(name) or is_secret_key(name)):
                yield from _values_in(inner, depth + bool(key), f"{key}_id" if name == "id" else name.lower())
    elif isinstance(value, list):
        for inner in value[:_MOST_ITEMS]:
            yield from _values_in(inner, depth + 1, key)
    elif isinstance(value, bool) and key in _FLAGS:
        yield _Value(depth, "outcome", "success" if value else "failed")
    elif type(value) is int and (key in _STATES or _TELLING_NUMBER.fullmatch(key)):
        yield _Value(depth, key, str(value))
    elif isinstance(value, str) and value.strip() and "://" not in value[:10] and not _IDENTIFIER.fullmatch(key):
        yield _Value(depth, key, clip(one_line(as_string(value)), _LONGEST_VALUE))


def _state(values: list[_Value]) -> str:
    """A failure comes first, since the "ok" around it may only say that the report was made."""
    return _first([it for it in values if is_bad_state(it.text)], _STATES) or _first(values, _STATES)


def _first(values: list[_Value], keys: tuple[str, ...]) -> str:
    found = [value for value in values if value.key in keys]
    return min(found, key=lambda value: (value.depth, keys.index(value.key))).text if found else ""


def _summed_up(values: list[_Value]) -> str:
    """Such as "pipeline billing, main: failed". Where no key is a usual one, the first values stand for it."""
    named = sorted((it for it in values if it.key in _NAMES), key=lambda it: (it.depth, _NAMES.index(it.key)))
    names = ", ".join(list(dict.fromkeys(value.text for value in named))[:_MOST_NAMES])
    subject, outcome = f"{_first(values, _KINDS)} {names}".strip(), [_state(values), _first(values, _REASONS)]
    if not any(outcome):
        others = [value for value in values if value.text not in subject]
        outcome = [", ".join(f"{value.key} {value.text}" for value in others[:_MOST_NAMES])]
    return ": ".join(filter(None, [subject, *outcome]))
