"""Read what someone asks of the bot, in English or French."""

import contextlib
import re
import unicodedata
from datetime import tzinfo
from typing import NamedTuple

from notif_router.routing.moments import parse_moment

_SPELLINGS = {
    "ack": "ack, acknowledge, acknowledged, je prends, acquitte, acquitter",
    "resolve": "resolve, resolved, fixed, resolu, resolue, resous, resoudre",
    "snooze": "snooze, reporte, reporter, rappel, rappelle, rappelle-moi, pause, veille, differer",
    "mute": "mute, muet, sourdine, taire, tais-toi",
    "note": "note, noter",
    "open": "open, ouvert, ouverts, en cours, incidents",
    "on-call": "on-call, on call, oncall, astreinte, garde, de garde",
    "login": "login, log in, connexion",
}
_VERBS = {spelling: verb for verb, spellings in _SPELLINGS.items() for spelling in spellings.split(", ")}
_MAY_BE_QUESTIONS = ("note", "open", "on-call", "login")
_QUESTION = re.compile(r"\?(?!\w)")
_LONGEST_VERB, _LONGEST_TIME = 2, 5


class Wish(NamedTuple):
    # "help" for whatever is not understood.
    verb: str
    text: str = ""


def wish_in(message: str) -> Wish:
    for length in range(_LONGEST_VERB, 0, -1):
        words = message.split(maxsplit=length)
        spelling, rest = _plain(" ".join(words[:length])), "".join(words[length:]).lstrip(":, ")
        verb = _VERBS.get(spelling.rstrip("?"))
        # "fixed yet?" asks, and does not tell.
        if verb and (verb in _MAY_BE_QUESTIONS or not _QUESTION.search(message)):
            return Wish(verb, rest)
    return Wish("help")


def time_and_reason(text: str, zone: tzinfo, now: float) -> tuple[float, str]:
    """As in "monday 9:00 waiting for the bank". Raises ValueError."""
    for length in range(_LONGEST_TIME, 1, -1):
        words = text.split(maxsplit=length)
        with contextlib.suppress(ValueError):
            return parse_moment(" ".join(words[:length]).rstrip(",:."), zone, now), "".join(words[length:])
    first, *rest = text.split(maxsplit=1) or [""]
    return parse_moment(first.rstrip(",:."), zone, now), "".join(rest)


def _plain(words: str) -> str:
    without_accents = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", words.lower()))
    return without_accents.strip("`*").rstrip("!.,:")
