"""The sums of some calls, and how the database is asked for them."""

import random
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypedDict

from notif_router.telemetry.database import Database
from notif_router.telemetry.prices import CURRENCY

# A model and a source.
Caller = tuple[str | None, str | None]

# A sample keeps one latency in so many, but no fewer than the second number for each caller and stretch.
_ONE_LATENCY_IN, _FEWEST_LATENCIES = 50, 3
_KEYS = ("model", "source", "success", "error_kind")
_TOKENS = ("prompt_tokens", "completion_tokens", "billed_prompt_tokens", "billed_completion_tokens")


def _number(column: str) -> str:
    return f"CAST({{{column}}} AS double precision)"


_BILLED_WITHOUT_A_PRICE = "{billed_cost} IS NULL AND " + f"({_number(_TOKENS[2])} > 0 OR {_number(_TOKENS[3])} > 0)"
_SUMS = (
    "count(*)",
    f"sum({_number('cost')})",
    f"sum({_number('billed_cost')})",
    " + ".join(f"coalesce(sum({_number(column)}), 0)" for column in _TOKENS),
    # The unpriced, if these calls failed and if they did not.
    f"count(CASE WHEN {_BILLED_WITHOUT_A_PRICE} THEN 1 END)",
    f"count(CASE WHEN {{cost}} IS NULL OR ({_BILLED_WITHOUT_A_PRICE}) THEN 1 END)",
    # An estimate has both counts, and no total.
    "count(CASE WHEN {total_tokens} IS NULL AND {prompt_tokens} IS NOT NULL THEN {completion_tokens} END)",
)


class Figures(TypedDict):
    calls: int
    failures: int
    failure_rate: float
    failures_by_kind: dict[str, int]
    latency_ms: dict[str, int | None]
    tokens: int
    cost: float | None
    wasted_cost: float | None
    currency: str
    unpriced_calls: int
    estimated_calls: int


@dataclass
class Tally:
    calls: int = 0
    failures: dict[str, int] = field(default_factory=dict)
    cost: float | None = None
    wasted: float | None = None
    tokens: float = 0
    unpriced: int = 0
    # Samples of latencies, each with the number of calls that one of them stands for.
    latencies: list[tuple[list[float], float]] = field(default_factory=list)
    estimated: int = 0

    def add(self, other: "Tally") -> None:
        self.calls += other.calls
        self.tokens += other.tokens
        self.unpriced += other.unpriced
        self.estimated += other.estimated
        self.latencies += other.latencies
        for kind, count in other.failures.items():
            self.failures[kind] = self.failures.get(kind, 0) + count
        if other.cost is not None:
            self.cost = (self.cost or 0) + other.cost
        if other.wasted is not None:
            self.wasted = (self.wasted or 0) + other.wasted

    def figures(self) -> Figures:
        failures = Counter(self.failures)
        return {
            "calls": self.calls,
            "failures": failures.total(),
            "failure_rate": failures.total() / self.calls if self.calls else 0,
            "failures_by_kind": dict(failures.most_common()),
            "latency_ms": self._percentiles(),
            "tokens": round(self.tokens),
            "cost": self.cost and round(self.cost, 10),
            "wasted_cost": self.wasted and round(self.wasted, 10),
            "currency": CURRENCY,
            "unpriced_calls": self.unpriced,
            "estimated_calls": self.estimated,
        }

    def _percentiles(self) -> dict[str, int | None]:
        calls: defaultdict[float, float] = defaultdict(float)
        for sample, calls_for_each in self.latencies:
            for latency in sample:
                calls[latency] += calls_for_each
        ordered = sorted(calls)
        calls_up_to = list(accumulate(map(calls.__getitem__, ordered)))
        return {
            f"p{rank}": round(ordered[bisect_left(calls_up_to, calls_up_to[-1] * rank / 100)]) if ordered else None
            for rank in (50, 95, 99)
        }


def tallies_between(database: Database, edges: Sequence[float], *, samples: bool) -> list[dict[Caller, Tally]]:
    """One for each two edges. With `samples`, only some of the latencies are kept."""
    stretches: list[dict[Caller, Tally]] = [{} for _ in edges[1:]]
    latencies: dict[tuple[int, Caller], list[str]] = {}
    marks_estimates = "total_tokens" in database.layout().columns
    sums = [*_SUMS, f"{database.join_texts}(CAST({{latency_ms}} AS text), ',')"]
    for row in database.by_stretch(edges, _KEYS, sums):
        index, model, source, success, kind, calls, cost, billed, tokens, unpriced_failures, unpriced = row[:-2]
        estimated, listed = row[-2:]
        tally = Tally(calls, {}, cost, billed, tokens, unpriced, estimated=estimated if marks_estimates else 0)
        if billed is not None:
            tally.cost = (cost or 0) + billed
        if kind or success in (False, "false"):
            tally.failures, tally.unpriced = {kind or "unknown": calls}, unpriced_failures
        stretches[index].setdefault((model, source), Tally()).add(tally)
        if listed:
            latencies.setdefault((index, (model, source)), []).append(listed)

    chance = random.Random(edges[0])
    for (index, caller), lists in latencies.items():
        kept = every = ",".join(lists).split(",")
        if samples and len(every) > _FEWEST_LATENCIES:
            kept = chance.sample(every, max(_FEWEST_LATENCIES, len(every) // _ONE_LATENCY_IN))
        stretches[index][caller].latencies = [(list(map(float, kept)), len(every) / len(kept))]
    return stretches


def counts_between(database: Database, edges: Sequence[float]) -> list[int]:
    counts = {row[0]: row[1] for row in database.by_stretch(edges, (), ["count(*)"])}
    return [counts.get(index, 0) for index in range(len(edges) - 1)]
