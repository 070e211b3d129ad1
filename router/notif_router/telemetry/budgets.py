"""Budgets: which calls count in each, in which period, and what is said when one is crossed. Pure."""

import json
import math
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from notif_router.model.calls import Call
from notif_router.routing.llm_schema import Budget
from notif_router.routing.matching import compile_test
from notif_router.routing.schema import RoutingFile
from notif_router.support.digests import digest
from notif_router.support.periods import Period, period_at
from notif_router.support.phrases import Phrase, joined
from notif_router.telemetry.prices import CURRENCY

# A sum of many small costs may fall short of the limit by a rounding error.
ROUNDING = 1e-9

WARN_AT = 0.8
_UNITS: tuple[Literal["cost", "tokens", "calls"], ...] = ("cost", "tokens", "calls")
_PERIODS = {
    "hour": Phrase("this hour"),
    "day": Phrase("today"),
    "week": Phrase("this week"),
    "month": Phrase("this month"),
}
Tally = Literal["unpriced", "estimated", "unstoppable"]


class Meter:
    """One budget of the routing file."""

    def __init__(self, budget: Budget, time_zone: str) -> None:
        self.budget = budget
        self.unit = next(unit for unit in _UNITS if getattr(budget, unit) is not None)
        self.limit = float(getattr(budget, self.unit))
        self.name = budget.name or f"{self.unit} per {budget.per}"
        # The limit is left out, so that what was spent is kept when it is raised.
        identity = budget.name, budget.match, sorted(budget.by), self.unit, budget.per
        self._id = digest(json.dumps(identity, sort_keys=True), 6)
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
        return period_at(moment, self.budget.per, self._zone)

    def ledger(self, period: Period) -> str:
        """The name under which that period's spending is kept."""
        start = datetime.fromtimestamp(period.start, self._zone)
        # A day or a month goes by its date, so that what was spent is kept when the time zone is changed.
        moment = start if self.budget.per == "hour" else start.replace(tzinfo=UTC)
        return f"{self._id}:{int(moment.timestamp())}"

    def tally(self, period: Period, which: Tally) -> str:
        """The name under which the calls of that sort are counted."""
        return f"{self.ledger(period)}:{which}"

    def tallies_of(self, call: Call) -> list[Tally]:
        sorts: dict[Tally, object] = {
            "unpriced": self.unit == "cost" and call.is_unpriced,
            "estimated": self.unit != "calls" and call.is_estimated,
            "unstoppable": self.budget.stop and not call.via,
        }
        return [which for which, holds in sorts.items() if holds]

    @property
    def lasting_ledger(self) -> str:
        """For what is told once, whatever the period."""
        return self._id

    def level(self, spent: float) -> str | None:
        if spent + ROUNDING >= self.limit:
            return "critical"
        return "warning" if spent + ROUNDING >= self.limit * WARN_AT else None


def amount_in_words(amount: float, unit: str) -> Phrase:
    if unit == "cost":
        return Phrase("{amount:cost} {currency}", amount=amount, currency=CURRENCY)
    if unit == "tokens":
        return Phrase.counted("{count:number} token", "{count:number} tokens", amount)
    return Phrase.counted("{count:number} call", "{count:number} calls", amount)


def meters_of(file: RoutingFile) -> Sequence[Meter]:
    return [Meter(budget, file.timezone) for budget in file.budgets]


class Crossing(NamedTuple):
    """One spender has reached a level of one limit, in one period."""

    ledger: str
    spender: str
    limit: float
    level: str

    @classmethod
    def named(cls, name: str) -> Self:
        _, ledger, rest = name.split(" ", 2)
        spender, limit, level = rest.rsplit(" ", 2)
        return cls(ledger, spender, float(limit), level)

    @property
    def name(self) -> str:
        return f"{self.fingerprint} {self.level}"

    @property
    def fingerprint(self) -> str:
        """The warning and the critical are one incident."""
        return f"budget {self.ledger} {self.spender} {self.limit}"

    @property
    def source(self) -> str:
        return str(json.loads(self.spender).get("source", "notif-router"))

    def is_lifted_by(self, limits: Collection[float], spent: float) -> bool:
        """`limits` are those that its ledger has now: none if the budget was removed."""
        return self.limit not in limits and max(limits, default=math.inf) > max(self.limit, spent + ROUNDING)


def alert_of(meter: Meter, crossing: Crossing, spent: float, tallied: Collection[Tally] = ()) -> dict[str, Any]:
    """The arguments of `emit`. `tallied` are the sorts of call that this spender has had."""
    message = Phrase(
        "The budget “{name}” is {state}: {spent} of {limit} {period}.",
        name=meter.name,
        state=Phrase("nearly spent") if crossing.level == "warning" else Phrase("spent"),
        spent=amount_in_words(spent, meter.unit),
        limit=amount_in_words(meter.limit, meter.unit),
        period=_PERIODS[meter.budget.per],
    )
    if "estimated" in tallied:
        message = Phrase("{spent} Part of that is an estimate.", spent=message)
    if crossing.level == "critical" and "unstoppable" in tallied:
        message = Phrase("{spent} Only the gateway and agent_call can stop calls, and some use neither.", spent=message)
    elif crossing.level == "critical" and meter.budget.stop:
        message = Phrase("{spent} The gateway now refuses these calls. So does agent_call.", spent=message)
    who = json.loads(crossing.spender)
    fields = {"budget": meter.name, "spent": round(spent, 6), "limit": meter.limit, "unit": meter.unit}
    return {
        "event": "llm_budget",
        "message": message,
        "severity": crossing.level,
        "source": crossing.source,
        "fingerprint": crossing.fingerprint,
        "fields": fields | {"per": meter.budget.per} | ({"model": who["model"]} if "model" in who else {}),
    }


def recovery_of(crossing: Crossing) -> dict[str, Any]:
    """The arguments of `recovered`."""
    message = Phrase("The budget was raised or removed.")
    return {"event": "llm_budget", "message": message, "source": crossing.source, "fingerprint": crossing.fingerprint}


def alert_of_no_price(meter: Meter, call: Call) -> dict[str, Any]:
    """The arguments of `emit`."""
    cause = Phrase("The budget “{name}” cannot count the cost of {model}.", name=meter.name, model=call.model)
    mend = Phrase("Give that model a price under telemetry.prices_per_million in the routing file.")
    if call.success and call.prompt_tokens is None:
        mend = Phrase("Its calls report no tokens. Have them report their usage, or limit their number instead.")
    fields = {"budget": meter.name, "model": call.model}
    return {
        "event": "llm_budget",
        "message": joined(cause, mend),
        "severity": "warning",
        "source": call.source,
        "fields": fields,
    }


def stop_of(meter: Meter, spender: str, now: float) -> dict[str, object]:
    """As `llm/stops.py` reads it."""
    return {
        "name": meter.name,
        "match": meter.budget.match,
        "spender": json.loads(spender),
        "until": meter.period_at(now).end,
    }
