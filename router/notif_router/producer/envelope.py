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
from notif_router.producer.runs import context
from notif_router.store.ingest.tags import tag_of
from notif_router.support.phrases import Phrase, to_stored
from notif_router.support.swallow import swallow
from notif_router.support.text import clip, one_line, shorten

KEYWORDS = frozenset(("event", "message", "source", "severity", "event_id", "fingerprint", "mode", "error", "fields"))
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
_LONGEST_NAME = 100
_LONGEST_MODE = 40
_LONGEST_CHANNEL = 200
_LONGEST_IDENTITY = 200
# However large an event is, its message and error keep this many characters, and each remaining field the second.
_SHORTEST_BODY = 2000
_SHORTEST_FIELD = 200
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Envelope:
    __slots__ = ("id", "payload", "tag")

    def __init__(self, id: str, payload: bytes, tag: str) -> None:
        self.id = id
        self.payload = payload
        self.tag = tag


def seal_message(channel: object, text: object, **keywords: object) -> Envelope:
    name = label(channel, _LONGEST_CHANNEL)
    if not name:
        raise UnusableEventError(Phrase("no channel is named"))
    body = "" if text is None else to_text(text)
    if not body.strip():
        raise UnusableEventError(Phrase("the text is empty"))
    return seal({"event": "message", "message": body, **keywords}, post_to=name)


def seal_recovery(arguments: Mapping[str, object], *, keep: Mapping[str, object] | None = None) -> Envelope:
    """It has no severity, since a critical would be read before the failures that were sent ahead of it."""
    given = {key: value for key, value in arguments.items() if key not in ("severity", "error")}
    if isinstance(given.get("message"), BaseException):
        given["message"] = to_text(given["message"])
    # A job may give its failure and its recovery the same id, and both must count.
    if event_id := _identity(given.get("event_id")):
        given["event_id"] = f"{event_id} recovered"
    return seal(given, keep={"recovered": True, **(keep or {})})


def seal_in_its_run(arguments: object) -> Envelope:
    runs = context.open_runs.get()
    if not runs:
        around = context.around_the_process()
        return seal(arguments, keep={"job": around[0], "run": around[1]} if around else None)
    inherited = {name: value for run in runs for name, value in run.inherited.items()}
    named = next((run for run in reversed(runs) if "run_id" in run.inherited), runs[-1])
    envelope = seal(arguments, keep=named.marks, inherited=inherited)
    for run in runs:
        run.events.append(envelope)
    return envelope


def seal(
    arguments: object,
    post_to: str | None = None,
    *,
    keep: Mapping[str, object] | None = None,
    inherited: Mapping[str, object] | None = None,
) -> Envelope:
    """`arguments` are those of `emit`; a key that it does not name is a field. `keep` is stored as it is."""
    if type(arguments) is not dict:
        arguments = _as_dict(arguments)
    name = label(arguments.get("event"), _LONGEST_NAME)
    if not name:
        raise UnusableEventError(Phrase('the event has no name: pass one such as "llm_error"'))
    source = label(arguments.get("source"), _LONGEST_NAME) or label(settings.default_source(), _LONGEST_NAME)
    record: dict[str, object] = {"v": FORMAT, "id": new_id(), "at": time.time(), "event": name}
    record["source"] = source
    fields = _fields(arguments)
    if inherited:
        fields |= {name: value for name, value in Repair().mapping(inherited).items() if name not in fields}

    message, error = arguments.get("message"), arguments.get("error")
    if error is None and isinstance(message, BaseException):
        error = message
    if isinstance(error, BaseException):
        record["error"] = traceback_of(error)
        fields.setdefault("error_type", to_text(type(error).__name__, _LONGEST_NAME))
        if message is None or (type(message) is str and not message):
            message = error
    elif error is not None:
        record["error"] = _body(error)
    if message is not None:
        record["message"] = _body(message)
    # One that masking has changed holds a secret.
    if isinstance(message, Phrase) and record["message"] == message[:_SHORTEST_BODY]:
        record["phrase"] = to_stored(message)

    severity = label(arguments.get("severity"), _LONGEST_NAME)
    if severity.lower() in _SEVERITIES:
        record["severity"] = _SEVERITIES[severity.lower()]
    elif severity:
        fields.setdefault("unknown_severity", severity)
    mode = label(arguments.get("mode"), _LONGEST_MODE) or label(settings.setting("ROUTER_MODE") or None, _LONGEST_MODE)
    if mode:
        record["mode"] = mode.lower()
    event_id = _identity(arguments.get("event_id"))
    if event_id:
        record["event_id"] = event_id
        record["id"] = _digest(f"{source}\0{name}\0{event_id}")
    fingerprint = _identity(arguments.get("fingerprint"))
    if fingerprint:
        record["fingerprint"] = fingerprint
    if post_to is not None:
        record["post_to"] = post_to
    if fields:
        record["fields"] = fields
    record |= keep or {}
    return Envelope(str(record["id"]), _fit(record), tag_of(record))


