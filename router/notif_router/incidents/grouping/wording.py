"""Whether two messages say the same thing with other values.

As in Drain (He et al., 2017), a template starts as one message's words, and each word in which a like message differs
becomes a wildcard. Unlike Drain, messages may differ in length, and a word that names a fault never becomes one.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from notif_router.incidents.fingerprint.error_codes import NUMBERED_THINGS, word_set

WILDCARD = "*"

_MOST_WORDS = 40
_LONGEST_WORD = 40
_MOST_WORDS_IN_A_VALUE = 8
_LEAST_IN_COMMON = 2
# A word that does not look like a value may differ once for so many that agree.
_IN_COMMON_PER_PLAIN_WORD = 3

_QUOTED = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`|«[^»]*»|“[^”]*”)(?!\w)|(?<==)\([^)]*\)"""
_CJK = r"\u3040-\u9fff"
_WORD = re.compile(rf"{_QUOTED}|[{_CJK}]|[^\s,;:=()\[\]{{}}<>，：。{_CJK}]+")
# What follows such a key is the message itself, though it stands in quotes.
_QUOTED_MESSAGE = re.compile(r"""(\b(?:message|msg|error|detail|reason)["']?[:=] ?)(["'])(.*?)\2""")
# A text that could not be parsed is data, with or without quotes.
_UNPARSED = re.compile(
    r"(?is)((?:pars|decod|json|expected).{0,60}?\b(?:output|answer|reply|response|got|input|text|content): )(.+)"
)
_SMALL_WORDS = word_set(
    "a an the is are was were be been has have to of in on at by for from with and or it this that "
    "le la les un une de du des est à au en pour sur et"
)
_SAYS_LITTLE = _SMALL_WORDS | {WILDCARD}
# In quotes only a code such as "invalid_api_key" may name a fault. Anything else there is data.
_QUOTED_DATA = re.compile(r"""["'`][^_]*""")
_NAMES_A_FAULT = re.compile(
    r"(?:^|_)(?:not?|cannot|denied|refused|rejected|expired|missing|invalid|unknown|timeout|timed|full|empty|locked"
    r"|forbidden|unauthori[sz]ed|unavailable|unreachable|exceeded|limit|quota|failed|succeeded|down|up|duplicate"
    r"|declined|insufficient|incorrect|bad|conflict|gone|mismatch|blocked|suspended|disabled|unsupported|deadlock"
    r"|reset|closed|corrupt\w*|null|undefined|revoked|read-only|refusée?|expirée?|introuvable|invalide|plein|pas)(?:$|_)"
)
_CODE = re.compile(
    r"-?\d+|[\w.]*(?:Error|Exception)|E[A-Z_]{3,}|[A-Z]+(?:_[A-Z]+)+|[A-Z]{1,8}[-_]?\d{3,}|\d\d[A-Z\d]{3}"
    r"|SIG[A-Z]+|0x\w+|(?:\w+\.)*[A-Z]*(?:[A-Z][a-z]{2,}\d*){2,}|OOM\w+"
)
_BEFORE_A_CODE = ("code", "type", "status", "kind", "errno", "signal")
_LOOKS_LIKE_A_VALUE = re.compile(r"""^["'`«“(]|[\d#/\\@_]|\w[.-]\w""")


def words_of(masked: str) -> list[str]:
    """`masked` is a message whose numbers and ids are masked already. A quoted text is one word."""
    text = _UNPARSED.sub(r'\1"data"', _QUOTED_MESSAGE.sub(r"\1\3", masked))
    words = (word.rstrip(".!?…") for word in _WORD.findall(text))
    return [word[:_LONGEST_WORD] for word in words if any(map(str.isalnum, word))][:_MOST_WORDS]


@lru_cache(maxsize=16_384)
def merged(template: tuple[str, ...], words: tuple[str, ...]) -> tuple[str, ...] | None:
    """The template that fits both, or None if they say different things."""
    if not _may_be_alike(template, words):
        return None
    result: list[str] = []
    plain_words = values = 0
    for change, start, end, other_start, other_end in SequenceMatcher(None, template, words, False).get_opcodes():
        if change == "equal":
            result += template[start:end]
            continue
        sides, before = (template[start:end], words[other_start:other_end]), result[-1] if result else ""
        if any(len(side) > _MOST_WORDS_IN_A_VALUE or _names_a_fault(side, before) for side in sides):
            return None
        if WILDCARD not in sides[0]:
            plain_words += max(_plain_words(side, before) for side in sides)
        values += 1
        result.append(WILDCARD)
    in_common = sum(word.lower() not in _SAYS_LITTLE for word in result)
    needed = max(_LEAST_IN_COMMON, values, plain_words * _IN_COMMON_PER_PLAIN_WORD)
    return tuple(result) if not values or in_common >= needed else None


def _may_be_alike(template: Sequence[str], words: Sequence[str]) -> bool:
    """A quick test, since aligning two messages is slow and most are unlike."""
    common = set(template).intersection(words)
    if len(common) * 4 < len(set(words)):
        return False
    if WILDCARD in template:
        return True
    plain = sum(word.isalpha() and word.islower() and word not in _SMALL_WORDS for word in set(words) - common)
    excused = sum(word.lower() in NUMBERED_THINGS for word in words)
    return (plain - excused) * _IN_COMMON_PER_PLAIN_WORD <= sum(word in common for word in words)


def _names_a_fault(words: Sequence[str], before: str) -> bool:
    label = before.strip("\"'").lower()
    if words and label in _BEFORE_A_CODE:
        return True
    if _is_the_number_of(label, words):
        return False
    said = [word.strip("\"'`").lower() for word in words if not _QUOTED_DATA.fullmatch(word)]
    return any(map(_NAMES_A_FAULT.search, said)) or any(map(_CODE.fullmatch, words))


def _is_the_number_of(thing: str, words: Sequence[str]) -> bool:
    return thing in NUMBERED_THINGS and len(words) == 1


def _plain_words(words: Sequence[str], before: str) -> int:
    if _is_the_number_of(before.lower(), words):
        return 0
    # Inside a sentence, a capital starts a name.
    names = [word for word in words if before and word[0].isupper()]
    values = [word for word in words if _LOOKS_LIKE_A_VALUE.search(word) or word.lower() in _SMALL_WORDS]
    plain = len(set(words).difference(names, values))
    # A message's first word is mostly its subject, which Drain too takes for fixed.
    return plain if before else 2 * plain
