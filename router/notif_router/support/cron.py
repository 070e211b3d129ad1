"""Cron expressions, read as Debian's cron reads them, daylight saving included."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from notif_router.support.phrases import Phrase

_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST = 200


def parse_cron(value: object) -> str:
    """The expression in its usual spelling. Raises ValueError."""
    text = " ".join(str(value).split())
    expression = _NAMES.get(text.lower(), text)
    if len(expression) > _LONGEST or not _ever_comes(expression):
        raise ValueError(Phrase('expected a cron expression with five fields, such as "0 2 * * 1-5"'))
    return expression


@lru_cache(maxsize=4096)
def next_time(expression: str, after: float, time_zone: str) -> float:
    return next(CronSim(expression, datetime.fromtimestamp(after, ZoneInfo(time_zone)))).timestamp()


def _ever_comes(expression: str) -> bool:
    try:
        return next_time(expression, 0, "UTC") > 0
    except (CronSimError, StopIteration, ValueError):
        return False
