"""The words by which an incident is found."""

import re
import unicodedata
from functools import cache

from notif_router.incidents.threads.snapshot import lead_of
from notif_router.locale import LANGUAGES
from notif_router.model.events import as_text
from notif_router.model.incidents.incident import Incident
from notif_router.notices.headline import headline
from notif_router.notices.words import Words

_LONGEST_TEXT, _LONGEST_TRACE = 8000, 24_000
_MOST_WANTED = 10
_ACCENT = re.compile("[\u0300-\u036f]")
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "’": "'"})
# Nearly every incident is in one of these, so they would match all.
_USUAL = ("open", "error")


def search_text(incident: Incident) -> str:
    lead = lead_of(incident.cases)
    event, state = lead.event, "acknowledged" if lead.is_live and lead.acknowledgement else "open"
    texts = [incident.id, incident.group or "", lead.destination.channel, event.event, event.source]
    texts += [words(it) for it in (state, lead.shown_severity) if it not in _USUAL for words in _languages()]
    texts += [headline(event, lead.rule, words, incident.count) for words in _languages()]
    for source, _, fields, addresses in (case.place for case in incident.cases):
        texts += [source, *addresses, *(value for _, value in fields)]
    texts += [event.message, event.error, *map(as_text, event.fields.values())]
    sources = map(mark_of_source, {case.place.source: None for case in incident.cases})
    return " ".join([*sources, " ".join(_words(" ".join(texts)))[:_LONGEST_TEXT]])


def more_words(long_text: str) -> str:
    """Of a trace that the incident keeps only in part."""
    return " ".join(_words(long_text))[:_LONGEST_TRACE]


def mark_of_source(source: str) -> str:
    """No part of another source's name matches it."""
    return f"\x1f{source}\x1f"


def wanted_words(query: str) -> list[str]:
    return _words(query.replace('"', " "))[:_MOST_WANTED]


@cache
def _languages() -> list[Words]:
    return [Words(language) for language in LANGUAGES]


def _words(text: str) -> list[str]:
    """Each once, without case or accents."""
    text = text.casefold()
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).translate(_LIGATURES)
    return list(dict.fromkeys(text.split()))
