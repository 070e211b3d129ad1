"""What failed most in a period, and whether it is getting better."""

import contextlib
import time
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise
from operator import attrgetter
from statistics import median
from typing import TypedDict, cast

import redis

from notif_router.limits import DAY, HOUR
from notif_router.model.events import RANK
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.past_incident import PastIncident
from notif_router.operations import OperationError, Time, iso
from notif_router.operations.reports.episodes import Episode, Episodes
from notif_router.operations.reports.failures import Failure, Fault, Name, failures_in, top_of
from notif_router.operations.reports.usage import usage
from notif_router.routing.schema import RoutingFile
from notif_router.store.lookup.records import Records
from notif_router.support.phrases import Phrase
from notif_router.telemetry.budgets import Meter, meters_of
from notif_router.telemetry.own_tables import as_time
from notif_router.telemetry.tally import Figures
from notif_router.telemetry.usage import Group

_STEPS = 14


class Faults(TypedDict):
    # Of incidents.
    count: int
    top: list[Fault]
    # The failures that `top` leaves out.
    more: int


class Muted(TypedDict):
    id: str
    title: str
    author: str
    since: Time
    held: int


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
    events_are_estimated: bool
    top: list[Fault]
    more: int
    stopped_jobs: Faults
    drift: Faults
    new: Faults
    came_back: Faults
    unacknowledged: Faults
    seconds_to_acknowledge: float | None
    seconds_to_resolve: float | None
    steps: list[Step]
    llm: Spending | None


class Recap(Period):
    previous: Period
    muted: list[Muted]
    # The events that were posted one by one, and how many of those were failures.
    unfolded: int
    unfolded_failures: int
    notes: list[str]


def recap(client: redis.Redis, variables: Mapping[str, str], file: RoutingFile, seconds: float) -> Recap:
    now = time.time()
    # Events are counted by the hour, so a period that begins on one needs no estimate.
    since = (now - seconds) // HOUR * HOUR if seconds >= DAY else now - seconds
    with ThreadPoolExecutor(1) as database:
        # The database adds the calls up meanwhile.
        calls = database.submit(_llm, variables, file, now - since, None, seconds)
        calls_before = database.submit(_llm, variables, file, seconds, since, seconds)
        episodes = Episodes(since - seconds, client, variables, file)
        failed_before, previous = _period(episodes, since - seconds, since, None)
        _, current = _period(episodes, since, now, failed_before)
    report = Recap(**current, previous=previous, muted=[], unfolded=0, unfolded_failures=0, notes=episodes.notes)
    try:
        report["llm"], previous["llm"] = calls.result(), calls_before.result()
    except OperationError as error:
        report["notes"].append(Phrase("The LLM calls cannot be read: {cause}", cause=str(error)))
    with contextlib.suppress(redis.RedisError):
        records = Records(client)
        report["muted"] = [_muted(hold) for hold in records.holds() if hold.muted and hold.until > now]
        report["unfolded"], report["unfolded_failures"] = records.unfolded(since, now)
    if report["unfolded"]:
        report["notes"].append(unfolded_in_words(report["unfolded"]))
    return report


def unfolded_in_words(count: int) -> str:
    return Phrase('Events with "fold": false make no incident, and are not counted here: {count:number}.', count=count)


def _muted(hold: Hold) -> Muted:
    title = next(iter(hold.muted.values())).title
    return Muted(id=hold.id, title=title, author=hold.author or "", since=iso(hold.started_at), held=hold.events)


def _period(
    episodes: Episodes, since: float, until: float, before: Mapping[Name, Failure] | None
) -> tuple[dict[Name, Failure], Period]:
    seen, start = episodes.between(since, until), as_time(since)
    began = [episode for episode in seen if episode.row.first_seen >= start]
    posted = [episode.row for episode in began if episode.row.opened_at]
    failures = failures_in(seen)
    top = top_of(failures, before=before)
    return failures, {
        "since": iso(since),
        "until": iso(until),
        "incidents": len(seen),
        "critical": _criticals_among([episode.row for episode in seen]),
        "events": sum(failure.events for failure in failures.values()),
        "events_are_estimated": any(episode.is_estimated for episode in seen),
        "top": top,
        "more": len(failures) - len(top),
        "stopped_jobs": _faults([it for it in seen if it.row.episode_id in episodes.of_stopped_jobs]),
        "drift": _faults([it for it in seen if it.row.event == "llm_drift"]),
        "new": _faults([it for it in began if not it.row.came_back]),
        "came_back": _faults([it for it in began if it.row.came_back]),
        "unacknowledged": _faults([it for it in began if _was_left_unanswered(it.row)], criticals_first=True),
        "seconds_to_acknowledge": _median_seconds((row.opened_at, row.acknowledged_at) for row in posted),
        "seconds_to_resolve": _median_seconds((row.opened_at, row.resolved_at) for row in posted),
        "steps": _steps([episode.row for episode in began], since, until),
        "llm": None,
    }


def _faults(episodes: Sequence[Episode], *, criticals_first: bool = False) -> Faults:
    failures = failures_in(episodes)
    top = top_of(failures, criticals_first=criticals_first)
    return Faults(count=len(episodes), top=top, more=len(failures) - len(top))


def _was_left_unanswered(row: PastIncident) -> bool:
    if not row.opened_at or row.acknowledged_at or row.resolved_by:
        return False
    return RANK[row.severity] >= RANK["error"]


def _median_seconds(spans: Iterable[tuple[datetime | None, datetime | None]]) -> float | None:
    seconds = [max(0, (end - start).total_seconds()) for start, end in spans if start and end]
    return round(median(seconds), 1) if seconds else None


def _steps(began: Sequence[PastIncident], since: float, until: float) -> list[Step]:
    """`began` is in the order of time."""
    starts = [since + step * (until - since) / _STEPS for step in range(_STEPS)]
    edges = [bisect_left(began, as_time(start), key=attrgetter("first_seen")) for start in starts]
    return [
        Step(since=iso(start), incidents=end - first, critical=_criticals_among(began[first:end]))
        for start, (first, end) in zip(starts, pairwise([*edges, len(began)]), strict=True)
    ]


def _criticals_among(rows: Sequence[PastIncident]) -> int:
    return [row.severity for row in rows].count("critical")


def _llm(
    variables: Mapping[str, str], file: RoutingFile, length: float, until: float | None, seconds: float
) -> Spending:
    figures = usage(variables, file.telemetry, length, until=until)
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
