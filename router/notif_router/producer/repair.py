"""Turn whatever a program hands us into masked, bounded JSON values."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Set
from functools import lru_cache
from itertools import islice

from notif_router.causes import COMMAND_OUTPUT
from notif_router.limits import EVENT_BYTES, EVENT_DEPTH
from notif_router.masking import (
    MASK,
    is_secret_field,
    is_secret_key,
    is_secret_pair,
    mask_arguments,
    mask_text,
    may_name_a_secret,
)
from notif_router.support.swallow import swallow
from notif_router.support.text import clip, encodable, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_VALUES = 4000
_INTEGER_BITS = 64
_LONGEST_KEY = 200
_SHORT_TEXT = 300
_VALUE_KEYS = ("value", "Value")
_LABEL_KEYS = ("name", "key", "Name", "Key")
# Once an event's budget is spent, it still keeps this many top-level fields, each of this many characters.
_FIELDS_ALWAYS_KEPT = 200
_CHARACTERS_ALWAYS_KEPT = 200
# Longer than any secret, so that one cut in two is still dropped whole.
_MARGIN = 4096
_LONGEST_CHAIN = 20
_LONGEST_OUTPUT = 16_000


def to_text(value: object, limit: int = EVENT_BYTES) -> str:
    text = value if type(value) is str else _stringify(value)
    if len(text) <= _SHORT_TEXT:
        return shorten(_masked_short_text(text), limit)
    if len(text) > 2 * (limit + _MARGIN):
        # Masking 50 MB would take seconds, and only the two ends are kept.
        head, tail = text[: limit + _MARGIN], text[-limit - _MARGIN :]
        head, tail = _without_last_word(head), _without_last_word(tail[::-1])[::-1]
        gap = "\n[…]\n" if "\n" in head or "\n" in tail else " […] "
        text = head + gap + tail
    return shorten(mask_text(encodable(text)), limit)


@lru_cache(maxsize=1024)
def _masked_short_text(text: str) -> str:
    """Cached, because a program that fails says the same few things again and again."""
    return mask_text(encodable(text))


def _beginning_of(text: str) -> str:
    """A word that is cut is left out whole, since half a secret would not be recognised."""
    start = text[:_CHARACTERS_ALWAYS_KEPT]
    return start[: max(start.rfind(" "), start.rfind("\n"), 0)] + " […]"


def _without_last_word(text: str) -> str:
    return text[: max(text.rfind(" "), text.rfind("\n"), len(text) - _MARGIN)]


def _stringify(value: object) -> str:
    with swallow("turning a value into text", foreign=True, catch=BaseException):
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, bytes | bytearray | memoryview):
            return bytes(value).decode(errors="replace")
        if isinstance(value, BaseException):
            return _describe_exception(value)
        return str.__str__(str(value))
    return f"<unprintable {type(value).__name__}>"


def _describe_exception(error: BaseException) -> str:
    name, text = type(error).__name__, str(error)
    return f"{name}: {text}" if text else name


def traceback_of(error: BaseException) -> str:
    import traceback

    with swallow("formatting a traceback", foreign=True) as formatting:
        lines = traceback.format_exception(error)
        if output := _output_of_failed_command(error):
            lines += [f"{COMMAND_OUTPUT}\n", output]
    if formatting.error is not None:
        return to_text(error)
    return to_text("".join(lines).rstrip())


def _output_of_failed_command(error: BaseException | None) -> str:
    """A CalledProcessError says only that the command failed. What the command printed says why."""
    subprocess = sys.modules.get("subprocess")
    for _ in range(_LONGEST_CHAIN):
        if error is None or subprocess is None:
            break
        if isinstance(error, subprocess.CalledProcessError):
            from notif_router.causes.reader import output_with_the_cause

            stderr, stdout = (to_text(it or "").strip()[-_LONGEST_OUTPUT:] for it in (error.stderr, error.output))
            return output_with_the_cause(stderr, stdout)
        error = error.__cause__
    return ""


def copy_of(mapping: Mapping[Any, object]) -> dict[object, object]:
    """A bounded copy of the host's mapping, which another thread may be changing."""
    return dict(islice(mapping.items(), _MOST_VALUES + 1))


