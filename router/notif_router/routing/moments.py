"""Times as people type them, in English or French. Each is on the routing file's clock unless it names a zone."""

import contextlib
import re
from datetime import date, datetime, time, timedelta, tzinfo

from notif_router.model.rule import DAYS
from notif_router.routing.quiet_hours import DAY_SPELLINGS, read_clock
from notif_router.support.durations import parse_duration
from notif_router.support.phrases import Phrase

_MORNING = "09:00"
_DAYS_AHEAD = {"today": 0, "aujourd'hui": 0, "tomorrow": 1, "demain": 1}
_BEFORE_A_TIME = ("until", "till", "at", "jusqu'à", "jusqu'a", "jusqu'au", "à", "a")
_BEFORE_ANYTHING = ("for", "in", "on", "next", "pendant", "dans")
_FILLERS = (*_BEFORE_A_TIME, *_BEFORE_ANYTHING, "prochain", "this", "ce")
_PARTS_OF_A_DAY = {
    word: clock
    for clock, words in {
        _MORNING: "morning matin",
        "12:00": "noon midi",
        "14:00": "afternoon après-midi",
        "18:00": "evening tonight soir",
    }.items()
    for word in words.split()
}
# Nobody asks for fourteen and a half hours.
_FRENCH_TIME = re.compile(r"(?:0\d|[6-9]|[12]\d)h\d\d")


def parse_moment(written: str, zone: tzinfo, now: float) -> float:
    """From "2h", "monday", "lundi 9h", "14:30" or "2027-01-31T18:00". Raises ValueError."""
    words = written.lower().replace("’", "'").split()
    if words and words[-1] in _BEFORE_A_TIME + _BEFORE_ANYTHING:
        # The sentence goes on.
        words = []
    # Alone, "9h" is nine hours. After "à" it is nine o'clock.
    text = " ".join(_PARTS_OF_A_DAY.get(word, word) for word in words if word not in _FILLERS)
    is_a_time = any(word in _BEFORE_A_TIME for word in words) or bool(_FRENCH_TIME.fullmatch(text))
    with contextlib.suppress(ValueError):
        if re.match(r"\d{4}-", text):
            return on_the_clock(datetime.fromisoformat(text.upper()), zone).timestamp()
    with contextlib.suppress(ValueError):
        # A bare number could be minutes, hours or a time of day.
        if not (is_a_time or text.isdecimal()):
            return now + parse_duration(text)
    with contextlib.suppress(ValueError):
        if text and (is_a_time or not text.isdecimal()):
            return _next_time(text, datetime.fromtimestamp(now, zone))
    raise ValueError(Phrase('expected a time such as "2h", "monday", "tomorrow 14:00" or "2027-01-31T18:00"'))


def on_the_clock(moment: datetime, zone: tzinfo) -> datetime:
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _next_time(text: str, now: datetime) -> float:
    day, _, clock = text.partition(" ")
    if day in _DAYS_AHEAD:
        return _at(now.date() + timedelta(_DAYS_AHEAD[day]), clock or _MORNING, now)
    if day in DAY_SPELLINGS:
        ahead = (DAYS.index(DAY_SPELLINGS[day]) - now.weekday()) % 7
        # On a Monday, "monday" is the next one.
        first, step, clock = ahead if ahead or clock else 7, 7, clock or _MORNING
    else:
        first, step, clock = 0, 1, text
    candidates = (_at(now.date() + timedelta(days), clock, now) for days in (first, first + step))
    return next(moment for moment in candidates if moment > now.timestamp())


def _at(day: date, clock: str, now: datetime) -> float:
    hours, minutes = map(int, read_clock(clock).split(":"))
    return (datetime.combine(day, time(), now.tzinfo) + timedelta(hours=hours, minutes=minutes)).timestamp()
