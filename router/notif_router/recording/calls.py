"""Count LLM calls in the budgets, and alert when one is crossed. It needs no database, so none can delay it."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

import redis

from notif_router.limits import DAY, STOPS
from notif_router.model.calls import Call
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import seal, seal_recovery
from notif_router.recording import drift
from notif_router.routing.table import RoutingTable
from notif_router.store import codec
from notif_router.store.health.signs_of_life import note_calls
from notif_router.store.routing.tables import Tables
from notif_router.store.spending.ledgers import Measure, Spending, Spent
from notif_router.support.periods import Period
from notif_router.telemetry.budgets import (
    ROUNDING,
    Crossing,
    Meter,
    Tally,
    alert_of,
    alert_of_no_price,
    meters_of,
    recovery_of,
    stop_of,
)
from notif_router.telemetry.rows import priced

_MOST_REMEMBERED = 10_000
_LOOK_AT_SPENDING_EVERY = 10


class CallCounter:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._spending = Spending(client)
        self._tables = Tables(client)
        # Their periods now end at another time, which the next call's alert will say.
        self._told_in_another_zone: set[tuple[str, str]] = set()
        self._table: RoutingTable | None = None
        self._look_at = 0.0
        # A producer sends a call again when it does not know whether Redis took it.
        self._counted: OrderedDict[str, None] = OrderedDict()

    def turn(self, wait: float) -> bool:
        """False while no routing table is in force."""
        uncounted, table = self._spending.uncounted(wait), self._tables.in_force()
        if table and table is not self._table:
            self._follow(table)
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _LOOK_AT_SPENDING_EVERY
            drift.look_at_spending(self._client)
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
            if any(_stops(meter, total, periods) for meter in meters for total in totals):
                self._publish_stops(meters)
            self._alert(totals, periods, meters)
            self._tell_of_the_unpriced(list(calls.values()), meters)
            drift.follow_calls(self._client, list(calls.values()))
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
                period = periods[total.ledger]
                tallied = [
                    it for it in get_args(Tally) if self._spending.has_spent(meter.tally(period, it), total.spender)
                ]
                alert = seal(alert_of(meter, crossing, total.amount, tallied), keep={"until": period.end})
                (receipt,) = dispatch([alert])
                # If this worker dies in between, the next call alerts again, in the same incident.
                if receipt.status != "rejected":
                    self._spending.note_told(total, crossing.name)
                    self._told_in_another_zone.discard(told)

    def _publish_stops(self, meters: Sequence[Meter]) -> None:
        now, stopping = time.time(), [meter for meter in meters if meter.budget.stop]
        ledgers = [(meter.ledger(meter.period_at(now)), meter.limit - ROUNDING) for meter in stopping]
        spent = zip(stopping, self._spending.largest(ledgers, STOPS), strict=True)
        self._spending.publish_stops(
            [stop_of(meter, spender, now) for meter, spenders in spent for spender in spenders]
        )

    def _tell_of_the_unpriced(self, calls: Sequence[Call], meters: Sequence[Meter]) -> None:
        """Once for each budget and model, and again after a month."""
        for call in {(call.source, call.model): call for call in calls if call.is_unpriced}.values():
            for meter in meters:
                is_blind = meter.unit == "cost" and meter.covers(source=call.source, model=call.model)
                if is_blind and not self._spending.was_told(meter.lasting_ledger, call.model):
                    dispatch([seal(alert_of_no_price(meter, call))])
                    self._spending.note_told(Spent(meter.lasting_ledger, time.time() + 23 * DAY, "", 0), call.model)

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
        self._publish_stops(meters)
        self._table = table

    def _remember(self, call_ids: list[str]) -> None:
        self._counted.update(dict.fromkeys(call_ids))
        while len(self._counted) > _MOST_REMEMBERED:
            self._counted.popitem(last=False)


def _stops(meter: Meter, total: Spent, periods: dict[str, Period]) -> bool:
    is_its_own = meter.ledger(periods[total.ledger]) == total.ledger
    return meter.budget.stop and meter.level(total.amount) == "critical" and is_its_own


def _spent_by(calls: Sequence[Call], meters: Sequence[Meter]) -> tuple[dict[str, Period], list[Spent]]:
    periods: dict[str, Period] = {}
    amounts: defaultdict[tuple[str, str], float] = defaultdict(float)
    for call in calls:
        # Two budgets that differ only in their limit share a ledger.
        places = {}
        for meter in meters:
            if meter.covers(source=call.source, model=call.model):
                period, spender = meter.period_at(call.at), meter.spender(call.source, call.model)
                periods[meter.ledger(period)] = period
                places[meter.ledger(period), spender] = meter.amount(call)
                for which in meter.tallies_of(call):
                    periods[meter.tally(period, which)] = period
                    places[meter.tally(period, which), spender] = 1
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
