"""The router's figures for Prometheus. Only a call's source and model are labels, and their number is bounded."""

from collections.abc import Iterator
from itertools import accumulate
from typing import get_args

import redis
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from notif_router.model.incidents.outcome import OutcomeName
from notif_router.operations.health.status import status
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.store.outbox.channel import LATENCY_BOUNDS
from notif_router.store.spending.ledgers import Measure, Spending
from notif_router.telemetry.prices import CURRENCY


class Metrics:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client

    def collect(self) -> Iterator[Metric]:
        report = status(self._client)
        yield _gauge("healthy", "1 when `status` finds no problem.", report["healthy"])
        yield _gauge(
            "redis_up", "1 when Redis answers. Without it, the other figures are absent.", report["redis"]["reachable"]
        )
        yield _gauge("spooled_events", "Events in the spool of the web process's disk.", report["spooled"])
        if not report["redis"]["reachable"]:
            return
        totals, now = Records(self._client).totals(), connection.now(self._client)
        events = CounterMetricFamily("notif_router_events", "Outcomes of events, one a channel.", labels=["outcome"])
        for outcome in get_args(OutcomeName):
            events.add_metric([outcome], report["outcomes"].get(outcome, 0))
        yield events
        yield _gauge("backlog_events", "Events not yet routed.", totals.backlog)
        yield _gauge("backlog_age_seconds", "How long the oldest has waited.", now - (totals.oldest_unread_at or now))
        yield _gauge("outbox_deliveries", "Deliveries owed to channels.", totals.outbox)
        yield _gauge("dead_deliveries", "Deliveries given up on.", totals.dead)
        yield _gauge("live_incidents", "Incidents that are not resolved.", totals.live_incidents)
        yield _gauge(
            "blocked_channels",
            "Channels that need a person.",
            sum(it["state"] == "blocked" for it in report["channels"]),
        )
        yield _gauge(
            "routing_file_stale", "1 while a broken file leaves an older one in force.", bool(report["config"]["error"])
        )
        yield _gauge("unrecorded_calls", "LLM calls not yet in the database.", totals.calls)
        yield from _of_llm_calls(Spending(self._client).totals())

        counts = accumulate(totals.counts.get(f"latency {bound}", 0) for bound in LATENCY_BOUNDS)
        yield HistogramMetricFamily(
            "notif_router_delivery_latency_seconds",
            "From an event's routing to its post.",
            buckets=[
                (str(bound).replace("inf", "+Inf"), count) for bound, count in zip(LATENCY_BOUNDS, counts, strict=True)
            ],
            sum_value=totals.counts.get("latency ms", 0) / 1000,
        )


def _of_llm_calls(totals: dict[Measure, float]) -> list[Metric]:
    def counter(name: str, meaning: str, *label: str) -> CounterMetricFamily:
        return CounterMetricFamily(f"notif_router_llm_{name}", meaning, labels=["source", "model", *label])

    calls, tokens = (
        counter("calls", "LLM calls.", "outcome"),
        counter("tokens", "With those of failed calls.", "direction"),
    )
    cost = counter("cost", "With what failed calls were billed.", "currency")
    unpriced = counter("unpriced_calls", "Calls whose cost is not known.")
    families = {"succeeded": calls, "failed": calls, "input": tokens, "output": tokens}
    for (name, source, model), amount in totals.items():
        if name in families:
            families[name].add_metric([source, model, name], amount)
        elif name == "cost":
            cost.add_metric([source, model, CURRENCY], amount)
        elif name == "unpriced":
            unpriced.add_metric([source, model], amount)
    return [calls, tokens, cost, unpriced]


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"notif_router_{name}", meaning, value=max(0, value))