class Repair:
    """Walks one event's fields, with a budget so that a huge or endless value costs bounded time."""

    def __init__(self) -> None:
        self._values_left = _MOST_VALUES
        self._characters_left = 3 * EVENT_BYTES
        self._ancestors: list[int] = []

    @property
    def _is_spent(self) -> bool:
        """Once its characters are, texts are still read by their beginnings, for as much again as an event holds."""
        return self._values_left <= 0 or self._characters_left < -EVENT_BYTES

    def value(self, value: object) -> object:
        self._values_left -= 1
        if type(value) is str:
            return self._text(value)
        if value is None or type(value) is bool or (type(value) is int and value.bit_length() < _INTEGER_BITS):
            return value
        with swallow("reading a field", foreign=True, catch=BaseException) as reading:
            contents = _contents(value)
        if reading.error is not None:
            return f"<unreadable {type(value).__name__}>"
        if contents is None:
            return self._text(value)
        if isinstance(contents, dict | list):
            return self._container(id(value), contents)
        if not math.isfinite(contents):
            return str(contents)
        return contents

    def mapping(self, mapping: Mapping[object, object] | Mapping[str, object]) -> dict[str, object]:
        """`mapping` must be our own, such as one from `copy_of`."""
        repaired: dict[str, object] = {}
        for key, value in islice(mapping.items(), _MOST_VALUES + 1):
            if self._is_spent and (self._ancestors or len(repaired) > _FIELDS_ALWAYS_KEPT):
                repaired["…"] = "more was left out"
                break
            if type(key) is str and len(key) <= _LONGEST_KEY and _is_ordinary_key(key):
                repaired[key] = self.value(value)
                continue
            name = _key_name(key)
            self._characters_left -= len(name)
            labels = [name]
            if name in _VALUE_KEYS:
                labels = _labels_of_record(mapping)
            if any(is_secret_field(label, value) for label in labels):
                repaired[name] = MASK
            else:
                repaired[name] = self.value(value)
        return repaired

    def _text(self, value: object) -> str:
        text = value if type(value) is str else _stringify(value)
        if self._characters_left <= 0 and len(text) > _SHORT_TEXT:
            text = _beginning_of(text)
        # What is read counts, since masking costs the same however little it leaves.
        self._characters_left -= min(len(text), EVENT_BYTES)
        return to_text(text)

    def _container(self, identity: int, contents: dict[object, object] | list[object]) -> object:
        if identity in self._ancestors:
            return "<circular>"
        # The event and its `fields` are the first two levels.
        if len(self._ancestors) + 2 >= EVENT_DEPTH:
            return "<too deep>"
        self._ancestors.append(identity)
        try:
            if isinstance(contents, dict):
                return self.mapping(contents)
            return self._list(contents)
        finally:
            self._ancestors.pop()

    def _list(self, items: list[object]) -> list[object]:
        if self._is_secret_pair(items):
            return [self.value(items[0]), MASK]
        repaired: list[object] = []
        for item in items:
            if self._is_spent:
                repaired.append("…")
                break
            repaired.append(self.value(item))
        return _mask_command(_mask_flat_headers(repaired))

    def _is_secret_pair(self, items: list[object]) -> bool:
        """Headers and cookies often come as pairs: ("X-Api-Key", "…")."""
        if len(items) != 2 or not _is_text(items[0]):
            return False
        name = _key_name(items[0])
        if name.startswith("-") or not may_name_a_secret(name):
            return False
        is_in_a_collection = len(self._ancestors) > 1
        if is_in_a_collection and is_secret_key(name):
            return True
        return _is_text(items[1]) and is_secret_pair(name, to_text(items[1]))


def _is_text(value: object) -> bool:
    # `isinstance` would read `__class__`, which can run the host's code.
    return issubclass(type(value), str | bytes | bytearray)


def _labels_of_record(record: Mapping[object, object] | Mapping[str, object]) -> list[str]:
    """The names that a record such as {"name": "X-Api-Key", "value": "…"} gives to its value."""
    labels = []
    for key, label in islice(record.items(), _MOST_VALUES + 1):
        if _is_text(key) and _is_text(label) and _key_name(key) in _LABEL_KEYS:
            labels.append(_key_name(label))
    return labels


def _mask_flat_headers(items: list[object]) -> list[object]:
    """Node lists each header's name and then its value: ["Host", "…", "X-Api-Key", "…"]."""
    for index in range(1, len(items), 2):
        name, value = items[index - 1], items[index]
        is_header = type(name) is str and name.lower().startswith(("x-", "authorization", "cookie"))
        if is_header and is_secret_pair(str(name), str(value)):
            items[index] = MASK
    return items


def _mask_command(items: list[object]) -> list[object]:
    """A list that holds a flag may be a command's arguments, such as ["redis-cli", "-a", "…"]."""
    for item in items:
        if type(item) is str and item.startswith("-"):
            break
    else:
        return items
    arguments = [str(item) for item in items]
    for index, masked in enumerate(mask_arguments(arguments)):
        if masked != arguments[index]:
            items[index] = masked
    return items


@lru_cache(maxsize=1024)
def _is_ordinary_key(key: str) -> bool:
    """True for a key that needs no repair and does not mark its value as a secret."""
    return key not in _VALUE_KEYS and _key_name(key) == key and not may_name_a_secret(key)


def _key_name(key: object) -> str:
    if type(key) is str and len(key) <= 16 and key.isascii() and key.isidentifier():
        return key
    return clip(to_text(key[: 4 * _LONGEST_KEY] if type(key) is str else key, 4 * _LONGEST_KEY), _LONGEST_KEY)


def _contents(value: object) -> float | dict[object, object] | list[object] | None:
    """A plain copy of a number or a container, or None for a value to show as text. This runs the host's code.

    Iterators are not containers here, because reading one would take its items from the host.
    """
    if isinstance(value, int) and value.bit_length() < _INTEGER_BITS:
        return int(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, Mapping):
        return copy_of(value)
    kind = type(value)
    # Named tuples, dataclasses and pydantic models are opened, so that their secrets are masked by name.
    for attribute in ("_fields", "__dataclass_fields__", "__pydantic_fields__"):
        names = getattr(kind, attribute, None)
        if names:
            return {name: getattr(value, name, None) for name in names}
    if isinstance(value, list | tuple | Set):
        return list(islice(value, _MOST_VALUES + 1))
    return None
