"""What failed most in a period, and whether it is getting better."""

import contextlib
import heapq
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter, itemgetter
from statistics import median
from typing import Any, NotRequired, TypedDict, cast

import redis

from notif_router import limits
from notif_router.model.events import RANK
from notif_router.model.incidents.past_incident import PastIncident
from notif_router.notices.words import Words
from notif_router.operations import OperationError, Time, iso
from notif_router.operations.reports.usage import usage
from notif_router.recording.incidents import row_of
from notif_router.routing.schema import RoutingFile
from notif_router.store.spending.unrecorded import read_unrecorded
from notif_router.support.phrases import Phrase
from notif_router.telemetry.budgets import Meter, meters_of
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.past_incidents import PastIncidents
from notif_router.telemetry.tally import Figures
from notif_router.telemetry.usage import Group

_MOST_LISTED = 10
_STEPS = 14

# A source and a title.
_Name = tuple[str, str]
# An episode, and how many of its events fall in the period.
_Episode = tuple[PastIncident, int]
# The latest episode of a fault, and the events of all its episodes.
_Fault = tuple[PastIncident, int]


class Fault(TypedDict):
    source: str
    title: str
    count: int
    severity: str
    incident: str
    previous_count: NotRequired[int]


class Faults(TypedDict):
    count: int
    top: list[Fault]


class Step(TypedDict):
    since: Time
    incidents: int
    critical: int


class Allowance(TypedDict):
    name: str
    spender: str
    unit: str
    spent: float
    allowed: float


class Spending(Figures):
    budgets: list[Allowance]


class Period(TypedDict):
    since: Time
    until: Time
    incidents: int
    critical: int
    events: int
    top: list[Fault]
    new: Faults
    came_back: Faults
    unacknowledged: Faults
    seconds_to_acknowledge: float | None
    seconds_to_resolve: float | None
    steps: list[Step]
    llm: Spending | None


class Recap(Period):
    previous: Period
    notes: list[str]


def recap(client: redis.Redis, variables: Mapping[str, str], file: RoutingFile, seconds: float) -> Recap:
    now, notes = time.time(), list[str]()
    rows = _rows_since(now - 2 * seconds, client, variables, file, notes)
    _, current = _incidents(rows, now - seconds, now)
    faults_before, previous = _incidents(rows, now - 2 * seconds, now - seconds)
    try:
        current["llm"], previous["llm"] = (_llm(variables, file, seconds, until) for until in (None, now - seconds))
    except OperationError as error:
        notes.append(Phrase("The LLM calls cannot be read: {cause}", cause=str(error)))
    _add_previous_counts(current["top"], faults_before)
    return Recap(**current, previous=previous, notes=notes)


def _rows_since(
    since: float, client: redis.Redis, variables: Mapping[str, str], file: RoutingFile, notes: list[str]
) -> list[PastIncident]:
    """The episodes in the database, and those that only Redis has yet, in the order in which they began."""
    try:
        # Redis is read first, so that an incident which is recorded in between is not missed.
        unrecorded = read_unrecorded(client, limits.OPEN_INCIDENTS + limits.RESOLVED_INCIDENTS).incidents
    except redis.RedisError:
        unrecorded = []
        notes.append(Phrase("Redis cannot be reached, so the latest incidents may be missing."))
    try:
        with contextlib.closing(PastIncidents(variables, file.telemetry)) as table:
            recorded = table.seen_since(since)
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    words = Words.of(file)
    rows = {row.episode_id: row for row in recorded}
    for row in (row_of(incident, words) for incident in unrecorded):
        rows[row.episode_id] = row._replace(came_back=rows.get(row.episode_id, row).came_back or row.came_back)
    return sorted(rows.values(), key=attrgetter("first_seen"))


def _add_previous_counts(top: list[Fault], faults_before: Mapping[_Name, _Fault]) -> None:
    # A new episode of an incident can have another number in its title.
    by_incident = {row.incident_id: events for row, events in faults_before.values()}
    for fault in top:
        name = fault["source"], fault["title"]
        if name in faults_before:
            _, fault["previous_count"] = faults_before[name]
        else:
            fault["previous_count"] = by_incident.get(fault["incident"], 0)


