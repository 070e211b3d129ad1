"""How far each budget is spent."""

import contextlib
import json
from typing import TypedDict, get_args

import redis

from notif_router.limits import SPENDERS
from notif_router.operations import Time, iso
from notif_router.store import connection
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.ledgers import Spending
from notif_router.support.phrases import Phrase, joined
from notif_router.telemetry.budgets import ROUNDING, WARN_AT, Meter, Tally, amount_in_words, meters_of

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


def budgets(client: redis.Redis, *, source: str | None = None, only_pressing: bool = False) -> list[BudgetReport]:
    """Each spender of each, in its current period, the fullest first.

    `only_pressing` leaves out those that are neither among a budget's ten largest nor near its limit.
    """
    table = Tables(client).in_force()
    if table is None or not table.file.budgets:
        return []
    now, meters, spending = connection.now(client), meters_of(table.file), Spending(client)
    ledgers = [(meter.ledger(meter.period_at(now)), WARN_AT * meter.limit - ROUNDING) for meter in meters]
    largest = spending.largest([(name, 0) for name, _ in ledgers], _MOST_SPENDERS if only_pressing else SPENDERS)
    found = [some | pressing for some, pressing in zip(largest, spending.largest(ledgers), strict=True)]
    reports = []
    for meter, spenders in zip(meters, found, strict=True):
        period = meter.period_at(now)
        unpriced, estimated, unstoppable = spending.largest([(meter.tally(period, it), 0) for it in get_args(Tally)])
        for spender, spent in (spenders or {"{}": 0}).items():
            if source and json.loads(spender).get("source", source) != source:
                continue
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
    return sorted(reports, key=lambda it: -it["spent"] / it["limit"])


def _in_words(meter: Meter, spent: float, unpriced: int, estimated: int) -> str:
    amounts = joined(amount_in_words(spent, meter.unit), amount_in_words(meter.limit, meter.unit), by=" / ")
    if estimated:
        amounts = Phrase("{amounts} (estimated calls: {count})", amounts=amounts, count=estimated)
    return Phrase("{amounts} (unpriced calls: {count})", amounts=amounts, count=unpriced) if unpriced else amounts


def budgets_if_known(client: redis.Redis, source: str | None) -> list[BudgetReport]:
    """A report reads the database, and works without Redis."""
    with contextlib.suppress(redis.RedisError):
        return budgets(client, source=source)
    return []
