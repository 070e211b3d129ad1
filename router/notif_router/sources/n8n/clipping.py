"""A bounded copy of a part of an Error Trigger's item, which may hold a request of many megabytes."""

from typing import Any

# The shipped handler leaves the same mark.
CLIPPED = "[…clipped]"

_MOST_VALUES = 5000
_DEEPEST = 20
_KEPT_OF_EVERY_TEXT = 200
_LONGEST_WORD = 10_000


def clipped(value: object, characters: int) -> Any:
    """About that many characters are kept. CLIPPED stands wherever words may be missing."""
    return _Clipper(characters).copy(value, depth=0)


class _Clipper:
    def __init__(self, characters: int) -> None:
        self._characters_left = characters
        self._values_left = _MOST_VALUES

    def copy(self, value: object, depth: int) -> object:
        self._values_left -= 1
        if depth > _DEEPEST:
            return CLIPPED
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list):
            return self._list(value, depth)
        if isinstance(value, dict):
            return self._dict(value, depth)
        return value

    def _text(self, text: str) -> str:
        is_encoded_file = len(text) > _LONGEST_WORD and text.isascii() and not any(it in text for it in ' \n"')
        if is_encoded_file:
            return text[:_KEPT_OF_EVERY_TEXT]
        room = max(self._characters_left, _KEPT_OF_EVERY_TEXT)
        if len(text) > room:
            # A program's output names its failure last, so the end is kept too.
            half = room // 2
            text = f"{text[:half]} {CLIPPED} {text[-half:]}"
        self._characters_left -= len(text)
        return text

    def _list(self, values: list[object], depth: int) -> list[object]:
        kept: list[object] = []
        for value in values:
            if self._values_left <= 0:
                return [*kept, CLIPPED]
            kept.append(self.copy(value, depth + 1))
        return kept

    def _dict(self, values: dict[str, object], depth: int) -> dict[str, object]:
        kept: dict[str, object] = {}
        # Node.js writes a file's bytes as a list of numbers, which holds no words.
        if values.get("type") == "Buffer":
            return kept
        for key, value in values.items():
            if self._values_left <= 0:
                return kept | {CLIPPED: CLIPPED}
            kept[key] = self.copy(value, depth + 1)
        return kept
