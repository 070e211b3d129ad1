"""Undo URL encoding, backslash escapes and HTML entities, and remember where each character came from."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

Span = tuple[int, int]

# The limit keeps the time linear when a text is encoded over and over.
_MOST_LAYERS = 6
# In `C:\token=…`, the backslash and the "t" are no tab.
_ESCAPE = re.compile(
    r"""%[0-9a-fA-F]{2}|\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[\\/"'nr]|t(?!oken))"""
    r"|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|amp|lt|gt|quot|apos|nbsp|colon|sol|equals|commat);"
)
_ESCAPE_OR_PLUS = re.compile(_ESCAPE.pattern + r"|\+")
_WORD_WITH_PLUS = re.compile(r"(?<![\w.~%*+-])[\w.~%*-]*+\+[\w.~%*+-]*+")
_SIGN_OF_A_FORM = re.compile(r"(?i)%[0-9a-f]{2}|\+-|^--|(?:bearer|basic|key)\+")
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_ENTITIES = {
    "amp": "&",
    "lt": "<",
    "gt": ">",
    "quot": '"',
    "apos": "'",
    "nbsp": " ",
    "colon": ":",
    "sol": "/",
    "equals": "=",
    "commat": "@",
}
_LAST_CODE_POINT = 0x10FFFF


class View:
    """A text with every layer of encoding removed."""

    def __init__(self, original: str) -> None:
        self.text = self._original = original
        # The layer that was removed last comes first, which is the way back to the original.
        self._layers: list[_Layer] = []
        while len(self._layers) < _MOST_LAYERS:
            layer = _Layer(self.text)
            if not layer.escapes:
                break
            self._layers.insert(0, layer)
            self.text = layer.decoded
        self._lowered = self.text.lower()

    @cached_property
    def first_quote(self) -> int:
        """Its index, or the length of the text if there is none."""
        found = re.search("[\"']", self.text)
        return found.start() if found else len(self.text)

    def was_written_as(self, index: int, spellings: tuple[str, ...]) -> bool:
        return self._original.startswith(spellings, self.original_index(index))

    def has_any(self, hints: Iterable[str]) -> bool:
        return any(map(self._lowered.__contains__, hints))

    def original_index(self, index: int) -> int:
        for layer in self._layers:
            index = layer.encoded_index(index)
        return index

    def times_escaped(self, index: int) -> int:
        """How many passes it took to decode the character at `index`."""
        for passes_after, layer in enumerate(self._layers):
            if index in layer.escapes:
                return len(self._layers) - passes_after
            index = layer.encoded_index(index)
        return 0

    def times_url_encoded(self, index: int) -> int:
        times = 0
        for layer in self._layers:
            if layer.escapes.get(index, "").startswith(("%", "+")):
                times += 1
            index = layer.encoded_index(index)
        return times


class _Layer:
    """One pass of decoding, in which each escape becomes exactly one character."""

    def __init__(self, encoded: str) -> None:
        # The key is the index of the decoded character.
        self.escapes: dict[int, str] = {}
        # Item n is the number of characters by which the first n escapes shortened the text.
        self._shifts = [0]
        pieces = []
        position = 0
        for found in _find_escapes(encoded):
            escape = found[0]
            pieces += [encoded[position : found.start()], _decode(escape)]
            self.escapes[found.start() - self._shifts[-1]] = escape
            self._shifts.append(self._shifts[-1] + len(escape) - 1)
            position = found.end()
        self._indexes = list(self.escapes)
        self.decoded = "".join(pieces) + encoded[position:]

    def encoded_index(self, index: int) -> int:
        escapes_before = bisect_left(self._indexes, index)
        return index + self._shifts[escapes_before]


def _find_escapes(text: str) -> Iterator[re.Match[str]]:
    """A plus sign stands for a space only in a word that looks like form data, since base64 uses it too."""
    position = 0
    if "+" in text:
        for word in _WORD_WITH_PLUS.finditer(text):
            if _SIGN_OF_A_FORM.search(word[0]):
                yield from _ESCAPE.finditer(text, position, word.start())
                yield from _ESCAPE_OR_PLUS.finditer(text, word.start(), word.end())
                position = word.end()
    yield from _ESCAPE.finditer(text, position)


def _decode(escape: str) -> str:
    if escape == "+":
        return " "
    if escape.startswith("%"):
        # No rule depends on a character outside ASCII, so the bytes of UTF-8 need not be joined.
        return chr(int(escape[1:], 16))
    if escape.startswith(("\\u", "\\x")):
        return chr(int(escape[2:], 16))
    if escape.startswith("\\"):
        return _CONTROL_CHARACTERS.get(escape[1], escape[1])
    if escape.startswith(("&#x", "&#X")):
        return chr(min(int(escape[3:-1], 16), _LAST_CODE_POINT))
    if escape.startswith("&#"):
        return chr(min(int(escape[2:-1]), _LAST_CODE_POINT))
    return _ENTITIES[escape[1:-1]]
