"""Another model answers than the one that was asked for, or than the one that used to."""

import re
from functools import lru_cache

from notif_router.detectors.drift import Drift, begins, ends
from notif_router.model.calls import Call
from notif_router.model.drift import Answerers
from notif_router.support.phrases import Phrase

_CALLS_NEEDED, _CALLS_TOLD, _MOST_KNOWN = 5, 3, 20
# Behind a load balancer, short spells of another model come by chance.
_SHORT_SPELLS_OF_A_MIX, _CALLS_TOLD_OF_A_MIX = 2, 25
_FAMILY = re.compile(r"\b(?:gpt|o[1-9]\b|claude|gemini|gemma|grok|llama|mistral|ministral|qwen|deepseek|kimi|glm|phi)")
_DATE = re.compile(r"20\d\d-?\d\d-?\d\d|(?<=[-@])(?:\d\d-\d\d(?:\d\d)?|\d{3,4})(?![\w.])|-v\d:\d$|(?<=\d)[-.]0\b")
_PACKAGING = re.compile(r"\b(?:latest|preview|exp|instruct|chat|it|gguf|free|meta|i?q\d\w*|(?:fp|bf|int)\d+|\d+bit)\b")
_SIZE = re.compile(r"[\d.]+b")
_CHOOSES_FOR_ITSELF = re.compile(r"\b(?:auto|router)\b")


def learn(answerers: Answerers, call: Call) -> Drift | None:
    asked, answered = call.model, call.answered_by
    if not answered or _CHOOSES_FOR_ITSELF.search(asked.lower()):
        return None
    if not answerers.known and _names_a_model(asked) and _names_a_model(answered):
        answerers.known, answerers.calls = [asked], _CALLS_NEEDED
    usual = answerers.known[0] if answerers.known else answered
    if _is_the_same(usual, answered):
        answerers.known = answerers.known or [answered]
        answerers.calls += 1
        answerers.short_spells += 0 < answerers.streaks.unusual < _CALLS_TOLD
        has_passed = ends(answerers.streaks, longest_kept=0)
        return Drift("model", Phrase("{model} answers again", model=answered), has_passed=True) if has_passed else None
    if any(_is_the_same(known, answered) for known in answerers.known) or len(answerers.known) >= _MOST_KNOWN:
        answerers.streaks.usual = 0
        return None
    if answerers.calls < _CALLS_NEEDED:
        # The name has stood for several from the start.
        answerers.known.append(answered)
        return None
    if answered != answerers.newcomer:
        answerers.newcomer, answerers.streaks.unusual = answered, 0
    was_told = answerers.streaks.is_told
    least = _CALLS_TOLD_OF_A_MIX if answerers.short_spells >= _SHORT_SPELLS_OF_A_MIX else _CALLS_TOLD
    if not (begins(answerers.streaks, least) or (was_told and answerers.streaks.unusual == least)):
        return None
    if usual == asked:
        return Drift("model", Phrase("{answered} answers in place of {asked}", answered=answered, asked=asked))
    message = Phrase(
        "{answered} now answers for {asked}; it used to be {usual}", answered=answered, asked=asked, usual=usual
    )
    return Drift("model", message)


def _names_a_model(name: str) -> bool:
    """As against an alias, such as a deployment's name or a maker's "latest"."""
    words = _words(name)
    return bool(_FAMILY.match(" ".join(words[:1]))) and any(character.isdigit() for character in "".join(words))


def _is_the_same(one: str, other: str) -> bool:
    """A name may leave out the model's size."""
    shorter, longer = sorted((set(_words(one)), set(_words(other))), key=len)
    versions = {tuple(filter(str.isdecimal, _words(name))) for name in (one, other)}
    return len(versions) == 1 and shorter <= longer and all(map(_SIZE.fullmatch, longer - shorter))


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    """Without its host's prefix, its date and its packaging."""
    bare = name.lower().rpartition("/")[2]
    bare = re.sub(r"^(?:[a-z]+\.)+(?=[a-z])(?!gguf)", "", bare)
    bare = _PACKAGING.sub("", _DATE.sub("", bare))
    return tuple(re.findall(r"o\d+|[\d.]+b\b|\d+o?|[a-z]+", bare))
