"""Stored records as JSON. Defaults are left out, so they are part of the format and may not change."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter

from notif_router.limits import FORMAT, STORE_FORMAT
from notif_router.model.events import Event
from notif_router.model.incidents.candidate import Candidate
from notif_router.support.phrases import Phrase, from_stored, to_stored

T = TypeVar("T")

OPENING = b'{"v":%d' % STORE_FORMAT

_CANDIDATES = TypeAdapter(list[Candidate])
_adapters: dict[type, TypeAdapter[Any]] = {}


def encode(record: object) -> bytes:
    stored = _adapter(type(record)).dump_json(record, exclude_defaults=True, by_alias=True)
    if stored == b"{}":
        return OPENING + b"}"
    return OPENING + b"," + stored[1:]


def encode_event(event: Event) -> bytes:
    """In the format of producers."""
    return b'{"v":%d,%s' % (FORMAT, event.model_dump_json(exclude_defaults=True).encode()[1:])


def decode(kind: type[T], stored: bytes) -> T:
    """Raises ValueError."""
    record: T = _adapter(kind).validate_json(stored)
    return record


def from_plain(kind: type[T], parsed: object) -> T:
    """For JSON that has been parsed already. Raises ValueError."""
    record: T = _adapter(kind).validate_python(parsed)
    return record


def decode_or_none(kind: type[T], stored: bytes | None) -> T | None:
    """None for a record that is absent or damaged."""
    if stored is None:
        return None
    try:
        return decode(kind, stored)
    except ValueError:
        return None


def encode_said(text: str) -> str:
    """For a text that is stored by itself."""
    return json.dumps(to_stored(text)) if isinstance(text, Phrase) else text


def decode_said(stored: str) -> str:
    with contextlib.suppress(ValueError):
        return from_stored(json.loads(stored)) or stored
    return stored


def encode_candidates(candidates: Sequence[Candidate]) -> bytes:
    return _CANDIDATES.dump_json(list(candidates))


def decode_candidates(stored: bytes | None) -> list[Candidate]:
    try:
        return _CANDIDATES.validate_json(stored) if stored else []
    except ValueError:
        return []


def prepare(*kinds: type) -> None:
    """Building an adapter takes tens of milliseconds, which a worker should spend before its first event."""
    for kind in kinds:
        _adapter(kind)


def _adapter(kind: type) -> TypeAdapter[Any]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]
