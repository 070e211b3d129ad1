"""How far each budget is spent."""

import contextlib
import json
from typing import TypedDict

import redis

from notif_router.operations import Time, iso
from notif_router.store import connection
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.ledgers import Spending
from notif_router.support.phrases import Phrase, joined
from notif_router.telemetry.budgets import Meter, amount_in_words, meters_of

_MOST_SPENDERS = 10


class BudgetReport(TypedDict):
    name: str
    spender: str
    unit: str
    spent: float
    limit: float
    unpriced: int
    in_words: str
    until: Time
    level: str | None
    stops: bool


def budgets(client: redis.Redis) -> list[BudgetReport]:
    """The largest spenders of each, in its current period."""
    table = Tables(client).in_force()
    if table is None or not table.file.budgets:
        return []
    now, meters, spending = connection.now(client), meters_of(table.file), Spending(client)
    found = spending.largest([(meter.ledger(meter.period_at(now)), 0) for meter in meters], _MOST_SPENDERS)
    unpriced = spending.largest([(meter.unpriced_ledger(meter.period_at(now)), 0) for meter in meters])
    return [
        {
            "name": meter.name,
            "spender": " · ".join(json.loads(spender).values()),
            "unit": meter.unit,
            "spent": round(spent, 10),
            "limit": meter.limit,
            "unpriced": int(without_a_price.get(spender, 0)),
            "in_words": _in_words(meter, spent, int(without_a_price.get(spender, 0))),
            "until": iso(meter.period_at(now).end),
            "level": meter.level(spent),
            "stops": meter.budget.stop and meter.level(spent) == "critical",
        }
        for meter, spenders, without_a_price in zip(meters, found, unpriced, strict=True)
        for spender, spent in (spenders or {"{}": 0}).items()
    ]


def _in_words(meter: Meter, spent: float, unpriced: int) -> str:
    amounts = joined(amount_in_words(spent, meter.unit), amount_in_words(meter.limit, meter.unit), by=" / ")
    return Phrase("{amounts} (unpriced calls: {count})", amounts=amounts, count=unpriced) if unpriced else amounts


def budgets_if_known(client: redis.Redis) -> list[BudgetReport]:
    """A report reads the database, and works without Redis."""
    with contextlib.suppress(redis.RedisError):
        return budgets(client)
    return []
