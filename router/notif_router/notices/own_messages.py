"""Translate the message of an event that we wrote ourselves, such as a missed heartbeat.

It is sent and stored in English, since routes and fingerprints read it, and is translated only to be shown.
"""

import re

from notif_router.notices.french.messages import MESSAGES
from notif_router.notices.phrasebook import LONGEST_SENTENCE, Phrasebook

_DURATION = r"\d+ (?:d|h|min|s)(?: \d+ (?:h|min|s))?"
# Most messages are a user's own, and one that merely starts like ours must stay as it is.
_SHAPES = {
    "age": _DURATION,
    "period": _DURATION,
    "number": r"\d+",
    "tokens": r"[\d,]+",
    "tool": r"[^\s,]+",
    "cause": r"(?:,? in the call to [^\s,]+)?(?:,? at [\d,]+ tokens)?",
}
_MESSAGES = Phrasebook(MESSAGES, _SHAPES)
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) ")


def message_in_french(message: str) -> str:
    """It is ours if its first sentence is."""
    if len(message) > LONGEST_SENTENCE:
        return message
    first, *others = _BETWEEN_SENTENCES.split(message)
    french = _MESSAGES.in_french(first)
    if french == first:
        return message
    return " ".join([french, *map(_later_sentence_in_french, others)])


def _later_sentence_in_french(sentence: str) -> str:
    # A list keeps only the start of a message, and half a sentence cannot be translated.
    if sentence.endswith("…") and any(phrase.startswith(sentence[:-1]) for phrase in MESSAGES):
        return "…"
    return _MESSAGES.in_french(sentence)
