"""Spans of the week, on the wall clock of the routing file's time zone."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from notif_router.limits import DAY
from notif_router.model.rule import DAYS, StoredSpan
from notif_router.routing.values import Section, choose, listed
from notif_router.support.phrases import Phrase

DAY_SPELLINGS = {
    spelling: day
    for names in (
        "monday tuesday wednesday thursday friday saturday sunday",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
    )
    for day, name in zip(DAYS, names.split(), strict=True)
    for spelling in (name[:3], name[:4], name[:5], name)
}
_CLOCK = re.compile(r"(\d{1,2})\s*(?:[:h.]\s*(\d\d)?(?::00)?)?\s*(am|pm)?")
_LONGEST_QUIET = 7 * DAY


def read_clock(value: object) -> str:
    if found := _CLOCK.fullmatch(str(value).strip().lower()):
        hour, minute = int(found[1]), int(found[2] or 0)
        if found[3] and hour <= 12:
            hour = hour % 12 + 12 * (found[3] == "pm")
        if minute < 60 and (hour, minute) <= (24, 0):
            return f"{hour:02}:{minute:02}"
    raise ValueError(Phrase('expected a time of day such as "07:00" or "22:30"'))


def _day(value: object) -> str:
    if re.search(r"\w\s*[-,]\s*\w", str(value)):
        raise ValueError(Phrase('list each day: ["mon", "tue", "wed"]'))
    return choose(value, DAY_SPELLINGS, Phrase("unknown day."))


def _date(value: object) -> str:
    try:
        return date.fromisoformat(str(value).strip()).isoformat()
    except ValueError:
        raise ValueError(Phrase('expected a date such as "2027-05-01"')) from None


Date = Annotated[str, BeforeValidator(_date)]
Clock = Annotated[str, BeforeValidator(read_clock)]
Day = Annotated[str, BeforeValidator(_day)]


class Span(Section):
    days: Annotated[tuple[Day, ...], *listed({"enum": list(DAYS)})] = DAYS
    """The days on which the span starts."""
    dates: Annotated[tuple[Date, ...], *listed({"type": "string", "format": "date"})] = ()
    """In place of `days`: single days, such as "2027-05-01"."""
    start: Clock = Field("00:00", alias="from")
    end: Clock = Field("24:00", alias="to")
    """A time before `from` is on the next day."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.start == self.end:
            raise ValueError(Phrase('"from" and "to" are the same. For whole days, give "days" alone.'))
        return self

    @model_validator(mode="after")
    def _has_days_or_dates(self) -> Self:
        if "dates" in self.model_fields_set and ("days" in self.model_fields_set or not self.dates):
            raise ValueError(Phrase('give either "days", or one or more "dates"'))
        return self


def quiet_until(spans: Sequence[StoredSpan], time_zone: str, now: float) -> float | None:
    """When the quiet that covers `now` ends. None outside quiet hours."""
    if not spans:
        return None
    return _quiet_until(tuple(spans), time_zone, int(now // 60) * 60)


@lru_cache(maxsize=256)
def is_always_quiet(spans: tuple[StoredSpan, ...]) -> bool:
    """Quiet can end only at midnight, or where a span does."""
    clocks = {"00:00", *(span.end for span in spans)} - {"24:00"}
    days = map(date.fromordinal, range(2, 2 + len(DAYS)))
    return all(any(_covers(span, day, clock) for span in spans) for day in days for clock in clocks)


@lru_cache(maxsize=256)
def _quiet_until(spans: tuple[StoredSpan, ...], time_zone: str, minute: int) -> float | None:
    # Real minutes are walked and each is read on the wall clock, which is right on the nights when an hour
    # is skipped or repeated. Spans that cover the whole week still end, once a week, for their summary.
    zone = ZoneInfo(time_zone)
    for moment in range(minute, minute + _LONGEST_QUIET + 60, 60):
        local = datetime.fromtimestamp(moment, zone)
        day, clock = local.date(), f"{local.hour:02}:{local.minute:02}"
        if not any(_covers(span, day, clock) for span in spans):
            return None if moment == minute else float(moment)
    return float((minute // _LONGEST_QUIET + 1) * _LONGEST_QUIET)


def _covers(span: StoredSpan, day: date, clock: str) -> bool:
    if span.start < span.end:
        return _starts_on(span, day) and span.start <= clock < span.end
    if clock >= span.start:
        return _starts_on(span, day)
    return clock < span.end and _starts_on(span, day - timedelta(days=1))


def _starts_on(span: StoredSpan, day: date) -> bool:
    return day.isoformat() in span.dates if span.dates else DAYS[day.weekday()] in span.days
