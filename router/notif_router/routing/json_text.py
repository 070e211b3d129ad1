"""Read JSON as people write it by hand, and remember where each key stands.

JSON5 libraries accept much the same syntax but give no positions, which every error message needs.
"""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from notif_router.support.phrases import Phrase

KeyPath = tuple[str | int, ...]

_DEEPEST = 32
_SPACE = re.compile(r"(?:[\s\ufeff\u200b]+|(?://|#)[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?")
_WORD = re.compile(r"[\w$][\w$.-]*")
_LITERALS = {"true": True, "false": False, "null": None, "none": None}
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", **{char: char for char in "\\/\"'"}}
# A word processor curls the quotes that it is given.
_STRINGS = {
    opening: re.compile(rf"((?:[^{closing}\\\n]|\\.)*+)[{closing}]")
    for opening, closing in {'"': '"', "'": "'", "“": '”“"', "”": '”"', "‘": "’'"}.items()
}


class JsonError(Exception):
    def __init__(self, message: str, offset: int, path: KeyPath) -> None:
        super().__init__(message)
        self.offset = offset
        self.path = path


@dataclass
class Document:
    text: str
    data: Any = None
    offsets: dict[KeyPath, int] = field(default_factory=dict)

    def position(self, offset: int) -> tuple[int, int]:
        return self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset)

    def position_of(self, path: KeyPath) -> tuple[int, int]:
        """Where the path stands, or else the nearest thing that holds it."""
        while path and path not in self.offsets:
            path = path[:-1]
        return self.position(self.offsets.get(path, 0))


def parse(document: Document) -> None:
    """Fill in the data and the offsets. Notes, whose keys start with `$` or `_`, are left out."""
    _Parser(document).parse()


class _Parser:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._text = document.text
        self._at = 0

    def parse(self) -> None:
        if not self._peek():
            raise JsonError(Phrase("the file is empty"), 0, ())
        self._document.offsets[()] = self._at
        self._document.data = self._value(())
        if self._peek():
            raise JsonError(Phrase("there is more text after the end. Is there one } too many?"), self._at, ())

    def _peek(self) -> str:
        if space := _SPACE.match(self._text, self._at):
            self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _expected(self, what: str, path: KeyPath) -> JsonError:
        if self._text.startswith("/*", self._at):
            return JsonError(Phrase("this comment is never closed with */"), self._at, path)
        if self._text.startswith("```", self._at):
            return JsonError(Phrase("this is a Markdown fence. Remove the ``` lines around the JSON."), self._at, path)
        said = Phrase("expected {what}, but the file ends. Was it saved whole?", what=what)
        if self._peek():
            said = Phrase("expected {what}, found {found}", what=what, found=repr(self._peek()))
        return JsonError(said, self._at, path)

    def _value(self, path: KeyPath) -> Any:
        char = self._peek()
        if len(path) > _DEEPEST:
            raise JsonError(Phrase("nested too deeply"), self._at, ())
        if char == "{":
            return self._object(path)
        if char == "[":
            return self._array(path)
        if char in _STRINGS:
            return self._string(path)
        word = _WORD.match(self._text, self._at)
        if (number := _NUMBER.match(self._text, self._at)) and (not word or word.end() <= number.end()):
            self._at = number.end()
            return int(number[0]) if number[0].lstrip("+-").isdecimal() else float(number[0])
        if word and word[0].lower() in _LITERALS:
            self._at = word.end()
            return _LITERALS[word[0].lower()]
        if word and word[0].lower() in ("nan", "infinity"):
            raise JsonError(Phrase("{word} is not a number that can be used", word=word[0]), self._at, path)
        if word or char == "@":
            raise JsonError(Phrase("text needs quotes around it"), self._at, path)
        raise self._expected(Phrase("a value"), path)

    def _string(self, path: KeyPath) -> str:
        found = _STRINGS[self._text[self._at]].match(self._text, self._at + 1)
        if not found:
            raise JsonError(Phrase("this text has no closing quote on its line"), self._at, path)
        self._at = found.end()
        # An escape that JSON lacks, such as \d in a pattern, keeps its backslash.
        text = _ESCAPE.sub(lambda e: chr(int(e[1], 16)) if e[1] else _ESCAPES.get(e[2], e[0]), found[1])
        return unicodedata.normalize("NFC", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def _key(self, path: KeyPath) -> str:
        if self._peek() in _STRINGS:
            return self._string(path).strip()
        if word := _WORD.match(self._text, self._at):
            self._at = word.end()
            return word[0]
        raise self._expected(Phrase("a key or }"), path)

    def _object(self, path: KeyPath) -> dict[str, Any]:
        members: dict[str, Any] = {}
        self._at += 1
        while not self._closes("}"):
            start, key = self._at, self._key(path)
            if key in members:
                line, _ = self._document.position_of((*path, key))
                raise JsonError(
                    Phrase("duplicate key, first given on line {line}. Keep one.", line=line), start, (*path, key)
                )
            self._document.offsets[*path, key] = start
            if self._peek() != ":":
                raise self._expected(Phrase('":" after the key'), path)
            self._at += 1
            value = self._value((*path, key))
            if not key.startswith(("$", "_")):
                members[key] = value
            self._after_member("}", path)
        return members

    def _array(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        self._at += 1
        while not self._closes("]"):
            self._document.offsets[*path, len(items)] = self._at
            items.append(self._value((*path, len(items))))
            self._after_member("]", path)
        return items

    def _closes(self, closing: str) -> bool:
        closed = self._peek() == closing
        self._at += closed
        return closed

    def _after_member(self, closing: str, path: KeyPath) -> None:
        if self._peek() == ",":
            self._at += 1
        elif self._peek() != closing:
            raise self._expected(Phrase("a comma or {closing}", closing=closing), path)
