"""Sum the calls of a period up, by model and source."""

import math
from array import array
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

from notif_router.model.calls import is_unpriced
from notif_router.telemetry.database import Database
from notif_router.telemetry.prices import CURRENCY

_READ: tuple[str, ...] = ("called_at", "model", "source", "success", "error_kind", "latency_ms", "cost", "billed_cost")
_READ += ("billed_prompt_tokens", "billed_completion_tokens")


class _Tally:
    def __init__(self) -> None:
        self.calls = 0
        self.failures: Counter[str] = Counter()
        self.latencies = array("d")
        self.cost: float | None = None
        self.wasted: float | None = None
        self.unpriced = 0

    def add(self, row: dict[str, Any]) -> None:
        self.calls += 1
        has_failed = row["error_kind"] or row["success"] in (False, "false")
        self.unpriced += is_unpriced(row | {"success": not has_failed})
        if has_failed:
            self.failures[row["error_kind"] or "unknown"] += 1
        if row["latency_ms"] is not None:
            self.latencies.append(float(row["latency_ms"]))
        if row["cost"] is not None:
            self.cost = (self.cost or 0) + float(row["cost"])
        if row["billed_cost"] is not None:
            self.wasted = (self.wasted or 0) + float(row["billed_cost"])
            self.cost = (self.cost or 0) + float(row["billed_cost"])

    def figures(self) -> dict[str, Any]:
        ordered = sorted(self.latencies)
        return {
            "calls": self.calls,
            "failures": self.failures.total(),
            "failure_rate": self.failures.total() / self.calls if self.calls else 0,
            "failures_by_kind": dict(self.failures.most_common()),
            "latency_ms": {
                f"p{rank}": round(ordered[math.ceil(len(ordered) * rank / 100) - 1]) if ordered else None
                for rank in (50, 95, 99)
            },
            "cost": self.cost and round(self.cost, 10),
            "wasted_cost": self.wasted and round(self.wasted, 10),
            "currency": CURRENCY,
            "unpriced_calls": self.unpriced,
        }


def usage_since(database: Database, since: float, now: float, steps: int = 0) -> dict[str, Any]:
    """With `steps`, also the figures of so many equal stretches of the period."""
    total = _Tally()
    groups: defaultdict[tuple[object, object], _Tally] = defaultdict(_Tally)
    stretches, length = [_Tally() for _ in range(steps)], (now - since) / max(1, steps)
    for row in database.select(_READ, datetime.fromtimestamp(since, UTC)):
        total.add(row)
        groups[row["model"], row["source"]].add(row)
        if steps:
            at = datetime.fromisoformat(str(row["called_at"])).timestamp()
            stretches[max(0, min(steps - 1, int((at - since) // length)))].add(row)
    ordered = sorted(groups.items(), key=lambda group: -group[1].calls)
    rows = [{"model": model, "source": source} | tally.figures() for (model, source), tally in ordered]
    return total.figures() | {"groups": rows} | ({"steps": [tally.figures() for tally in stretches]} if steps else {})
