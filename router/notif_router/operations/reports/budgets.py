"""How far each budget is spent."""

import contextlib
import json
from typing import TypedDict, get_args

import redis

from notif_router.operations import Time, iso
from notif_router.store import connection
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.ledgers import Spending
from notif_router.support.phrases import Phrase, joined
from notif_router.telemetry.budgets import Meter, Tally, amount_in_words, meters_of

_MOST_SPENDERS = 10


class BudgetReport(TypedDict):
    name: str
    spender: str
    unit: str
    spent: float
    limit: float
    unpriced: int
    estimated: int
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
    reports = []
    for meter, spenders in zip(meters, found, strict=True):
        period = meter.period_at(now)
        unpriced, estimated, unstoppable = spending.largest([(meter.tally(period, it), 0) for it in get_args(Tally)])
        for spender, spent in (spenders or {"{}": 0}).items():
            doubts = int(unpriced.get(spender, 0)), int(estimated.get(spender, 0))
            report = BudgetReport(
                name=meter.name,
                spender=" · ".join(json.loads(spender).values()),
                unit=meter.unit,
                spent=round(spent, 10),
                limit=meter.limit,
                unpriced=doubts[0],
                estimated=doubts[1],
                in_words=_in_words(meter, spent, *doubts),
                until=iso(period.end),
                level=meter.level(spent),
                stops=meter.budget.stop and meter.level(spent) == "critical" and spender not in unstoppable,
            )
            reports.append(report)
    return reports


def _in_words(meter: Meter, spent: float, unpriced: int, estimated: int) -> str:
    amounts = joined(amount_in_words(spent, meter.unit), amount_in_words(meter.limit, meter.unit), by=" / ")
    if estimated:
        amounts = Phrase("{amounts} (estimated calls: {count})", amounts=amounts, count=estimated)
    return Phrase("{amounts} (unpriced calls: {count})", amounts=amounts, count=unpriced) if unpriced else amounts


def budgets_if_known(client: redis.Redis) -> list[BudgetReport]:
    """A report reads the database, and works without Redis."""
    with contextlib.suppress(redis.RedisError):
        return budgets(client)
    return []
