"""Report on LLM calls."""

import contextlib
import time
from collections.abc import Mapping

from notif_router.operations import OperationError, Report, iso
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.usage import usage_since


def usage(variables: Mapping[str, str], config: Telemetry, seconds: float, steps: int = 0) -> Report:
    since = time.time() - seconds
    try:
        with contextlib.closing(open_database(variables, config, to_read=True)) as database:
            report: Report = {"since": iso(since)} | usage_since(database, since, since + seconds, steps)
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    for number, step in enumerate(report.get("steps", ())):
        step |= {
            "since": iso(since + seconds * number / steps),
            "spent": step["cost"] or 0,
        }
    return report


def usage_cells(figures: Report) -> list[str]:
    """Calls, failures, latency, cost, wasted cost and unpriced calls, for a row of a table."""
    kinds = ", ".join(f"{kind} {count}" for kind, count in figures["failures_by_kind"].items())
    failed = f"{figures['failure_rate']:.1%} ({kinds})" if kinds else "0"
    latency = " / ".join("–" if value is None else str(value) for value in figures["latency_ms"].values())
    costs = [
        "–" if cost is None else f"{cost:.{4 if cost >= 0.001 else 6}f}"
        for cost in (figures["cost"], figures["wasted_cost"])
    ]
    return [str(figures["calls"]), failed, latency, *costs, str(figures["unpriced_calls"])]
