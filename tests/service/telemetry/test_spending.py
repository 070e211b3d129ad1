"""Prices and budgets."""

import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import requests

from notif_router import agent_call, log_llm_call
from notif_router.routing.llm_schema import Budget
from notif_router.telemetry.budgets import Meter
from tests.support.provider import answer
from tests.support.waiting import wait_until

CACHED = {"prompt_tokens": 100_000, "completion_tokens": 1000, "prompt_cache_hit_tokens": 98_000}
OWN_KEY = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}
ANTHROPIC = {"input_tokens": 1000, "cache_read_input_tokens": 90_000, "cache_creation_input_tokens": 9000}
PRICES = {"own-*": {"input": 0.3, "cached_input": 0.006, "output": 1.2}, "own-x": {"input": 1, "output": 1}}


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("own-flash", CACHED, (2000 * 0.3 + 98_000 * 0.006 + 1000 * 1.2) / 1e6),
        ("own-x", CACHED, 0.101),
        ("own-x", CACHED | {"cost": 7}, 7),
        ("own-x", CACHED | {"cost_in_usd_ticks": 5_000_000_000}, 0.5),
        ("own-x", CACHED | {"cost": {"total_cost": 0.7}}, 0.7),
        ("own-x", CACHED | OWN_KEY, 0.021),
        ("own-x", CACHED | OWN_KEY | {"cost": 0.02, "is_byok": False}, 0.02),
        ("own-x", {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1000}, 0.001),
        (
            "gpt-4o",
            {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}},
            0.0025,
        ),
        ("anthropic/claude-haiku-4-5", ANTHROPIC | {"output_tokens": 100}, (1000 + 9000 + 11_250 + 500) / 1e6),
        ("text-embedding-3-small", {"prompt_tokens": 1_000_000}, 0.02),
        ("nobody-knows", CACHED, 0),
    ],
)
def test_the_providers_figure_wins_then_the_files_then_the_bundled_one(
    provider, alerts, tmp_path, monkeypatch, model, usage, cost
):
    (tmp_path / "routing.json").write_text(json.dumps({"telemetry": {"prices_per_million": PRICES}}))
    monkeypatch.setenv("ROUTER_CONFIG", str(tmp_path / "routing.json"))
    provider.will(answer(usage=usage))
    assert agent_call("Hello", model=model).usage["cost"] == (cost and pytest.approx(cost))


@pytest.mark.parametrize(
    ("per", "moment", "hours"),
    [
        ("day", "2026-10-25T12:00", 25),
        ("day", "2026-03-29T00:30", 23),
        ("month", "2026-12-31T23:59", 744),
        ("hour", "2026-10-25T02:30", 1),
    ],
)
def test_a_period_follows_the_files_wall_clock(per, moment, hours):
    at = datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo("Europe/Paris")).timestamp()
    start, end = Meter(Budget(calls=1, per=per), "Europe/Paris").period_at(at)
    assert (start <= at < end, (end - start) / 3600) == (True, hours)


def spend(cost, source="hermes-tt", success=True):
    log_llm_call(model="m", success=success, usage={"prompt_tokens": 10, "cost": cost}, source=source)


def test_a_budget_warns_and_alerts_once_across_a_restart_and_without_the_database(service, mattermost):
    budget = {"name": "agents", "match": {"source": "hermes-*"}, "by": ["source"], "cost": 1, "per": "month"}
    service.start(mattermost.as_webhook, {"budgets": [budget]}).start_web()
    recorder = service.spawn("worker", "record", ROUTER_DATABASE_URL="postgresql://127.0.0.1:1/away")
    for source in ("crm", "hermes-nyora", *["hermes-tt"] * 8):
        spend(5 if source == "crm" else 0.1, source)
    assert mattermost.wait_for_posts(1)[0].title == (
        "LLM spending of hermes-tt: The budget “agents” is nearly spent: 0.80 USD of 1.00 USD this month."
    )
    service.kill(recorder)
    service.spawn("worker", "record")
    for _ in range(5):
        spend(0.1, success=False)
    status = service.wait_for(lambda status: status["budgets"][0]["spent"] == 1.3 and status["accepted"] >= 2)
    assert mattermost.wait_for_posts(2)[1].title.startswith("Now critical")
    assert (service.settle()["accepted"], "of hermes-tt is spent" in " ".join(status["notes"])) == (2, True)
    metrics = service.get("/metrics").text
    assert 'notif_router_llm_cost_total{currency="USD",model="m",source="hermes-tt"} 1.3' in metrics
    assert 'notif_router_llm_calls_total{model="m",outcome="failed",source="hermes-tt"} 5.0' in metrics
    spend(None)
    service.wait_for(lambda status: status["budgets"][0]["unpriced"] == 1)
    assert "1.30 USD / 1.00 USD (unpriced calls: 1)" in service.run("report").stdout


