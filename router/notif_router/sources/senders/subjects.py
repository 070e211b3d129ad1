"""What a tool's message in prose is about, so that its good news can end its bad news."""

import re

_GOOD = (
    "resolved recovered restored fixed ok okay up online healthy success successful successfully succeeded passed "
    "passing good normal cleared reachable résolu rétabli réussi succès"
)
_BAD = (
    "triggered firing problem failed failing failure fail fails error errors down offline unhealthy critical warning "
    "alerting unreachable broken échec échoué erreur panne"
)
_FILLER = (
    "a an the is are was has have been be to of in on at for from with and now again back after it this that alert "
    "check checks time times row passing status state completed finished done took duration ms sec seconds min "
    "minutes hours s le la les de du est en après"
)
_GOOD_WORDS, _BAD_WORDS = frozenset(_GOOD.split()), frozenset(_BAD.split())
_NO_SUBJECT = _GOOD_WORDS | _BAD_WORDS | frozenset(_FILLER.split())
_EMOJI = re.compile(r":[a-z_+-][a-z\d_+-]*:")
_ADDRESS = re.compile(r" ?\(https?://\S+\)")
_WORD = re.compile(r"[^\W_]+(?:[-._/][^\W_]+)*")
_AMOUNT = re.compile(r"[\d.,:/-]+(?:[a-z]{1,3}[\d.]*)*")
_MOST_WORDS = 40


def without_markup(text: str) -> str:
    return " ".join(_EMOJI.sub("", text).replace("*", "").split())


def subject_of(text: str) -> tuple[str, ...]:
    """Its words, but for those that say how it stands, and for numbers."""
    words = (word for word in _words(text) if word not in _NO_SUBJECT and not _AMOUNT.fullmatch(word))
    return tuple(dict.fromkeys(words))[:_MOST_WORDS]


def says_how_it_stands(text: str) -> bool:
    return not (_GOOD_WORDS | _BAD_WORDS).isdisjoint(_words(text))


def is_good_state(text: str) -> bool:
    words = set(_words(text))
    return bool(words & _GOOD_WORDS) and words.isdisjoint(_BAD_WORDS | {"not", "no", "pas"})


def _words(text: str) -> list[str]:
    return _WORD.findall(without_markup(_ADDRESS.sub("", text[:2000])).lower())
