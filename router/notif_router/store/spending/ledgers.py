"""What LLM calls have spent: in each budget, and in all."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import redis

from notif_router import limits
from notif_router.store import keys
from notif_router.store.scripts import run, section

_BATCH = 500
_OTHERS = "(others)"


class Uncounted(NamedTuple):
    after: bytes
    until: bytes
    payloads: list[bytes]


class Spent(NamedTuple):
    ledger: str
    # The end of its period.
    until: float
    spender: str
    amount: float


class Measure(NamedTuple):
    name: str
    source: str
    model: str


class Spending:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def uncounted(self, wait: float) -> Uncounted | None:
        after = self._client.get(keys.CALLS_COUNTED) or b"0-0"
        reply = self._client.xread({keys.CALLS: after}, count=_BATCH, block=int(wait * 1000))
        if not reply:
            return None
        entries = reply[0][1]
        payloads = [fields.get(b"call", b"") for _, fields in entries if b"counted" not in fields]
        return Uncounted(after, entries[-1][0], payloads)

    def count(self, calls: Uncounted, spent: Sequence[Spent], totals: Mapping[Measure, float]) -> list[Spent] | None:
        """Gives each of `spent` with its new total, or None if another worker was first."""
        spent_rows = [
            (
                it.ledger,
                it.spender,
                json.dumps({"source": _OTHERS}),
                repr(it.amount),
                int(it.until + limits.HISTORY_SECONDS),
            )
            for it in spent
        ]
        total_rows = [
            (json.dumps(measure), json.dumps([measure.name, _OTHERS, _OTHERS]), f"{amount:.12f}")
            for measure, amount in totals.items()
        ]
        reply = run(
            self._client,
            "spending/count_calls",
            calls.after,
            calls.until,
            *section("spent", "ledger spender spender_past_the_cap amount expires_at", spent_rows),
            *section("totals", "name name_past_the_cap amount", total_rows),
        )
        if reply is None:
            return None
        return [
            it._replace(spender=who.decode(), amount=float(total))
            for it, (who, total) in zip(spent, reply, strict=True)
        ]

    def has_spent(self, ledger: str, spender: str) -> bool:
        return self._client.zscore(keys.SPENT + ledger, spender) is not None

    def was_told(self, ledger: str, alert_id: str) -> bool:
        return bool(self._client.sismember(keys.SPENT_TOLD + ledger, alert_id))

    def note_told(self, spent: Spent, alert_id: str) -> None:
        key = keys.SPENT_TOLD + spent.ledger
        self._client.pipeline().sadd(key, alert_id).expireat(key, int(spent.until + limits.HISTORY_SECONDS)).execute()

    def told(self, ledger: str) -> list[str]:
        return [alert_id.decode() for alert_id in self._client.smembers(keys.SPENT_TOLD + ledger)]

    def forget_told(self, ledger: str, alert_ids: Sequence[str]) -> None:
        if alert_ids:
            self._client.srem(keys.SPENT_TOLD + ledger, *alert_ids)

    def largest(self, ledgers: Sequence[tuple[str, float]], most: int = limits.SPENDERS) -> list[dict[str, float]]:
        """For each ledger, those who have spent at least the amount beside it, the largest first."""
        pipeline = self._client.pipeline(transaction=False)
        for ledger, least in ledgers:
            pipeline.zrevrangebyscore(keys.SPENT + ledger, "+inf", least, start=0, num=most, withscores=True)
        return [{spender.decode(): amount for spender, amount in found} for found in pipeline.execute()]

    def publish_stops(self, stops: Sequence[Mapping[str, object]]) -> None:
        self._client.set(keys.STOPS, json.dumps(stops) if stops else "")

    def totals(self) -> dict[Measure, float]:
        stored = self._client.hgetall(keys.LLM_TOTALS)
        return {Measure(*json.loads(name)): float(amount) for name, amount in stored.items()}
