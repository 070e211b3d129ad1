"""A job that ran like clockwork, and has stopped. Its nights and weekends off are learnt."""

from datetime import datetime
from itertools import pairwise
from statistics import median
from zoneinfo import ZoneInfo

from notif_router.detectors.trouble import Due, Trouble
from notif_router.limits import DAY, HOUR
from notif_router.model.jobs.history import Rhythm
from notif_router.support.phrases import Phrase

_RUNS_NEEDED, _RUNS_KEPT = 10, 30
# Clockwork: this share of the gaps are within this share of the usual one. The others are its pauses.
_SHARE_OF_GAPS, _TOLERANCE = 0.7, 0.25
_LEAST_LATENESS = 120
_DAYS_KEPT = 22
_SLOT = 300
_LONGEST_DISTRUST, _DISTRUST_OF_BURSTS = 4 * DAY, 14 * DAY
_LONGEST_PAUSE = 8 * DAY
_EVENING = range(16, 24)
_SATURDAY = 5
_NIGHT = 3 * HOUR // _SLOT


def learn(rhythm: Rhythm, start: float, zone: ZoneInfo) -> bool:
    """Gives whether this run came after a pause that its history does not explain."""
    if rhythm.starts and start < rhythm.starts[-1] + 1:
        return False
    due = _due(rhythm, zone)
    has_paused = due is not None and start > due.by
    if has_paused and rhythm.starts[-1] < rhythm.trusted_from:
        # It comes in bursts.
        rhythm.trusted_from = start + _DISTRUST_OF_BURSTS
    elif has_paused:
        rhythm.trusted_from = start + min(start - rhythm.starts[-1], _LONGEST_DISTRUST)
    local = datetime.fromtimestamp(start, zone)
    day = local.toordinal()
    rhythm.starts = [*rhythm.starts, round(start)][-_RUNS_KEPT:]
    rhythm.first_start = rhythm.first_start or start
    rhythm.days = {it: slots for it, slots in rhythm.days.items() if it > day - _DAYS_KEPT}
    rhythm.days[day] = rhythm.days.get(day, 0) | 1 << _slot_of(local)
    return has_paused


def usual_gap(rhythm: Rhythm) -> float | None:
    """None unless it runs like clockwork."""
    if len(rhythm.starts) < _RUNS_NEEDED:
        return None
    gaps = [later - earlier for earlier, later in pairwise(rhythm.starts)]
    usual = median(gaps)
    regular = sum(abs(gap - usual) <= max(1, _TOLERANCE * usual) for gap in gaps)
    return max(1, usual) if regular >= _SHARE_OF_GAPS * len(gaps) else None


def next_run(rhythm: Rhythm, usual_length: float, zone: ZoneInfo) -> Due | None:
    due = _due(rhythm, zone)
    if due is None or rhythm.starts[-1] < rhythm.trusted_from:
        return None
    return due._replace(by=due.by + usual_length + rhythm.lag)


def late(rhythm: Rhythm, now: float) -> Trouble:
    message = Phrase(
        "No run for {age:duration}; it usually runs every {period:duration}",
        age=_rounded(now - rhythm.starts[-1]),
        period=_rounded(usual_gap(rhythm) or 0),
    )
    return Trouble("missed_heartbeat", message, is_a_guess=True)


def _due(rhythm: Rhythm, zone: ZoneInfo) -> Due | None:
    """It is late by twice its gap, where only the times at which it usually runs count."""
    gap = usual_gap(rhythm)
    if gap is None:
        return None
    last, allowed = rhythm.starts[-1], gap + max(2 * gap, _LEAST_LATENESS)
    step = allowed if allowed <= _SLOT else gap
    moment, missed = float(last), list[float]()
    while len(missed) * step < allowed:
        moment += step
        if moment > last + allowed + _LONGEST_PAUSE:
            return None
        if _usually_runs_at(rhythm, moment, gap, zone):
            missed.append(moment)
    return Due(missed[0] - step + gap, moment)


def _usually_runs_at(rhythm: Rhythm, moment: float, gap: float, zone: ZoneInfo) -> bool:
    if gap > 2 * DAY:
        return True
    local = datetime.fromtimestamp(moment, zone)
    days_ago = _days_to_compare(rhythm, moment, local.weekday())
    if not days_ago:
        return not _looks_like_closing_time(rhythm, gap, zone)
    if local.weekday() >= _SATURDAY and days_ago[0] % 7 and _may_rest_at_weekends(rhythm, gap, zone):
        return False
    return any(_ran_near(rhythm, local.toordinal() - days, _slot_of(local), gap) for days in days_ago)


def _days_to_compare(rhythm: Rhythm, moment: float, weekday: int) -> list[int]:
    """The same day of earlier weeks, or else days of the same kind, or else any. Each is given as so many days ago."""
    seen = [days for days in range(1, _DAYS_KEPT) if rhythm.first_start <= moment - days * DAY <= rhythm.starts[-1]]
    alike = [days for days in seen if ((weekday - days) % 7 >= _SATURDAY) == (weekday >= _SATURDAY)]
    return [days for days in seen if days % 7 == 0] or alike or seen


def _may_rest_at_weekends(rhythm: Rhythm, gap: float, zone: ZoneInfo) -> bool:
    """Until one has been seen: if it rests at night, or has stopped just as Friday ended."""
    last, next_one = (datetime.fromtimestamp(rhythm.starts[-1] + later, zone) for later in (0, gap * (1 + _TOLERANCE)))
    has_stopped_with_the_week = last.weekday() < _SATURDAY <= next_one.weekday()
    return has_stopped_with_the_week or not any(_ran_near(rhythm, day, _NIGHT, gap) for day in rhythm.days)


def _ran_near(rhythm: Rhythm, day: int, slot: int, gap: float) -> bool:
    def ran_in(slots_later: int) -> bool:
        days_later, its_slot = divmod(slot + slots_later, DAY // _SLOT)
        return bool(rhythm.days.get(day + days_later, 0) >> its_slot & 1)

    if gap < _SLOT:
        # Its day may end in the middle of a slot.
        return ran_in(0) and ran_in(1)
    reach = int(gap / 2 // _SLOT) or 1
    return any(map(ran_in, range(-reach, reach + 1)))


def _looks_like_closing_time(rhythm: Rhythm, gap: float, zone: ZoneInfo) -> bool:
    """On its first day. Office hours end on the hour, and a fault seldom does."""
    last = rhythm.starts[-1]
    next_one = datetime.fromtimestamp(last + gap + min(gap * _TOLERANCE, _SLOT / 2), zone)
    is_on_the_hour = next_one.minute * 60 + next_one.second < min(gap, _SLOT)
    has_run_all_day = 3 * HOUR < last - rhythm.first_start < 14 * HOUR
    return is_on_the_hour and next_one.hour in _EVENING and has_run_all_day


def _slot_of(local: datetime) -> int:
    return (local.hour * HOUR + local.minute * 60) // _SLOT


def _rounded(seconds: float) -> float:
    """A job that runs each hour is not said to run every 59 min 58 s."""
    unit = next(unit for unit in (HOUR, 60, 1) if seconds >= 10 * unit or unit == 1)
    return round(seconds / unit) * unit
