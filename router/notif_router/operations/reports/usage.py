"""Report on LLM calls."""

import contextlib
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NotRequired, TypedDict, cast

from notif_router.operations import OperationError, Time, iso
from notif_router.operations.reports.budgets import BudgetReport
from notif_router.routing.llm_schema import Telemetry
from notif_router.routing.moments import on_the_clock
from notif_router.telemetry.database import Database, DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.tally import Figures
from notif_router.telemetry.usage import Totals, usage_between

_CALLS_LISTED = 20


class Step(Figures):
    since: Time
    spent: float


class CallReport(TypedDict):
    at: Time
    model: str | None
    error_kind: str | None
    latency_ms: int | None
    cost: float | None


class Usage(Totals):
    since: Time
    steps: NotRequired[list[Step]]
    latest_calls: NotRequired[list[CallReport]]
    budgets: NotRequired[list[BudgetReport]]


def usage(
    variables: Mapping[str, str],
    config: Telemetry,
    seconds: float,
    *,
    steps: int = 0,
    until: float | None = None,
    source: str | None = None,
) -> Usage:
    """Of the `seconds` before `until`, or before now."""
    end = time.time() if until is None else until
    since = end - seconds
    try:
        with contextlib.closing(open_database(variables, config, to_read=True)) as database:
            totals, stretches = usage_between(database, since, end, is_now=until is None, steps=steps, source=source)
            calls = _latest_calls(database, source, since) if source and totals["calls"] else []
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    report = cast(Usage, {"since": iso(since), **totals})
    if source:
        report["latest_calls"] = calls
    for number, it in enumerate(stretches):
        step = Step(**it, since=iso(since + seconds * number / steps), spent=it["cost"] or 0)
        report.setdefault("steps", []).append(step)
    return report


def _latest_calls(database: Database, source: str, since: float) -> list[CallReport]:
    columns = ("called_at", "model", "error_kind", "latency_ms", "cost", "billed_cost")
    calls = []
    for at, model, kind, latency, *costs in database.latest_calls(source, since, columns, _CALLS_LISTED):
        known = [float(cost) for cost in costs if cost is not None]
        moment = iso(on_the_clock(datetime.fromisoformat(str(at)), UTC).timestamp())
        milliseconds = None if latency is None else int(latency)
        calls.append(
            CallReport(
                at=moment, model=model, error_kind=kind, latency_ms=milliseconds, cost=sum(known) if known else None
            )
        )
    return calls
