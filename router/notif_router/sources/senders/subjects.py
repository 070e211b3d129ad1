"""What a tool's message in prose is about, so that its good news can end its bad news.

Good news ends bad news that opens with the same subject, and has all of its other words.
"""

import re
from collections.abc import Iterator

_GOOD = (
    "resolved recovered recovery restored fixed ok okay up online healthy success successful successfully succeeded "
    "passed passing good normal cleared reachable résolu résolue rétabli rétablie réussi réussie succès"
)
_BAD = (
    "triggered firing problem failed failing failure fail fails error errors down offline unhealthy critical warning "
    "alerting unreachable broken échec échoué échouée erreur panne"
)
_FILLER = (
    "a an the is are was has have been be to of in on at for from with and now again back after it this that alert "
    "check checks time times row status state completed finished done took duration ms sec seconds min minutes hours s "
    "written copied saved sent processed uploaded transferred le la les de du est en après avec terminé terminée"
)
_KINDS = "backup build deploy deployment job monitor pipeline run service task workflow sauvegarde tâche"
_GOOD_WORDS, _BAD_WORDS = frozenset(_GOOD.split()), frozenset(_BAD.split())
_STATES = _GOOD_WORDS | _BAD_WORDS
_NO_SUBJECT = _STATES | frozenset(_FILLER.split())
_EMOJI = re.compile(r":[a-z_+-][a-z\d_+-]*:")
_ADDRESS = re.compile(r" ?\(https?://\S+\)")
_PAUSES = frozenset(":,;(\n")
_TOKEN = re.compile(r"\d\d:\d\d[\d:]*|#?[^\W_]+(?:[-._/][^\W_]+)*|[:,;(\n]")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A build's number, a date, a time, or an amount with its unit.
_VARIES = re.compile(r"#\d+|\d+[-/:]\d+[\d/:tz-]*|(?:[\d.]+(?:ms|s|m|min|h|d|[kmgt]i?[bo]))+")
_MOST_WORDS = 40


def without_markup(text: str) -> str:
    return " ".join(_EMOJI.sub("", text).replace("*", "").split())


def subject_of(text: str) -> tuple[str, ...]:
    """Its first phrase as a whole, so that "shop" is not "shop database", and then each of its words."""
    phrases = [phrase for phrase in _phrases(text) if phrase]
    openings = [f"opens with {sorted(phrase)}" for phrase in phrases[:1]]
    return tuple(dict.fromkeys([*openings, *(word for phrase in phrases for word in phrase)]))[:_MOST_WORDS]


def names_something(text: str) -> bool:
    """Not "Backup succeeded", which leaves it to the next line to say which."""
    return any(word not in _KINDS.split() for phrase in _phrases(text) for word in phrase)


def says_how_it_stands(text: str) -> bool:
    return not _STATES.isdisjoint(_tokens(text))


def is_good_state(text: str) -> bool:
    words = set(_tokens(text))
    return bool(words & _GOOD_WORDS) and words.isdisjoint(_BAD_WORDS | {"not", "no", "pas"})


def is_bad_state(text: str) -> bool:
    return not _BAD_WORDS.isdisjoint(_tokens(text))


def _phrases(text: str) -> Iterator[list[str]]:
    """The words that name things. A word that says how it stands ends a phrase, and so does a pause after one."""
    phrase: list[str] = []
    before, has_a_state, is_a_unit = "", False, False
    for token in _tokens(text):
        has_a_state |= token in _STATES
        # "Server 2" is a name, and "12 files" is not.
        is_an_amount = bool(_NUMBER.fullmatch(token)) and before not in phrase
        if token in _STATES or (token in _PAUSES and has_a_state):
            yield phrase
            phrase = []
        elif not (token in _PAUSES or token in _NO_SUBJECT or is_an_amount or is_a_unit or _VARIES.fullmatch(token)):
            phrase.append(token)
        is_a_unit = is_an_amount and has_a_state
        before = token
    yield phrase


def _tokens(text: str) -> list[str]:
    lines = map(without_markup, _ADDRESS.sub("", text[:2000]).lower().splitlines())
    # Alertmanager's templates open with "[FIRING:1]".
    return _TOKEN.findall(re.sub(r":\d+\]", "]", "\n".join(lines)))
