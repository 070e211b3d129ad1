"""The two cases in which the gateway answers in the provider's place: a budget that is spent, and a loop."""

import asyncio
import contextlib
import json
import time
from collections.abc import Sequence
from pathlib import Path

import redis

from notif_router import settings
from notif_router.llm import loops as tool_loops
from notif_router.llm import stops
from notif_router.llm.dialects.request import Asked
from notif_router.producer.envelope import label
from notif_router.store import connection
from notif_router.store.spending.ledgers import Spending
from notif_router.support.text import write_atomically
from notif_router.telemetry.budgets import ROUNDING, Meter
from notif_workers.gateway.cuts import Loops
from notif_workers.gateway.exchange import Exchange
from notif_workers.gateway.refusals import RefusalError

_WAIT_FOR_REDIS = 0.2
_ASK_AGAIN_AFTER = 5
_LONGEST_MODEL = 200


class SpentBudgets:
    """While Redis is away, what it last said stands, also after a restart."""

    def __init__(self) -> None:
        self._spending = Spending(connection.connect(_WAIT_FOR_REDIS))
        # By ledger: those who had reached its limit, and what they had spent.
        self._spent: dict[str, dict[str, float]] = {}
        self._saved = Path(settings.home(), "gateway-spent.json")
        with contextlib.suppress(OSError, ValueError):
            self._spent = json.loads(self._saved.read_bytes())
        self._ask_at = 0.0

    async def of(self, source: str, meters: Sequence[Meter]) -> list[Meter]:
        """Those that this source has spent, or may have with some model."""
        own = [meter for meter in meters if meter.covers(source=source)]
        if own and time.monotonic() >= self._ask_at:
            await self._ask(own, meters)
        return [it for it in own if self._is_spent(it, source, "") or (it.depends_on_model and self._of(it))]

    def refusal(self, exchange: Exchange, meters: Sequence[Meter]) -> RefusalError | None:
        model = label(exchange.request().get("model"), _LONGEST_MODEL) or "unknown"
        for meter in meters:
            if meter.covers(model=model) and self._is_spent(meter, exchange.source, model):
                message = stops.in_words(meter.name, meter.period_at(time.time()).end)
                return RefusalError(402, "budget_exceeded", message)
        return None

    async def _ask(self, meters: Sequence[Meter], all_meters: Sequence[Meter]) -> None:
        limits: dict[str, float] = {}
        for meter in sorted(meters, key=lambda meter: -meter.limit):
            limits[_ledger_of(meter)] = meter.limit - ROUNDING
        try:
            found = await asyncio.to_thread(self._spending.largest, list(limits.items()))
        except redis.RedisError:
            self._ask_at = time.monotonic() + _ASK_AGAIN_AFTER
            return
        in_force = set(map(_ledger_of, all_meters))
        everything = self._spent | dict(zip(limits, found, strict=True))
        spent = {ledger: spenders for ledger, spenders in everything.items() if spenders and ledger in in_force}
        if spent != self._spent:
            self._spent = spent
            with contextlib.suppress(OSError):
                write_atomically(self._saved, json.dumps(spent))

    def _of(self, meter: Meter) -> dict[str, float]:
        return self._spent.get(_ledger_of(meter), {})

    def _is_spent(self, meter: Meter, source: str, model: str) -> bool:
        return meter.level(self._of(meter).get(meter.spender(source, model), 0)) == "critical"


def _ledger_of(meter: Meter) -> str:
    return meter.ledger(meter.period_at(time.time()))


def refusal_of_a_loop(exchange: Exchange, loops: Loops) -> RefusalError | None:
    cuts = loops.of(exchange.identity)
    if cuts is None or not cuts.is_a_loop or cuts.may_pass_with(Asked.by(exchange.request()).cap):
        return None
    # Agents read words such as "limit" or "too long" as a reason to wait, or to shorten their history.
    advice = "Write the output in parts, with one small call for each part."
    if cuts.was_thinking:
        advice = "The model was still thinking: lower the reasoning effort, or allow it more."
    message = f"{cuts.in_words()} It would be cut again, so it was not sent. {advice}"
    return RefusalError(400, "repeated_truncation", message)


def refusal_of_a_tool_loop(exchange: Exchange) -> RefusalError | None:
    loop = tool_loops.loop_of(exchange.request())
    if loop is None or not loop.should_stop:
        return None
    advice = "Calling it again would not help, so this request was not sent. Try another way, or tell the user."
    return RefusalError(400, "tool_loop", f"{tool_loops.in_words(loop)}. {advice}")
