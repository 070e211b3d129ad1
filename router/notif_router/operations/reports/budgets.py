"""How far each budget is spent."""

import contextlib
import json

import redis

from notif_router.notices.words import Words
from notif_router.operations import Report, iso
from notif_router.operations.language import words_in_force
from notif_router.store import connection
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.ledgers import Spending
from notif_router.telemetry.budgets import Meter, meters_of

_MOST_SPENDERS = 10


def budgets(client: redis.Redis, words: Words | None = None) -> list[Report]:
    """The largest spenders of each, in its current period."""
    table = Tables(client).in_force()
    if table is None or not table.file.budgets:
        return []
    now, meters, words = connection.now(client), meters_of(table.file), words or words_in_force(client)
    spending = Spending(client)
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
            "in_words": _in_words(meter, spent, int(without_a_price.get(spender, 0)), words),
            "until": iso(meter.period_at(now).end),
            "level": meter.level(spent),
            "stops": meter.budget.stop and meter.level(spent) == "critical",
        }
        for meter, spenders, without_a_price in zip(meters, found, unpriced, strict=True)
        for spender, spent in (spenders or {"{}": 0}).items()
    ]


def _in_words(meter: Meter, spent: float, unpriced: int, words: Words) -> str:
    amounts = f"{meter.in_words(spent, words)} / {meter.in_words(meter.limit, words)}"
    return f"{amounts} ({words('unpriced calls: {count}', count=unpriced)})" if unpriced else amounts


def budgets_if_known(client: redis.Redis) -> list[Report]:
    """A report reads the database, and works without Redis."""
    with contextlib.suppress(redis.RedisError):
        return budgets(client)
    return []
