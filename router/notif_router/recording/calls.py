"""Count LLM calls in the budgets, and alert when one is crossed. It needs no database, so none can delay it."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence

import redis

from notif_router.model.calls import Call
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import seal, seal_recovery
from notif_router.routing.table import RoutingTable
from notif_router.store import codec
from notif_router.store.health.signs_of_life import note_calls
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.ledgers import Measure, Spending, Spent
from notif_router.support.periods import Period
from notif_router.telemetry.budgets import Crossing, Meter, alert_of, meters_of, recovery_of
from notif_router.telemetry.rows import priced

_MOST_REMEMBERED = 10_000


class CallCounter:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._spending = Spending(client)
        self._tables = Tables(client)
        # Their periods now end at another time, which the next call's alert will say.
        self._told_in_another_zone: set[tuple[str, str]] = set()
        self._table: RoutingTable | None = None
        # A producer sends a call again when it does not know whether Redis took it.
        self._counted: OrderedDict[str, None] = OrderedDict()

    def turn(self, wait: float) -> bool:
        """False while no routing table is in force."""
        uncounted, table = self._spending.uncounted(wait), self._tables.in_force()
        if table and table is not self._table:
            self._follow(table)
        if uncounted is None or table is None:
            return table is not None
        read = filter(None, (codec.decode_or_none(Call, payload) for payload in uncounted.payloads))
        prices = table.file.telemetry.prices_per_million
        calls = {call.call: priced(call, prices) for call in read if call.call not in self._counted}

        meters = meters_of(table.file)
        periods, spent = _spent_by(list(calls.values()), meters)
        totals = self._spending.count(uncounted, spent, _totals_of(list(calls.values())))
        if totals is not None:
            self._remember(list(calls))
            note_calls(self._client, {call.source: call.at for call in calls.values()})
            self._alert(totals, periods, meters)
        return True

    def _alert(self, totals: list[Spent], periods: dict[str, Period], meters: Sequence[Meter]) -> None:
        for total in totals:
            for meter in meters:
                level = meter.level(total.amount)
                if meter.ledger(periods[total.ledger]) != total.ledger or level is None:
                    continue
                crossing = Crossing(total.ledger, total.spender, meter.limit, level)
                told = total.ledger, crossing.name
                if told not in self._told_in_another_zone and self._spending.was_told(*told):
                    continue
                alert = seal(alert_of(meter, crossing, total.amount), keep={"until": periods[total.ledger].end})
                (receipt,) = dispatch([alert])
                # If this worker dies in between, the next call alerts again, in the same incident.
                if receipt.status != "rejected":
                    self._spending.note_told(total, crossing.name)
                    self._told_in_another_zone.discard(told)

    def _follow(self, table: RoutingTable) -> None:
        """Close the alerts of budgets that this table raises or removes, so that nobody is reminded of them."""
        now, meters = time.time(), meters_of(table.file)
        earlier_meters = meters_of(self._table.file) if self._table else ()
        limits: dict[str, list[float]] = {meter.ledger(meter.period_at(now)): [] for meter in earlier_meters}
        for meter in meters:
            limits.setdefault(meter.ledger(meter.period_at(now)), []).append(meter.limit)
        for ledger, in_force in limits.items():
            (spent,) = self._spending.largest([(ledger, 0)])
            told = map(Crossing.named, self._spending.told(ledger))
            lifted = [it for it in told if it.is_lifted_by(in_force, spent.get(it.spender, 0))]
            recoveries = {it.fingerprint: seal_recovery(recovery_of(it)) for it in lifted}
            if lifted and all(receipt.status != "rejected" for receipt in dispatch(list(recoveries.values()))):
                self._spending.forget_told(ledger, [it.name for it in lifted])
            if self._table and self._table.file.timezone != table.file.timezone:
                self._told_in_another_zone.update((ledger, name) for name in self._spending.told(ledger))
        self._table = table

    def _remember(self, call_ids: list[str]) -> None:
        self._counted.update(dict.fromkeys(call_ids))
        while len(self._counted) > _MOST_REMEMBERED:
            self._counted.popitem(last=False)


def _spent_by(calls: Sequence[Call], meters: Sequence[Meter]) -> tuple[dict[str, Period], list[Spent]]:
    periods: dict[str, Period] = {}
    amounts: defaultdict[tuple[str, str], float] = defaultdict(float)
    for call in calls:
        # Two budgets that differ only in their limit share a ledger.
        places = {}
        for meter in meters:
            if meter.covers(source=call.source, model=call.model):
                period, spender = meter.period_at(call.at), meter.spender(call.source, call.model)
                periods[meter.ledger(period)] = periods[meter.unpriced_ledger(period)] = period
                places[meter.ledger(period), spender] = meter.amount(call)
                if meter.unit == "cost" and call.is_unpriced:
                    places[meter.unpriced_ledger(period), spender] = 1
        for place, amount in places.items():
            amounts[place] += amount
    return periods, [
        Spent(ledger, periods[ledger].end, spender, amount) for (ledger, spender), amount in amounts.items()
    ]


def _totals_of(calls: Sequence[Call]) -> dict[Measure, float]:
    totals: defaultdict[Measure, float] = defaultdict(float)
    for call in calls:
        for name, amount in _measures_of(call):
            totals[Measure(name, call.source, call.model)] += amount
    return totals


def _measures_of(call: Call) -> Iterator[tuple[str, float]]:
    yield "succeeded" if call.success else "failed", 1
    yield "input", call.input_tokens
    yield "output", call.output_tokens
    yield "cost", call.spent
    yield "unpriced", call.is_unpriced
