"""Sum the calls of a period up, by model and source."""

import math
from collections import defaultdict

from notif_router.limits import DAY, HOUR
from notif_router.telemetry.database import Database
from notif_router.telemetry.hours import hours_between
from notif_router.telemetry.tally import Caller, Figures, Tally, tallies_between

# Up to so many calls are read each time, and their percentiles are exact.
_FEW_CALLS = 50_000
# The steps of a shorter period are finer than the hours that are kept.
_FEW_SECONDS = 6 * HOUR


class Group(Figures):
    model: str | None
    source: str | None


class Totals(Figures):
    groups: list[Group]
    latency_is_sampled: bool


def usage_between(
    database: Database, since: float, until: float, *, is_now: bool, steps: int = 0, source: str | None = None
) -> tuple[Totals, list[Figures]]:
    """With `steps`, also the figures of so many equal stretches of the period."""
    # A producer's clock may be ahead of ours.
    end = until + DAY if is_now else until
    length = (until - since) / max(1, steps)
    is_exact = not database.has_more_calls_than(_FEW_CALLS, since, end)
    if is_exact or until - since < _FEW_SECONDS:
        edges = [since + number * length for number in range(max(1, steps))]
        parts = dict(zip(edges, tallies_between(database, [*edges, end], samples=not is_exact), strict=True))
        middle = length / 2
    else:
        parts, middle = _by_hour(database, since, end), HOUR / 2

    total, stretches = Tally(), [Tally() for _ in range(steps)]
    groups: defaultdict[Caller, Tally] = defaultdict(Tally)
    for start, part in parts.items():
        for caller, tally in part.items():
            if source not in (None, caller[1]):
                continue
            groups[caller].add(tally)
            if steps:
                stretches[min(steps - 1, int((start + middle - since) // length))].add(tally)
    for tally in groups.values():
        total.add(tally)
    ordered = sorted(groups.items(), key=lambda group: -group[1].calls)
    rows = [Group(model=model, source=source, **tally.figures()) for (model, source), tally in ordered]
    return Totals(**total.figures(), groups=rows, latency_is_sampled=not is_exact), [it.figures() for it in stretches]


def _by_hour(database: Database, since: float, end: float) -> dict[float, dict[Caller, Tally]]:
    """The whole hours, and the two ends."""
    first, last = math.ceil(since / HOUR) * HOUR, math.floor(end / HOUR) * HOUR
    parts: dict[float, dict[Caller, Tally]] = dict(hours_between(database, first, last).items())
    for start, stop in ((since, first), (last, end)):
        if start < stop:
            parts[start] = tallies_between(database, [start, stop], samples=True)[0]
    return parts