def _as_dict(arguments: object) -> dict[str, object]:
    if not isinstance(arguments, Mapping):
        raise UnusableEventError(
            Phrase("expected a dict of emit's arguments, not {type}", type=type(arguments).__name__)
        )
    with swallow("reading an event's arguments", foreign=True) as reading:
        return dict(arguments.items())
    raise UnusableEventError(Phrase("the event could not be read ({error})", error=type(reading.error).__name__))


def label(value: object, limit: int) -> str:
    """Any value as one masked line of at most `limit` characters. An enum gives its value."""
    if value is None:
        return ""
    if type(value) is str and len(value) <= _LONGEST_NAME:
        return _short_label(value, limit)
    if type(value) is not str and hasattr(type(value), "__members__"):
        value = getattr(value, "value", value)
    return clip(one_line(to_text(value, 10 * limit)), limit)


@lru_cache(maxsize=512)
def _short_label(text: str, limit: int) -> str:
    """Cached, because a program uses the same few names again and again."""
    return clip(one_line(to_text(text)), limit)


def _body(value: object) -> str:
    if type(value) is not str and isinstance(value, Mapping | list | tuple):
        value = json.dumps(Repair().value(value), ensure_ascii=False)
    return to_text(value)


def _identity(value: object) -> str:
    """Text that two different values never share, even when masking or shortening would make them alike."""
    if value is None:
        return ""
    text = to_text(value, _LONGEST_IDENTITY)
    if isinstance(value, str) and text != value:
        return f"{text[:_LONGEST_NAME]}#{_digest(value)}"
    return text


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _fields(arguments: Mapping[str, object]) -> dict[str, object]:
    repair = Repair()
    from_keywords = repair.mapping({key: value for key, value in arguments.items() if key not in KEYWORDS})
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
                smaller[key] = shorten(str(record[key]), max(limit, _SHORTEST_BODY))
        fields = record.get("fields")
        if isinstance(fields, dict):
            if limit <= _SHORTEST_FIELD:
                # The values cannot get shorter, so the limit now bounds their number.
                fields = _shortest(fields, limit)
            smaller["fields"] = {name: _shrink(value, max(limit, _SHORTEST_FIELD)) for name, value in fields.items()}
        payload = _encode(smaller).encode()
    return payload


def _shortest(fields: dict[str, object], number: int) -> dict[str, object]:
    if len(fields) <= number:
        return fields
    kept = sorted(fields.items(), key=lambda field: len(_encode(field[1])))[:number]
    return dict(kept) | {"…": f"{len(fields) - number} more were left out"}


def _shrink(value: object, limit: int) -> object:
    if isinstance(value, str):
        return shorten(value, limit)
    if isinstance(value, dict | list):
        text = _encode(value)
        if len(text) > limit:
            return shorten(text, limit)
    return value
