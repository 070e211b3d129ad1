"""Translate a diagnosis: a cause, a mend or a reason.

Workers store and log these in English, and the reader's language is known only later. So a finished sentence is
matched against the phrases that we know, and its values are carried over into the French one.
"""

import re
from functools import cache, lru_cache

from notif_router.notices.french import FRENCH_DIAGNOSES

_VALUE = re.compile(r"\{(\w+)\}")
# These values are diagnoses themselves.
_NESTED = ("cause", "mend", "reason")
_DAYS = re.compile(r"(?<=\d) d\b")
# A sentence can hold another program's text, so the work on one is bounded.
_LONGEST = 2000
_DEEPEST = 5


@lru_cache(maxsize=1024)
def in_french(text: str) -> str:
    """A sentence that is not ours, such as another program's answer, is given as it is."""
    return "\n".join(_sentence_in_french(line, depth=0) for line in text.split("\n"))


def _sentence_in_french(sentence: str, depth: int) -> str:
    if sentence in FRENCH_DIAGNOSES or len(sentence) > _LONGEST or depth > _DEEPEST:
        return FRENCH_DIAGNOSES.get(sentence, sentence)
    for pattern, french in _patterns():
        if found := pattern.fullmatch(sentence):
            values = {name: _value_in_french(name, value, depth) for name, value in found.groupdict().items()}
            return french.format(**values)
    return sentence


def _value_in_french(name: str, value: str, depth: int) -> str:
    if name.startswith(_NESTED):
        return _sentence_in_french(value, depth + 1)
    return _DAYS.sub(" j", value) if name == "age" else value


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    phrases = sorted(filter(_VALUE.search, FRENCH_DIAGNOSES), key=_rank)
    return [(_pattern_of(phrase), FRENCH_DIAGNOSES[phrase]) for phrase in phrases]


def _rank(phrase: str) -> tuple[bool, int]:
    """One that starts with a place would take another's first words for that place. Then the longest comes first."""
    return phrase.startswith("{place}"), -len(_VALUE.sub("", phrase))


def _pattern_of(phrase: str) -> re.Pattern[str]:
    # The split gives the phrase's own words and the names of its values in turn.
    parts = _VALUE.split(phrase)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (f"(?P<{name}>.*?)" for name in parts[1::2])
    return re.compile("".join(parts))
