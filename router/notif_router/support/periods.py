"""The hour, the day, the week from Monday or the month that a moment falls in."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo


class Period(NamedTuple):
    start: float
    end: float


def period_at(moment: float, per: str, zone: ZoneInfo) -> Period:
    start = datetime.fromtimestamp(moment, zone).replace(minute=0, second=0, microsecond=0)
    if per == "hour":
        return Period(start.timestamp(), start.timestamp() + 3600)
    start = start.replace(hour=0, fold=0)
    end = start + timedelta(days=1)
    if per == "week":
        start -= timedelta(days=start.weekday())
        end = start + timedelta(days=7)
    if per == "month":
        start = start.replace(day=1)
        end = (start + timedelta(days=32)).replace(day=1)
    return Period(start.timestamp(), end.timestamp())
