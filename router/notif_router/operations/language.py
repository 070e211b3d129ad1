"""The language in which an operator is answered."""

import contextlib
import re
from datetime import datetime
from typing import Any

import redis

from notif_router.notices.words import Words
from notif_router.routing import loading
from notif_router.store.routing.tables import Tables

# The keys of a report that hold a diagnosis, or a list of them.
_DIAGNOSES = frozenset(("cause", "mend", "reason", "why", "because", "notes", "found", "held_because", "suppressed"))
_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
# What users have written.
_AS_WRITTEN = frozenset(("event", "sample", "fields", "match", "post", "activity"))


def words_in_force(client: redis.Redis) -> Words:
    table = Tables(client).in_force()
    return Words(table.file.language, table.file.timezone) if table else Words("en", "UTC")


def words_of_this_machine() -> Words:
    """Those of its routing file."""
    with contextlib.suppress(loading.RoutingFileError):
        file = loading.load(loading.routing_file_path()).table.file
        return Words(file.language, file.timezone)
    return Words("en", "UTC")


def words_even_without_redis(client: redis.Redis) -> Words:
    if table := Tables(client).in_force_if_reachable():
        return Words(table.file.language, table.file.timezone)
    return words_of_this_machine()


def translated(report: Any, words: Words, key: str = "") -> Any:
    """The report, with its diagnoses in the reader's language."""
    if words.language == "en":
        return report
    # A silence's reason is its author's.
    if key in _AS_WRITTEN or (isinstance(report, dict) and "author" in report):
        return report
    if isinstance(report, dict):
        return {name: translated(value, words, name) for name, value in report.items()}
    if isinstance(report, list):
        return [translated(item, words, key) for item in report]
    if isinstance(report, str) and key in _DIAGNOSES:
        return words.diagnosis(report)
    return report


def with_local_times(report: Any, words: Words) -> Any:
    """The report, with its times as posts show them."""
    if isinstance(report, dict):
        return {name: it if name in _AS_WRITTEN else with_local_times(it, words) for name, it in report.items()}
    if isinstance(report, list):
        return [with_local_times(item, words) for item in report]
    if isinstance(report, str) and _UTC.fullmatch(report):
        return words.time(datetime.fromisoformat(report).timestamp(), now=0)
    return report
