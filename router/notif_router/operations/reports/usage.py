"""Report on LLM calls."""

import contextlib
import time
from collections.abc import Mapping
from typing import NotRequired, cast

from notif_router.operations import OperationError, Time, iso
from notif_router.operations.reports.budgets import BudgetReport
from notif_router.routing.llm_schema import Telemetry
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.opening import open_database
from notif_router.telemetry.tally import Figures
from notif_router.telemetry.usage import Totals, usage_between


class Step(Figures):
    since: Time
    spent: float


class Usage(Totals):
    since: Time
    steps: NotRequired[list[Step]]
    budgets: NotRequired[list[BudgetReport]]


def usage(
    variables: Mapping[str, str], config: Telemetry, seconds: float, *, steps: int = 0, until: float | None = None
) -> Usage:
    """Of the `seconds` before `until`, or before now."""
    end = time.time() if until is None else until
    since = end - seconds
    try:
        with contextlib.closing(open_database(variables, config, to_read=True)) as database:
            totals, stretches = usage_between(database, since, end, is_now=until is None, steps=steps)
    except DatabaseError as error:
        raise OperationError(str(error)) from None
    report = cast(Usage, {"since": iso(since), **totals})
    for number, it in enumerate(stretches):
        step = Step(**it, since=iso(since + seconds * number / steps), spent=it["cost"] or 0)
        report.setdefault("steps", []).append(step)
    return report
