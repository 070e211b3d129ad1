"""The sums of each hour of calls, kept in a file so that a report need not read millions of rows again.

The table is only added to. So an hour's sums hold for as long as it has the same number of rows.
"""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from itertools import groupby

from notif_router import settings
from notif_router.limits import HOUR, PAST_INCIDENTS_SECONDS
from notif_router.support.digests import digest
from notif_router.telemetry.database import Database
from notif_router.telemetry.tally import Caller, Tally, counts_between, tallies_between

Hour = dict[Caller, Tally]

# The latencies of so many hours are in memory at once.
_HOURS_AT_ONCE = 24


def hours_between(database: Database, start: int, end: int) -> dict[int, Hour]:
    """By the time at which each begins. `start` and `end` are whole hours."""
    edges = range(start, end + 1, HOUR)
    counts = dict(zip(edges, counts_between(database, edges), strict=False))
    name = digest(f"{database.identity} {database.config.columns}")
    hours = {at: hour for at, hour in _read(name, start, end).items() if _calls_in(hour) == counts[at]}

    missing = [at for at, count in counts.items() if count and at not in hours]
    for run in _runs(missing):
        tallies = tallies_between(database, [*run, run[-1] + HOUR], samples=True)
        summed = dict(zip(run, tallies, strict=True))
        _write(name, summed)
        hours |= summed
    return hours


def _calls_in(hour: Hour) -> int:
    return sum(tally.calls for tally in hour.values())


def _runs(hours: list[int]) -> Iterator[list[int]]:
    """Hours that follow each other are read in one query."""
    for _, numbered in groupby(enumerate(hours), key=lambda it: (it[1] // HOUR - it[0], it[0] // _HOURS_AT_ONCE)):
        yield [at for _, at in numbered]


def _read(name: str, start: int, end: int) -> dict[int, Hour]:
    # Without the file a report is only slower.
    with contextlib.suppress(sqlite3.Error, OSError, ValueError, TypeError), _file() as file:
        rows = file.execute("SELECT at, sums FROM hours WHERE name = ? AND at >= ? AND at < ?", (name, start, end))
        return {at: {(model, source): Tally(*it) for model, source, *it in json.loads(sums)} for at, sums in rows}
    return {}


def _write(name: str, hours: dict[int, Hour]) -> None:
    rows = [
        (name, at, json.dumps([[*caller, *vars(tally).values()] for caller, tally in hour.items()], default=str))
        for at, hour in hours.items()
    ]
    with contextlib.suppress(sqlite3.Error, OSError), _file() as file:
        file.executemany("INSERT OR REPLACE INTO hours VALUES (?, ?, ?)", rows)
        file.execute("DELETE FROM hours WHERE at < ?", [time.time() - PAST_INCIDENTS_SECONDS])
        file.commit()


@contextlib.contextmanager
def _file() -> Iterator[sqlite3.Connection]:
    path = os.path.join(settings.make_private_folder(settings.home()), "hourly-sums.sqlite3")
    with contextlib.closing(sqlite3.connect(path, timeout=2)) as file:
        file.execute("CREATE TABLE IF NOT EXISTS hours (name text, at integer, sums text, PRIMARY KEY (at, name))")
        yield file
