"""What failed most in a period, and whether it is getting better."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from statistics import median

import redis

from notif_router import limits
from notif_router.model.events import RANK
from notif_router.model.past_incident import PastIncident
from notif_router.notices.words import Words
from notif_router.operations import OperationError, Report, iso
from notif_router.operations.usage import usage
from notif_router.pipeline.recording import row_of
from notif_router.routing.schema import RoutingFile
from notif_router.store.unrecorded import read_unrecorded
from notif_router.telemetry.budgets import Meter, meters_of
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.past_incidents import PastIncidents

_MOST_LISTED = 10
_STEPS = 14
_LLM_KEYS = ("calls", "failures", "failure_rate", "tokens", "cost", "wasted_cost", "currency", "unpriced_calls")


def recap(client: redis.Redis, variables: Mapping[str, str], file: RoutingFile, seconds: float) -> Report:
    """`previous` is the same report for the period before."""
    now, words, notes = time.time(), Words(file.language, file.timezone), []
    try:
        # Redis is read first, so that an incident which is recorded in between is not missed.
        unrecorded = read_unrecorded(client, limits.OPEN_INCIDENTS + limits.RESOLVED_INCIDENTS).incidents
    except redis.RedisError:
        unrecorded = []
        notes.append("Redis cannot be reached, so the latest incidents may be missing.")
    try:
        with contextlib.closing(PastIncidents(variables, file.telemetry)) as table:
            recorded = table.seen_since(now - 2 * seconds)
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    rows = {row.episode_id: row for row in recorded}
    for row in (row_of(incident, words) for incident in unrecorded):
        rows[row.episode_id] = row._replace(came_back=rows.get(row.episode_id, row).came_back or row.came_back)

    current, previous = (_incidents(rows.values(), end - seconds, end) for end in (now, now - seconds))
    try:
        current["llm"], previous["llm"] = (_llm(variables, file, seconds, until) for until in (None, now - seconds))
    except OperationError as error:
        current["llm"] = previous["llm"] = None
        notes.append(f"The LLM calls cannot be read: {error}")
    counts_before = {(it["source"], it["title"]): it["count"] for it in previous["top"]}
    for report in (current, previous):
        report["top"] = report["top"][:_MOST_LISTED]
    for fault in current["top"]:
        fault["previous_count"] = counts_before.get((fault["source"], fault["title"]), 0)
    return current | {"previous": previous, "notes": notes}


def _incidents(rows: Iterable[PastIncident], since: float, until: float) -> Report:
    start, end = datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC)
    seen = [row for row in rows if row.last_seen >= start and row.first_seen < end]
    began = [row for row in seen if row.first_seen >= start]
    posted = [row for row in began if row.opened_at]
    unacknowledged = [
        row for row in posted if RANK[row.severity] >= RANK["error"] and not (row.acknowledged_at or row.resolved_by)
    ]
    new, back = [row for row in began if not row.came_back], [row for row in began if row.came_back]
    return {
        "since": iso(since),
        "until": iso(until),
        "incidents": len(seen),
        "critical": sum(row.severity == "critical" for row in seen),
        "events": sum(_events_between(row, start, end) for row in seen),
        "top": _faults(seen, start, end),
        "new": {"count": len(new), "top": _faults(new, start, end)[:_MOST_LISTED]},
        "came_back": {"count": len(back), "top": _faults(back, start, end)[:_MOST_LISTED]},
        "unacknowledged": {"count": len(unacknowledged), "top": _criticals_first(_faults(unacknowledged, start, end))},
        "seconds_to_acknowledge": _median_seconds((row.opened_at, row.acknowledged_at) for row in posted),
        "seconds_to_resolve": _median_seconds((row.opened_at, row.resolved_at) for row in posted),
        "steps": _steps(began, since, until),
    }


def _faults(rows: Sequence[PastIncident], start: datetime, end: datetime) -> list[Report]:
    """The episodes of one fault are added up. A fault that went to several channels is counted once."""
    counts: Counter[str] = Counter()
    latest: dict[str, PastIncident] = {}
    for row in rows:
        counts[row.incident_id] += _events_between(row, start, end)
        if row.last_seen >= latest.get(row.incident_id, row).last_seen:
            latest[row.incident_id] = row
    in_a_channel: Counter[tuple[str, str, str]] = Counter()
    faults: dict[tuple[str, str], Report] = {}
    for key, row in latest.items():
        in_a_channel[row.source, row.title, row.channel] += counts[key]
        count, known = in_a_channel[row.source, row.title, row.channel], faults.get((row.source, row.title))
        if known is None or count > known["count"]:
            faults[row.source, row.title] = {
                "source": row.source,
                "title": row.title,
                "count": count,
                "severity": row.severity,
                "incident": key,
            }
    return sorted(faults.values(), key=lambda fault: -fault["count"])


def _criticals_first(faults: list[Report]) -> list[Report]:
    return sorted(faults, key=lambda fault: fault["severity"] != "critical")[:_MOST_LISTED]


def _events_between(row: PastIncident, start: datetime, end: datetime) -> int:
    """A row has one count. For an incident that runs over the period's edge, it is shared out by time."""
    if start <= row.first_seen and row.last_seen < end:
        return row.events
    inside = min(row.last_seen, end) - max(row.first_seen, start)
    return max(1, round(row.events * (inside / (row.last_seen - row.first_seen))))


def _median_seconds(spans: Iterable[tuple[datetime | None, datetime | None]]) -> float | None:
    seconds = [max(0, (end - start).total_seconds()) for start, end in spans if start and end]
    return round(median(seconds), 1) if seconds else None


def _steps(began: Sequence[PastIncident], since: float, until: float) -> list[Report]:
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


def _llm(variables: Mapping[str, str], file: RoutingFile, seconds: float, until: float | None) -> Report:
    figures = usage(variables, file.telemetry, seconds, until=until)
    budgets = [_against(meter, figures["groups"], seconds) for meter in meters_of(file)]
    return {key: figures[key] for key in _LLM_KEYS} | {"budgets": budgets}


def _against(meter: Meter, groups: list[Report], seconds: float) -> Report:
    """What the budget's largest spender has spent, beside what the budget allows over a period of this length."""
    spent: dict[str, float] = {}
    for group in groups:
        caller = {key: str(group[key]) for key in ("source", "model")}
        if meter.covers(**caller):
            spender = " · ".join(caller[key] for key in caller if key in meter.budget.by)
            spent[spender] = spent.get(spender, 0) + (group[meter.unit] or 0)
    spender, period = max(spent, key=spent.__getitem__, default=""), meter.period_at(time.time())
    allowed = meter.limit * seconds / (period.end - period.start)
    amounts = {"spent": round(spent.get(spender, 0), 10), "allowed": round(allowed, 10)}
    return {"name": meter.name, "spender": spender, "unit": meter.unit} | amounts
