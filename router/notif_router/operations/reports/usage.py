"""Report on LLM calls."""

import contextlib
import time
from collections.abc import Mapping

from notif_router.notices.words import Words
from notif_router.operations import OperationError, Report, iso
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.usage import usage_between


def usage(
    variables: Mapping[str, str], config: Telemetry, seconds: float, *, steps: int = 0, until: float | None = None
) -> Report:
    """Of the `seconds` before `until`, or before now."""
    end = time.time() if until is None else until
    since = end - seconds
    try:
        with contextlib.closing(open_database(variables, config, to_read=True)) as database:
            figures = usage_between(database, since, end, is_now=until is None, steps=steps)
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    for number, step in enumerate(figures.get("steps", ())):
        step |= {"since": iso(since + seconds * number / steps), "spent": step["cost"] or 0}
    return {"since": iso(since)} | figures


def usage_cells(figures: Report, words: Words) -> list[str]:
    """Calls, failures, latency, cost, wasted cost and unpriced calls, for a row of a table."""
    kinds = ", ".join(f"{kind} {count}" for kind, count in figures["failures_by_kind"].items())
    failed = f"{words.percent(figures['failure_rate'])} ({kinds})" if kinds else "0"
    latency = " / ".join("–" if value is None else str(value) for value in figures["latency_ms"].values())
    costs = words.money(figures["cost"]), words.money(figures["wasted_cost"])
    return [words.number(figures["calls"]), failed, latency, *costs, words.number(figures["unpriced_calls"])]
