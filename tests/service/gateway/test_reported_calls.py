"""Public reports of agents that failed in silence, replayed through a real gateway with the shipped routing file."""

import json
import sqlite3

import pytest
import requests

from notif_router import log_llm_call
from notif_router.routing.loading import PACKAGED_FILE
from notif_router.store import keys
from notif_router.store.ingest.tags import caller_key
from tests.support.cases import cases
from tests.support.provider import reply
from tests.support.waiting import wait_until

# These take minutes as reported. tests/unit/detectors and test_watching_calls.py have them on a shorter clock.
WAITING = ("a-word-then-pings", "provider-100-times-slower", "empty-deltas-for-ever")
CASES = [case for case in cases("gateway_calls") if case["id"] not in WAITING]


def filled(value, call, number):
    text = json.dumps(value).replace("@N", str(number))
    for name, (start, step) in call.get("vary", {}).items():
        text = text.replace(f'"{name}"', str(start + step * number))
    return json.loads(text)


def replay(case, url, provider, service):
    """Gives the status of each call."""
    history, statuses = [], []
    for call in case["calls"]:
        for number in range(call.get("times", 1)):
            provider.will(
                reply(filled(call.get("body", ""), call, number), call.get("status", 200), call.get("headers"))
            )
            request = filled(call.get("request"), call, number)
            if request and history:
                request["messages"] += history
            where = call.get("method", "POST"), url + call.get("path", "/chat/completions")
            statuses.append(
                requests.request(*where, json=request, headers=call.get("request_headers"), timeout=30).status_code
            )
            history += filled(call.get("append", []), call, number)
            if "budget" in case:
                wait_until(lambda: len(rows(service)) == len(statuses) or statuses[-1] == 402)
    return statuses


def rows(service):
    with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
        return database.execute("SELECT source, cost FROM appels_llm").fetchall()


def start(service, mattermost, provider, **more):
    routing = json.loads(PACKAGED_FILE.read_bytes()) | {"gateway": {"upstreams": {"main": provider.url}}} | more
    service.start(mattermost.as_bot, routing).spawn("worker", "record")
    service.json("db", "init")
    return service.start_gateway()[0]


def url_for(service, source):
    return service.json("connect", "llm", "--source", source)["url"]


def finish(service, gateway):
    gateway.terminate()
    gateway.wait(30)
    wait_until(lambda: not service.redis.xlen(keys.CALLS))
    # The detectors take one batch after another, so once they know of this call they have had all the others.
    log_llm_call(model="last", success=True, usage={"cost": 0}, source="last")
    wait_until(lambda: service.redis.hexists(keys.HABITS, caller_key("last", "last")))
    service.settle()


def test_each_case_is_told_as_expected_and_the_controls_stay_quiet(service, mattermost, provider):
    gateway = start(service, mattermost, provider)
    replayed = [case for case in CASES if "budget" not in case]
    statuses = {case["id"]: replay(case, url_for(service, case["id"]), provider, service) for case in replayed}
    finish(service, gateway)
    for case in replayed:
        name, expect = case["id"], case["expect"]
        roots = [root for root in mattermost.roots if name in root.everything]
        costs = [cost for source, cost in rows(service) if source == name]
        assert len(roots) == expect.get("threads", len(roots)) <= expect.get("most_threads", 9), (
            name,
            [it.title for it in roots],
        )
        assert any(word in root.everything for root in roots for word in expect.get("says", ())) == (
            "says" in expect
        ), name
        assert sum(filter(None, costs)) == pytest.approx(expect.get("cost", sum(filter(None, costs))), rel=0.05), name
        assert len(costs) == expect.get("rows", len(costs)), name
        assert statuses[name][-1] in expect.get("status", statuses[name]), name
    assert "date +%F" not in "".join(post.everything for post in mattermost.posts)


def test_a_cost_budget_stops_streams_that_give_no_usage(service, mattermost, provider):
    (case,) = (case for case in CASES if "budget" in case)
    gateway = start(service, mattermost, provider, budgets=[case["budget"]])
    statuses = replay(case, url_for(service, "agent"), provider, service)
    finish(service, gateway)
    assert statuses[-1] == 402
    assert sum(cost or 0 for _, cost in rows(service)) < 2 * case["budget"]["cost"]
    (root,) = mattermost.roots
    assert "Part of that is an estimate. The gateway now refuses these calls." in root.everything
    assert service.json("report")["estimated_calls"] == statuses.count(200)
