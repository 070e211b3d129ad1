"""Stored records as JSON. Defaults are left out, so they are part of the format and may not change."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter

from notif_router.limits import FORMAT
from notif_router.model.record import UNKNOWN_KEYS, VERSION_KEY
from notif_router.model.roster import Sighting

T = TypeVar("T")

_OPENING = b'{"%s":%d' % (VERSION_KEY.encode(), FORMAT)
_UNKNOWN_KEYS_MARK = json.dumps(UNKNOWN_KEYS).encode() + b":"

_SIGHTINGS = TypeAdapter(list[Sighting])
_adapters: dict[type, TypeAdapter[Any]] = {}


def encode(record: object) -> bytes:
    stored = _adapter(type(record)).dump_json(record, exclude_defaults=True, by_alias=True)
    if _UNKNOWN_KEYS_MARK in stored:
        flattened = json.loads(stored, object_hook=_with_unknown_keys_in_place)
        stored = json.dumps(flattened, separators=(",", ":")).encode()
    if stored == b"{}":
        return _OPENING + b"}"
    return _OPENING + b"," + stored[1:]


def decode(kind: type[T], stored: bytes) -> T:
    """Raises ValueError."""
    record: T = _adapter(kind).validate_json(stored)
    return record


def decode_or_none(kind: type[T], stored: bytes | None) -> T | None:
    """None for a record that is absent, or that this release cannot read."""
    if stored is None:
        return None
    try:
        return decode(kind, stored)
    except ValueError:
        return None


def encode_sightings(sightings: Sequence[Sighting]) -> bytes:
    return _SIGHTINGS.dump_json(list(sightings))


def decode_sightings(stored: bytes | None) -> list[Sighting]:
    try:
        return _SIGHTINGS.validate_json(stored) if stored else []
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


def _with_unknown_keys_in_place(members: dict[str, Any]) -> dict[str, Any]:
    if isinstance(members.get(UNKNOWN_KEYS), dict):
        members |= members.pop(UNKNOWN_KEYS)
    return members
