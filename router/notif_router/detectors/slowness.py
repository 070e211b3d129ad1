"""Runs that take several times as long as they used to."""

from statistics import median

from notif_router.detectors.trouble import Trouble
from notif_router.limits import DAY
from notif_router.model.jobs.history import Durations
from notif_router.support.phrases import Phrase

_RUNS_NEEDED, _RUNS_KEPT = 10, 30
_SLOW_RUNS_TOLD = 3
_TIMES_THE_USUAL, _TIMES_THE_LONGEST = 3, 1.25
_LEAST_SECONDS_MORE = 1
_TOLD_FORGOTTEN_AFTER = 35 * DAY
_MOST_DOUBLINGS = 3


def too_long(seconds: float, most: float) -> Trouble | None:
    if seconds <= most:
        return None
    return Trouble(
        "slow", Phrase("The run took {time:duration}, and may take {most:duration}", time=seconds, most=most)
    )


def learn(durations: Durations, seconds: float, items: int | None, at: float) -> Trouble | None:
    """Gives what is amiss as of this run."""
    if at - durations.told_at > _TOLD_FORGOTTEN_AFTER and not durations.slow:
        durations.times_told = 0
    # A job whose slow spells pass by themselves needs a longer one each time.
    needed = _SLOW_RUNS_TOLD << min(durations.times_told, _MOST_DOUBLINGS)
    was_told = len(durations.slow) >= needed
    if not _is_slow(durations, seconds, items, was_told=was_told):
        if was_told:
            durations.times_told, durations.told_at = durations.times_told + 1, at
        else:
            durations.usual += durations.slow
        durations.usual, durations.slow = [*durations.usual, round(seconds, 3)][-_RUNS_KEPT:], []
        if items:
            durations.per_item = [*durations.per_item, round(seconds / items, 6)][-_RUNS_KEPT:]
        return None
    durations.slow = [*durations.slow, round(seconds, 3)][-_RUNS_KEPT:]
    if len(durations.slow) < needed:
        return None
    times = {"time": median(durations.slow), "usual": max(1, median(durations.usual))}
    if median(durations.usual) < 1:
        return Trouble("slow", Phrase("Runs now take {time:duration}, and used to take under 1 s", **times), True)
    return Trouble("slow", Phrase("Runs now take {time:duration}, and used to take {usual:duration}", **times), True)


def accept_as_usual(durations: Durations) -> None:
    durations.usual, durations.per_item, durations.slow = durations.slow, [], []


def _is_slow(durations: Durations, seconds: float, items: int | None, *, was_told: bool) -> bool:
    if len(durations.usual) < _RUNS_NEEDED:
        return False
    if items and durations.per_item and seconds / items < 2 * median(durations.per_item):
        # It had more to do.
        return False
    usual = median(durations.usual)
    if was_told:
        # So that a job near the limit does not come and go.
        return seconds > max(2 * usual, usual + _LEAST_SECONDS_MORE / 2)
    # One slow run in its past must not hide a slowness that lasts.
    longest_but_one = sorted(durations.usual)[-2]
    return seconds > max(_TIMES_THE_USUAL * usual, _TIMES_THE_LONGEST * longest_but_one, usual + _LEAST_SECONDS_MORE)
