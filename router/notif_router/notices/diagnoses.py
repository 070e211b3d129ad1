"""Translate a diagnosis: a cause, a mend or a reason.

Workers store and log these in English, and the reader's language is known only later.
"""

from functools import lru_cache

from notif_router.notices.french import FRENCH_DIAGNOSES
from notif_router.notices.phrasebook import Phrasebook

_DIAGNOSES = Phrasebook(FRENCH_DIAGNOSES)


@lru_cache(maxsize=1024)
def in_french(text: str) -> str:
    """A sentence that is not ours, such as another program's answer, is given as it is."""
    return "\n".join(_DIAGNOSES.in_french(line) for line in text.split("\n"))
