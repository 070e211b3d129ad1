"""Budgets: which calls count in each, in which period, and what is said when one is crossed. Pure."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from notif_router.model.calls import Call
from notif_router.notices.words import Words
from notif_router.routing.llm_schema import Budget
from notif_router.routing.matching import compile_test
from notif_router.routing.schema import RoutingFile
from notif_router.telemetry.prices import CURRENCY

# A sum of many small costs may fall short of the limit by a rounding error.
ROUNDING = 1e-9

_WARN_AT = 0.8
PERIODS = {"hour": "this hour", "day": "today", "month": "this month"}


class Period(NamedTuple):
    start: float
    end: float


class Meter:
    """One budget of the routing file."""

    def __init__(self, budget: Budget, time_zone: str) -> None:
        self.budget = budget
        self.unit = next(unit for unit in ("cost", "tokens", "calls") if getattr(budget, unit) is not None)
        self.limit = float(getattr(budget, self.unit))
        self.name = budget.name or f"{self.unit} per {budget.per}"
        # The limit is left out, so that what was spent is kept when it is raised.
        identity = budget.name, budget.match, sorted(budget.by), self.unit, budget.per
        self._id = hashlib.blake2b(json.dumps(identity, sort_keys=True).encode(), digest_size=6).hexdigest()
        self._tests = {key: compile_test(wanted) for key, wanted in budget.match.items()}
        self._zone = ZoneInfo(time_zone)

    @property
    def depends_on_model(self) -> bool:
        return "model" in self._tests or "model" in self.budget.by

    def covers(self, **caller: str) -> bool:
        """By `source`, by `model`, or by both."""
        return all(test(caller[key]) for key, test in self._tests.items() if key in caller)

    def spender(self, source: str, model: str) -> str:
        """Who has the budget to themselves, as JSON."""
        caller = {"source": source, "model": model}
        return json.dumps({key: value for key, value in caller.items() if key in self.budget.by})

    def amount(self, call: Call) -> float:
        if call.stopped:
            return 0
        return {"cost": call.spent, "tokens": call.input_tokens + call.output_tokens, "calls": 1}[self.unit]

    def period_at(self, moment: float) -> Period:
        start = datetime.fromtimestamp(moment, self._zone).replace(minute=0, second=0, microsecond=0)
        if self.budget.per == "hour":
            return Period(start.timestamp(), start.timestamp() + 3600)
        start = start.replace(hour=0, fold=0)
        end = start + timedelta(days=1)
        if self.budget.per == "month":
            start = start.replace(day=1)
            end = (start + timedelta(days=32)).replace(day=1)
        return Period(start.timestamp(), end.timestamp())

    def ledger(self, period: Period) -> str:
        """The name under which that period's spending is kept."""
        return f"{self._id}:{int(period.start)}"

    def unpriced_ledger(self, period: Period) -> str:
        """The name under which a budget of cost counts the calls that it could not price."""
        return f"{self.ledger(period)}:unpriced"

    def level(self, spent: float) -> str | None:
        if spent + ROUNDING >= self.limit:
            return "critical"
        return "warning" if spent + ROUNDING >= self.limit * _WARN_AT else None

    def in_words(self, amount: float, words: Words) -> str:
        return amount_in_words(amount, self.unit, words)


def amount_in_words(amount: float, unit: str, words: Words) -> str:
    if unit == "cost":
        return f"{words.number(amount, 2) if amount >= 0.1 else words.money(amount)} {CURRENCY}"
    return words("{count} token{s}" if unit == "tokens" else "{count} call{s}", count=words.number(amount))


def meters_of(file: RoutingFile) -> Sequence[Meter]:
    return [Meter(budget, file.timezone) for budget in file.budgets]


def alert_of(meter: Meter, period: Period, spender: str, spent: float, words: Words) -> dict[str, Any]:
    """The arguments of `emit`. The warning and the critical of one period and one limit are one incident."""
    level, who = meter.level(spent), json.loads(spender)
    values = {"name": meter.name, "spent": meter.in_words(spent, words), "limit": meter.in_words(meter.limit, words)}
    values["period"] = words(PERIODS[meter.budget.per])
    if level == "warning":
        message = words("The budget “{name}” is nearly spent: {spent} of {limit} {period}.", **values)
    else:
        message = words("The budget “{name}” is spent: {spent} of {limit} {period}.", **values)
    if level == "critical" and meter.budget.stop:
        message += " " + words("The gateway now refuses these calls.")
    fingerprint = f"budget {meter.ledger(period)} {spender} {meter.limit}"
    fields = {"budget": meter.name, "spent": round(spent, 6), "limit": meter.limit, "unit": meter.unit}
    return {
        "event": "llm_budget",
        "message": message,
        "severity": level,
        "source": who.get("source", "notif-router"),
        "fingerprint": fingerprint,
        "event_id": f"{fingerprint} {level}",
        "fields": fields | {"per": meter.budget.per} | ({"model": who["model"]} if "model" in who else {}),
    }