def _incidents(rows: Iterable[PastIncident], since: float, until: float) -> tuple[dict[_Name, _Fault], Period]:
    """`rows` are in the order in which they began."""
    start, end = datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC)
    seen = [(row, _events_between(row, start, end)) for row in rows if row.last_seen >= start and row.first_seen < end]
    began = [episode for episode in seen if episode[0].first_seen >= start]
    new = [episode for episode in began if not episode[0].came_back]
    back = [episode for episode in began if episode[0].came_back]
    unacknowledged = [episode for episode in began if _was_left_unanswered(episode[0])]
    posted = [row for row, _ in began if row.opened_at]
    faults = _faults(seen)
    return faults, {
        "since": iso(since),
        "until": iso(until),
        "incidents": len(seen),
        "critical": sum(row.severity == "critical" for row, _ in seen),
        "events": sum(events for _, events in seen),
        "top": _largest(faults),
        "new": {"count": len(new), "top": _largest(_faults(new))},
        "came_back": {"count": len(back), "top": _largest(_faults(back))},
        "unacknowledged": {"count": len(unacknowledged), "top": _largest(_faults(unacknowledged), _criticals_first)},
        "seconds_to_acknowledge": _median_seconds((row.opened_at, row.acknowledged_at) for row in posted),
        "seconds_to_resolve": _median_seconds((row.opened_at, row.resolved_at) for row in posted),
        "steps": _steps([row for row, _ in began], since, until),
        "llm": None,
    }


def _was_left_unanswered(row: PastIncident) -> bool:
    if not row.opened_at or row.acknowledged_at or row.resolved_by:
        return False
    return RANK[row.severity] >= RANK["error"]


def _faults(episodes: Sequence[_Episode]) -> dict[_Name, _Fault]:
    """The episodes of one fault are added up. A fault that went to several channels is counted once."""
    latest = {row.incident_id: row for row, _ in episodes}
    in_a_channel: dict[tuple[_Name, str], int] = {}
    faults: dict[_Name, _Fault] = {}
    for episode, events in episodes:
        row = latest[episode.incident_id]
        name = row.source, row.title
        place = name, row.channel
        total = in_a_channel[place] = in_a_channel.get(place, 0) + events
        if name not in faults or total > faults[name][1]:
            faults[name] = row, total
    return faults


def _criticals_first(fault: _Fault) -> tuple[bool, int]:
    row, events = fault
    return row.severity == "critical", events


def _largest(faults: Mapping[_Name, _Fault], size: Callable[[_Fault], Any] = itemgetter(1)) -> list[Fault]:
    return [
        Fault(source=row.source, title=row.title, count=events, severity=row.severity, incident=row.incident_id)
        for row, events in heapq.nlargest(_MOST_LISTED, faults.values(), key=size)
    ]


def _events_between(row: PastIncident, start: datetime, end: datetime) -> int:
    """A row has one count. For an incident that runs over the period's edge, it is shared out by time."""
    if start <= row.first_seen and row.last_seen < end:
        return row.events
    inside = min(row.last_seen, end) - max(row.first_seen, start)
    return max(1, round(row.events * (inside / (row.last_seen - row.first_seen))))


def _median_seconds(spans: Iterable[tuple[datetime | None, datetime | None]]) -> float | None:
    seconds = [max(0, (end - start).total_seconds()) for start, end in spans if start and end]
    return round(median(seconds), 1) if seconds else None


def _steps(began: Sequence[PastIncident], since: float, until: float) -> list[Step]:
    length = (until - since) / _STEPS
    incidents, criticals = [0] * _STEPS, [0] * _STEPS
    for row in began:
        step = min(_STEPS - 1, int((row.first_seen.timestamp() - since) / length))
        incidents[step] += 1
        criticals[step] += row.severity == "critical"
    return [
        {"since": iso(since + step * length), "incidents": incidents[step], "critical": criticals[step]}
        for step in range(_STEPS)
    ]


def _llm(variables: Mapping[str, str], file: RoutingFile, seconds: float, until: float | None) -> Spending:
    figures = usage(variables, file.telemetry, seconds, until=until)
    budgets = [_against(meter, figures["groups"], seconds) for meter in meters_of(file)]
    return cast(
        Spending, {key: it for key, it in figures.items() if key in Figures.__annotations__} | {"budgets": budgets}
    )


def _against(meter: Meter, groups: list[Group], seconds: float) -> Allowance:
    """What the budget's largest spender has spent, beside what the budget allows over a period of this length."""
    spent: dict[str, float] = {}
    for group in groups:
        caller = {"source": str(group["source"]), "model": str(group["model"])}
        if meter.covers(**caller):
            spender = " · ".join(caller[key] for key in caller if key in meter.budget.by)
            spent[spender] = spent.get(spender, 0) + (group[meter.unit] or 0)
    spender, period = max(spent, key=spent.__getitem__, default=""), meter.period_at(time.time())
    allowed = round(meter.limit * seconds / (period.end - period.start), 10)
    return Allowance(
        name=meter.name, spender=spender, unit=meter.unit, spent=round(spent.get(spender, 0), 10), allowed=allowed
    )
