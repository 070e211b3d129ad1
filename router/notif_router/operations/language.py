"""The language in which an operator is answered."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar, cast

import redis

from notif_router.locale import ENGLISH
from notif_router.notices.words import Words
from notif_router.operations import Time, Verbatim
from notif_router.store.routing.source import RoutingSource

T = TypeVar("T")


def words_for(client: redis.Redis | None) -> Words:
    table = RoutingSource(client).table_or_none()
    return Words.of(table.file) if table else Words()


def for_a_program(report: T, words: Words) -> T:
    return report if words.language == ENGLISH else cast(T, _with_each_text(report, words.show))


def for_a_person(report: T, words: Words) -> T:
    def show(text: str) -> str:
        if isinstance(text, Time):
            return words.time(datetime.fromisoformat(text).timestamp(), now=0)
        return words.show(text.said if isinstance(text, Verbatim) else text)

    return cast(T, _with_each_text(report, show))


def _with_each_text(value: Any, show: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_each_text(it, show) for name, it in value.items()}
    if isinstance(value, list):
        return [_with_each_text(it, show) for it in value]
    return show(value) if isinstance(value, str) else value
