"""Keep the prompt and the key out of a provider's error, which may quote both.

A provider may quote a single word, cut it, or change its case. So every word that the prompt has too is masked,
unless errors are commonly written with it.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

from notif_router.llm import vocabulary
from notif_router.masking import MASK, mask_text
from notif_router.support.phrases import same_phrase
from notif_router.support.text import clip, encodable, one_line

_LONGEST = 600
_LONGEST_READ = 1500
_SHORTEST_KEY = 6
_KEY_PREFIX = 12
_SHORTEST_MODEL_NAME = 4
# A piece of a word is recognised from this length. So many words in a row are a quotation, whatever they are.
_SHORTEST_PIECE = _SHORTEST_QUOTATION = 4
_LONGEST_PIECE = 24
_DEEPEST = 8
# From here on, an error repeats the value that it refuses, or the model's own output.
_ECHO = re.compile(
    r"""(?<=[{,] )["']input["']: |(?<=[{,])["']input["']: ?|\binput_value=|\bfailed_generation\b|\braw=|<tool_call>"""
    r"""|(?<=parse input at pos )\d+:|["'](?:choices|content|arguments)["']: ?[\[{"']"""
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
_UNSPACED_TEXT = re.compile(f"[{_UNSPACED}]+")
_PART = re.compile(rf"[^\W\d_{_UNSPACED}]+|\d+")
# What is masked as a whole, such as a word, an address or an identifier.
_WORD = re.compile(rf"""[^\W{_UNSPACED}](?:[^\s"“”«»`()\[\]{{}}<>,;:=|，。：{_UNSPACED}]*[^\W{_UNSPACED}])?""")
_LETTER_OR_STATUS = re.compile(r".|[45]\d\d")
_A_WAIT = re.compile(r"\d{1,3}(?:\.\d{1,3})?m?s")
_ACCENTS = re.compile("[\u0300-\u036f]")
_MASKS_IN_A_ROW = re.compile(rf"(?:{re.escape(MASK)} ?)+(?={re.escape(MASK)})")


def without_prompt(message: str, request: object, api_key: str = "", model: object = None) -> str:
    """`request` is the messages that were sent. The name of `model` is kept even when the prompt has it."""
    given, message, prompt = message, without_echo(message), _Prompt(request)
    if len(api_key) >= _SHORTEST_KEY:
        # Some servers show a long beginning of it.
        message = re.sub(re.escape(api_key[:_KEY_PREFIX]) + r"[\w-]*", MASK, message.replace(api_key, MASK))
    kept = [MASK, *vocabulary.PHRASES]
    if len(str(model or "")) >= _SHORTEST_MODEL_NAME:
        kept += [str(model), str(model).rpartition("/")[2] or str(model)]
    message = clip(mask_text(message[: 4 * _LONGEST_READ]), _LONGEST_READ)
    pieces = re.split(f"({'|'.join(map(re.escape, kept))})", message)
    pieces[::2] = map(prompt.masked_in, pieces[::2])
    return same_phrase(clip(_MASKS_IN_A_ROW.sub("", "".join(pieces)), _LONGEST), given)


def with_common_words_only(message: str, model: str = "") -> str:
    """For an error whose prompt is not known, so that any other word may be the prompt's."""
    kept = "|".join(map(re.escape, filter(None, [model, *vocabulary.PHRASES])))
    pieces = re.split(f"({kept})", clip(mask_text(without_echo(message)), _LONGEST_READ))
    pieces[::2] = [_WORD.sub(_if_common, _UNSPACED_TEXT.sub(MASK, _decoded(piece))) for piece in pieces[::2]]
    return clip(_MASKS_IN_A_ROW.sub("", "".join(pieces)), _LONGEST)


def _if_common(word: re.Match[str]) -> str:
    is_common = all(part in vocabulary.WORDS or _LETTER_OR_STATUS.fullmatch(part) for part in _parts(word[0]))
    return word[0] if is_common or _A_WAIT.fullmatch(word[0]) or word[0] == MASK.strip("[]") else MASK


def without_echo(message: str) -> str:
    """As one line, with its escapes read."""
    return one_line(encodable(_ECHO.split(_unescaped(message))[0])).rstrip(" ,{")


def texts_in(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            is_a_tools_name = key == "name" and "role" not in value
            if key not in ("role", "type", "image_url") and not is_a_tools_name:
                yield from texts_in(inner, depth + 1)
    elif hasattr(value, "model_dump") and depth < _DEEPEST:
        yield from texts_in(vars(value), depth)
    elif isinstance(value, list | tuple) and depth < _DEEPEST:
        for inner in value:
            yield from texts_in(inner, depth + 1)


class _Prompt:
    def __init__(self, request: object) -> None:
        self._text = _decoded("\n".join(texts_in(request)))
        parts = _parts(self._text)
        self._in_order = f" {' '.join(parts)} "
        self._run_together = "".join(parts)
        # A server may read UTF-8 as Latin-1.
        garbled = " ".join(word for word in set(self._text.split()) if not word.isascii())
        self._particular = {*parts, *_parts(garbled.encode(errors="replace").decode("latin-1"))} - vocabulary.WORDS

    def masked_in(self, text: str) -> str:
        if not self._text.strip():
            return text
        text = _UNSPACED_TEXT.sub(self._mask_unspaced, _decoded(text))
        words = [found for found in _WORD.finditer(text) if found[0] != MASK.strip("[]")]
        for word in reversed(self._quoted(words)):
            text = text[: word.start()] + MASK + text[word.end() :]
        return text

    def _quoted(self, words: list[re.Match[str]]) -> list[re.Match[str]]:
        folded = [" ".join(_parts(word[0])) for word in words]
        particular = {index for index, word in enumerate(words) if self._gives_away(word[0])}
        quoted = set(particular)
        for start in range(len(words) - _SHORTEST_QUOTATION + 1):
            if self._has(folded[start : start + _SHORTEST_QUOTATION]):
                quoted.update(range(start, start + _SHORTEST_QUOTATION))
        # A common word may be half of a name.
        for pair in pairwise(range(len(words))):
            both = [folded[index] for index in pair]
            if (not particular.isdisjoint(pair) or vocabulary.ALSO_NAMES.issuperset(both)) and self._has(both):
                quoted.update(pair)
        return [words[index] for index in sorted(quoted)]

    def _has(self, words: list[str]) -> bool:
        return f" {' '.join(words)} " in self._in_order

    def _gives_away(self, word: str) -> bool:
        parts = _parts(word)
        if len(parts) > 2 and any(map(str.isdecimal, parts)) and self._has(parts):
            # A date, a serial number or an address, though each of its parts may say nothing.
            return True
        common = vocabulary.WORDS | vocabulary.ALSO_NAMES if word.islower() else vocabulary.WORDS
        return any(
            self._has_part(part) for part in parts if part not in common and not _LETTER_OR_STATUS.fullmatch(part)
        )

    def _has_part(self, part: str) -> bool:
        """Whole, or cut short, or run together with other words."""
        if part in self._particular or (len(part) >= _SHORTEST_PIECE and part in self._run_together):
            return True
        lengths = range(_SHORTEST_PIECE, _LONGEST_PIECE)
        return any(part[at : at + length] in self._particular for at in range(len(part) - 3) for length in lengths)

    def _mask_unspaced(self, found: re.Match[str]) -> str:
        """A name there may have only two characters."""
        text = found[0]
        shared = [at for at in range(len(text) - 1) if text[at : at + 2] in self._text]
        return text[: shared[0]] + MASK + text[shared[-1] + 2 :] if shared else text


def _parts(text: str) -> list[str]:
    """Its runs of letters and of digits, without case or accents."""
    return _PART.findall(_ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())))


def _unescaped(text: str) -> str:
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    return re.sub(r"\\+[nrt]", " ", text)


def _decoded(text: str) -> str:
    text = unquote(re.sub(r"\\+x(?=[0-9a-fA-F]{2})", "%", _unescaped(text)))
    return unicodedata.normalize("NFC", html.unescape(text))