@pytest.mark.parametrize("by", ["source", "model"])
def test_with_stop_the_gateway_answers_402_until_the_budget_is_raised(service, mattermost, provider, by):
    def routing(calls):
        budget = {"name": "agents", "by": by, "calls": calls, "per": "month", "stop": True}
        return {"gateway": {"upstreams": {"main": provider.url}}, "budgets": [budget]}

    def call(url, model="m"):
        return requests.post(url + "/chat/completions", json={"model": model}, timeout=30)

    service.start(mattermost.as_webhook, routing(2))
    service.spawn("worker", "record")
    gateway, url = service.start_gateway()
    assert [call(url).status_code for _ in range(2)] == [200, 200]
    assert "now refuses" in mattermost.wait_for_posts(1)[0].title
    service.kill(gateway)
    service.start_gateway()
    assert [(it.status_code, it.json()["error"]["code"]) for it in (call(url), call(url))] == [
        (402, "budget_exceeded")
    ] * 2
    other = service.json("connect", "llm", "--source", "other")["url"] if by == "source" else url
    assert call(other, "another").status_code == 200
    service.configure(routing(3))
    wait_until(lambda: call(url).status_code == 200)
    assert len(provider.requests) == 4
    service.wait_for(lambda status: status["budgets"][0]["spent"] == 3)
    # The record worker may learn of the new limit after the gateway, and then alerts at the next call.
    wait_until(lambda: call(url).status_code and any("3 calls of 3 calls" in it.title for it in mattermost.posts))


def test_an_alert_closes_when_its_budget_is_raised_or_removed_but_not_for_a_new_time_zone(service, mattermost):
    def routing(cost, **more):
        return {"budgets": [{"name": "agents", "by": ["source"], "cost": cost, "per": "month"}]} | more

    def alerts():
        # So much spending is also told as drift.
        return [incident for incident in service.json("incidents") if incident["event"] == "llm_budget"]

    def states():
        return sorted(incident["state"] for incident in alerts())

    service.start(mattermost.as_webhook, routing(1))
    recorder = service.spawn("worker", "record")
    spend(1500)
    mattermost.wait_for_posts(2)
    # A zone whose date is that of UTC now.
    zone = "Etc/GMT-1" if time.gmtime().tm_hour < 12 else "Etc/GMT+1"
    service.configure(routing(2, timezone=zone, language="fr"))
    status = service.wait_for(lambda status: status["budgets"][0]["limit"] == 2)
    assert (status["budgets"][0]["spent"], states()) == (1500, ["open"])
    assert alerts()[0]["title"].endswith("Le budget « agents » est épuisé : 1 500,00 USD sur 1,00 USD ce mois-ci.")

    service.kill(recorder)
    service.configure(routing(5000))
    service.wait_for(lambda status: status["budgets"][0]["limit"] == 5000)
    service.spawn("worker", "record")
    wait_until(lambda: states() == ["resolved"])
    wait_until(lambda: "The budget was raised or removed." in mattermost.posts[-1].everything, 60)

    service.configure(routing(1))
    service.wait_for(lambda status: status["budgets"][0]["limit"] == 1)
    spend(1)
    wait_until(lambda: states() == ["open"])
    service.configure({})
    wait_until(lambda: states() == ["resolved"])


def test_a_spent_budget_stops_other_paid_paths_and_outlasts_a_restart_without_redis(service, mattermost, provider):
    budget = {"calls": 1, "per": "month", "stop": True}
    service.start(mattermost.as_webhook, {"gateway": {"upstreams": {"main": provider.url}}, "budgets": [budget]})
    service.spawn("worker", "record")
    gateway, url = service.start_gateway()

    def statuses():
        paths = ("/chat/completions", "/batches", "/messages/count_tokens")
        return [requests.post(url + path, json={"model": "m"}, timeout=30).status_code for path in paths]

    wait_until(lambda: statuses() == [402, 402, 200])
    service.kill(service.server, gateway)
    service.spawn("gateway")
    wait_until(lambda: service._gateway_answers(url))
    assert statuses() == [402, 402, 200]
