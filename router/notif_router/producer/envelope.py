"""Build the stored form of an event: one line of JSON, in format 1, of at most 64 KiB."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Mapping
from functools import lru_cache

from notif_router import settings
from notif_router.limits import EVENT_BYTES, FORMAT
from notif_router.producer.receipt import UnusableEventError, new_id
from notif_router.producer.repair import Repair, copy_of, to_text, traceback_of
from notif_router.store.tags import tag_of
from notif_router.support.swallow import swallow
from notif_router.support.text import clip, one_line, shorten

_KEYWORDS = frozenset(("event", "message", "source", "severity", "event_id", "fingerprint", "mode", "error", "fields"))
_SEVERITIES = {
    alias: severity
    for severity, aliases in {
        "info": "info information notice debug success 10 20",
        "warning": "warning warn 30",
        "error": "error err exception 40",
        "critical": "critical crit fatal emergency 50",
    }.items()
    for alias in aliases.split()
}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Envelope:
    __slots__ = ("id", "payload", "tag")

    def __init__(self, id: str, payload: bytes, tag: str) -> None:
        self.id = id
        self.payload = payload
        self.tag = tag


def seal_message(channel: object, text: object, **keywords: object) -> Envelope:
    name, body = label(channel, 200), "" if text is None else to_text(text)
    if not name or not body.strip():
        raise UnusableEventError("the text is empty" if name else "no channel is named")
    return seal({"event": "message", "message": body, **keywords}, post_to=name)


def seal(arguments: object, post_to: str | None = None, *, keep: Mapping[str, object] | None = None) -> Envelope:
    """`arguments` are those of `emit`; a key that it does not name is a field. `keep` is an earlier id and time."""
    if type(arguments) is not dict:
        arguments = _as_dict(arguments)
    name = label(arguments.get("event"), 100)
    if not name:
        raise UnusableEventError('the event has no name: pass one such as "llm_error"')
    source = label(arguments.get("source"), 100) or label(settings.default_source(), 100)
    record: dict[str, object] = {"v": FORMAT, "id": new_id(), "at": time.time(), "event": name}
    record["source"] = source
    fields = _fields(arguments)

    message, error = arguments.get("message"), arguments.get("error")
    if error is None and isinstance(message, BaseException):
        error = message
    if isinstance(error, BaseException):
        record["error"] = traceback_of(error)
        fields.setdefault("error_type", to_text(type(error).__name__, 100))
        if message is None or (type(message) is str and not message):
            message = error
    elif error is not None:
        record["error"] = _body(error)
    if message is not None:
        record["message"] = _body(message)

    if severity := label(arguments.get("severity"), 100):
        if severity.lower() in _SEVERITIES:
            record["severity"] = _SEVERITIES[severity.lower()]
        else:
            fields.setdefault("unknown_severity", severity)
    if mode := label(arguments.get("mode"), 40) or label(settings.setting("ROUTER_MODE") or None, 40):
        record["mode"] = mode.lower()
    if event_id := _identity(arguments.get("event_id")):
        record["event_id"] = event_id
        record["id"] = _digest(f"{source}\0{name}\0{event_id}")
    if fingerprint := _identity(arguments.get("fingerprint")):
        record["fingerprint"] = fingerprint
    if post_to is not None:
        record["post_to"] = post_to
    if fields:
        record["fields"] = fields
    record |= keep or {}
    return Envelope(str(record["id"]), _fit(record), tag_of(record))


def _as_dict(arguments: object) -> dict[str, object]:
    if not isinstance(arguments, Mapping):
        raise UnusableEventError(f"expected a dict of emit's arguments, not {type(arguments).__name__}")
    with swallow("reading an event's arguments", foreign=True) as reading:
        return dict(arguments.items())
    raise UnusableEventError(f"the event could not be read ({type(reading.error).__name__})")


def label(value: object, limit: int) -> str:
    if value is None:
        return ""
    if type(value) is str and len(value) <= 100:
        return _short_label(value, limit)
    if type(value) is not str and hasattr(type(value), "__members__"):
        value = getattr(value, "value", value)
    return clip(one_line(to_text(value, 10 * limit)), limit)


@lru_cache(maxsize=512)
def _short_label(text: str, limit: int) -> str:
    """A program uses the same few names again and again."""
    return clip(one_line(to_text(text)), limit)


def _body(value: object) -> str:
    if type(value) is not str and isinstance(value, Mapping | list | tuple):
        value = json.dumps(Repair().value(value), ensure_ascii=False)
    return to_text(value)


def _identity(value: object) -> str:
    """Text that two different values never share, even when masking or shortening would make them alike."""
    if value is None:
        return ""
    text = to_text(value, 200)
    return text if not isinstance(value, str) or text == value else f"{text[:100]}#{_digest(value)}"


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _fields(arguments: Mapping[str, object]) -> dict[str, object]:
    repair = Repair()
    from_keywords = repair.mapping({key: value for key, value in arguments.items() if key not in _KEYWORDS})
    given = arguments.get("fields")
    if given is None:
        return from_keywords
    if not isinstance(given, Mapping):
        repaired = repair.value(given)
        if isinstance(repaired, dict):
            return repaired | from_keywords
        return {"fields": repaired} | from_keywords
    with swallow("reading an event's fields", foreign=True) as reading:
        given = copy_of(given)
    if reading.error is not None:
        return {"fields": f"<unreadable {type(given).__name__}>"} | from_keywords
    return repair.mapping(given) | from_keywords


def _fit(record: dict[str, object]) -> bytes:
    """Shorten the longest values first, so that the short fields which routes match on stay whole."""
    payload, limit = _encode(record).encode(), EVENT_BYTES
    while len(payload) > EVENT_BYTES:
        limit = limit * 3 // 4
        smaller = dict(record)
        for key in ("message", "error"):
            if key in record:
                smaller[key] = shorten(str(record[key]), max(limit, 2000))
        if isinstance(fields := record.get("fields"), dict):
            kept = fields if limit > 200 else _shortest(fields, limit)
            smaller["fields"] = {name: _shrink(value, max(limit, 200)) for name, value in kept.items()}
        payload = _encode(smaller).encode()
    return payload


def _shortest(fields: dict[str, object], number: int) -> dict[str, object]:
    kept = sorted(fields.items(), key=lambda field: len(_encode(field[1])))[:number]
    return dict(kept) | {"…": f"{len(fields) - len(kept)} more were left out"} if len(kept) < len(fields) else fields


def _shrink(value: object, limit: int) -> object:
    if isinstance(value, dict | list):
        text = _encode(value)
        return value if len(text) <= limit else shorten(text, limit)
    return shorten(value, limit) if isinstance(value, str) else value
