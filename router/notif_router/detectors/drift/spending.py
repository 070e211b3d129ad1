"""A source that spends far more in an hour than it ever does."""

from notif_router.detectors.drift import Drift
from notif_router.limits import DAY, HOUR
from notif_router.model.drift import Spending
from notif_router.support.phrases import Phrase

_SLOT = 300
# More than a month, so that a monthly batch is known the second time.
_DAYS_KEPT = 70
_TIMES_THE_PEAK = 3
# In US dollars: the bar with no history, and the least that is worth a word.
_WITHOUT_HISTORY, _LEAST = 10.0, 2.0
# Until it has been seen for a week, its busiest day may be still to come.
_TIMES_THE_PEAK_IN_ITS_FIRST_WEEK = 20


def learn(spending: Spending, cost: float, at: float) -> Drift | None:
    slot, day = int(at // _SLOT), int(at // DAY)
    spending.first_at = spending.first_at or at
    spending.recent[slot] = spending.recent.get(slot, 0) + cost
    spent = _in_the_hour_to(spending, at)
    spending.peaks = {it: peak for it, peak in spending.peaks.items() if it > day - _DAYS_KEPT}
    spending.peaks[day] = max(spending.peaks.get(day, 0), spent)
    # What has grown since yesterday must not become its own excuse.
    peak = max((peak for it, peak in spending.peaks.items() if it < (at - 2 * HOUR) // DAY), default=None)
    bar = _bar(peak, at - spending.first_at)
    if spent <= bar or bar <= (spending.told_above or 0):
        return None
    spending.told_above = bar
    if peak is None:
        message = Phrase("{spent:cost} USD spent in the last hour, with no earlier day to compare", spent=spent)
    else:
        message = Phrase(
            "{spent:cost} USD spent in the last hour; its most until now was {peak:cost} USD", spent=spent, peak=peak
        )
    return Drift("spending", message)


def look(spending: Spending, now: float) -> Drift | None:
    """It passes with time, even if no call comes."""
    if spending.told_above is None or (spent := _in_the_hour_to(spending, now)) > spending.told_above / 2:
        return None
    spending.told_above = None
    return Drift("spending", Phrase("{spent:cost} USD spent in the last hour", spent=spent), has_passed=True)


def _in_the_hour_to(spending: Spending, at: float) -> float:
    spending.recent = {slot: cost for slot, cost in spending.recent.items() if (slot + 1) * _SLOT > at - HOUR}
    return sum(cost for slot, cost in spending.recent.items() if slot * _SLOT <= at)


def _bar(peak: float | None, known_for: float) -> float:
    if peak is None:
        return _WITHOUT_HISTORY
    bar = max(_LEAST, _TIMES_THE_PEAK * peak)
    if known_for < 7 * DAY:
        return max(bar, min(_WITHOUT_HISTORY, _TIMES_THE_PEAK_IN_ITS_FIRST_WEEK * peak))
    return bar
