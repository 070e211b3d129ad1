"""Stored records as JSON. Defaults are left out, so they are part of the format and may not change."""

from typing import Any, TypeVar

from pydantic import TypeAdapter

from notif_router.limits import FORMAT

T = TypeVar("T")

_VERSION = b'{"v":%d' % FORMAT


_adapters: dict[type, TypeAdapter[Any]] = {}


def _adapter(kind: type) -> TypeAdapter[Any]:
    return _adapters.get(kind) or _adapters.setdefault(kind, TypeAdapter(kind))


def encode(record: object) -> bytes:
    members = _adapter(type(record)).dump_json(record, exclude_defaults=True, by_alias=True)[1:]
    return _VERSION + (members if members == b"}" else b"," + members)


def decode(kind: type[T], stored: bytes) -> T:
    """Raises ValueError."""
    record: T = _adapter(kind).validate_json(stored)
    return record
