"""Recognise a finished English sentence among phrases that we know, and carry its values over into the French one."""

import re
from collections.abc import Mapping
from functools import cached_property

FRENCH_DIGITS = str.maketrans({",": "\u202f", ".": ","})
_VALUE = re.compile(r"\{(\w+)\}")
# These values are sentences themselves.
_NESTED = ("cause", "mend", "reason")
_DAYS = re.compile(r"(?<=\d) d\b")
# A sentence can hold another program's text, so the work on one is bounded.
LONGEST_SENTENCE = 2000
_DEEPEST = 5


class Phrasebook:
    def __init__(self, french_by_english: Mapping[str, str], shapes: Mapping[str, str] | None = None) -> None:
        """`shapes` has a regex for each value, by its name, that cannot be just any text."""
        self._phrases = french_by_english
        self._shapes = shapes or {}

    def in_french(self, sentence: str, depth: int = 0) -> str:
        """A sentence that is not known is given as it is."""
        if sentence in self._phrases or len(sentence) > LONGEST_SENTENCE or depth > _DEEPEST:
            return self._phrases.get(sentence, sentence)
        for pattern, french in self._patterns:
            if found := pattern.fullmatch(sentence):
                values = {name: self._value_in_french(name, value, depth) for name, value in found.groupdict().items()}
                return french.format(**values)
        return sentence

    def _value_in_french(self, name: str, value: str, depth: int) -> str:
        if name.startswith(_NESTED):
            return self.in_french(value, depth + 1)
        if name in ("age", "period"):
            return _DAYS.sub(" j", value)
        if name in ("tokens", "amount", "amount_allowed"):
            return value.translate(FRENCH_DIGITS).replace("token", "jeton").replace("call", "appel")
        return value

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], str]]:
        phrases = sorted(filter(_VALUE.search, self._phrases), key=_rank)
        return [(self._pattern_of(phrase), self._phrases[phrase]) for phrase in phrases]

    def _pattern_of(self, phrase: str) -> re.Pattern[str]:
        # The split gives the phrase's own words and the names of its values in turn.
        parts = _VALUE.split(phrase)
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = (f"(?P<{name}>{self._shapes.get(name, '.*?')})" for name in parts[1::2])
        return re.compile("".join(parts))


def _rank(phrase: str) -> tuple[bool, int]:
    """One that starts with a place would take another's first words for that place. Then the longest comes first."""
    return phrase.startswith("{place}"), -len(_VALUE.sub("", phrase))
