import sqlite3
from datetime import UTC, datetime

import psycopg
import pytest

from notif_router import agent_call, emit, log_llm_call
from notif_router.model.calls import RecentCalls
from notif_router.model.incidents.case import Proportion
from tests.support.provider import USAGE, answer, failure
from tests.support.timeline import Timeline
from tests.support.waiting import wait_until

PRICES = {"prices_per_million": {"priced": {"input": 1000, "output": 2000}}}


def recorded(service):
    return service.wait_for(lambda status: not status["telemetry"]["waiting"], 60)


def test_rows_costs_the_report_and_its_daily_post(service, mattermost, provider):
    service.start(mattermost.as_webhook, {"telemetry": PRICES})
    service.spawn("worker", "record")
    provider.will(answer(), answer(usage=USAGE | {"cost": 0.5}), answer("cut", "length"), answer())
    for model in ("priced", "priced", "priced", "@all|free"):
        agent_call("Hello", model=model, source="agent")
    recorded(service)

    query = "SELECT success, total_tokens, cost, billed_completion_tokens, billed_cost FROM appels_llm"
    rows = sqlite3.connect(service.home / "telemetry.sqlite3").execute(query).fetchall()
    assert rows == [
        (1, 33, 0.042, None, None),
        (1, 33, 0.5, None, None),
        (0, None, None, 9, 0.042),
        (1, 33, 0, None, None),
    ]
    priced = service.json("report")["groups"][0]
    assert (priced["calls"], priced["failures_by_kind"]) == (3, {"truncated": 1})
    assert (priced["cost"], priced["wasted_cost"], priced["currency"]) == (0.584, 0.042, "USD")
    assert service.json("report")["unpriced_calls"] == 0
    assert "33.3% (Reply cut ×1)" in service.run("report").stdout

    service.configure({"telemetry": {"report": {"channel": "ops", "at": datetime.now(UTC).strftime("%H:%M")}}})
    post = mattermost.wait_for_posts(2)[1]
    assert (post.channel, post.mentions) == ("ops", set())
    assert post.message.startswith("LLM calls in the last 24 h: 4 calls, 25.0% failed")
    assert "- `priced` · `agent`: 3 calls, 33.3% failed" in post.message


def test_postgresql_with_insert_alone_keeps_one_row_per_call_through_a_crash(service, mattermost, postgres):
    service.variables["ROUTER_DATABASE_URL"] = postgres.url()
    writer, reader = (postgres.url(role["role"], role["password"]) for role in service.json("db", "init")["roles"])
    assert service.json("db", "init")["created"] is False
    for statement in ("UPDATE {} SET model = 'x'", "DELETE FROM {}", "TRUNCATE {}", "SELECT * FROM {}"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            postgres.query(statement.format("telemetrie.appels_llm"), writer)
    service.start(mattermost.as_webhook | {"ROUTER_DATABASE_URL": writer, "ROUTER_REPORT_DATABASE_URL": reader})
    service.spawn("worker", "record")

    ids = []
    for number in range(3000):
        ids.append(log_llm_call(model="m\0", success=True, latency_ms=number, usage=USAGE).id)
        if number == 1000:
            wait_until(lambda: postgres.query("SELECT 1 FROM telemetrie.appels_llm LIMIT 1"))
        if number == 1500:
            postgres.crash()
    emit("llm_error", "not delayed")
    mattermost.wait_for_posts(1)
    service.wait_for(lambda status: "not being recorded" in str(status["problems"]))
    # As after a commit whose answer was lost: a call that is in the table comes again.
    (_, again), *_ = service.redis.xrange("notif:calls", count=1)
    service.redis.xadd("notif:calls", again)
    postgres.start()

    recorded(service)
    assert sorted(call_id.hex for (call_id,) in postgres.query("SELECT call_id FROM telemetrie.appels_llm")) == sorted(
        ids
    )
    assert service.json("report")["latency_ms"] == {"p50": 1499, "p95": 2849, "p99": 2969}
    assert "warning telemetry" not in service.run("doctor").stdout
    assert writer.split(":")[2].split("@")[0] not in service.output


def test_an_existing_table_is_mapped_never_altered_and_a_refused_row_is_kept(service, mattermost, postgres):
    postgres.query(
        'CREATE SCHEMA telemetrie; CREATE TABLE telemetrie.appels_llm (id serial, "Modèle %" text, success bool, '
        "total_tokens int NOT NULL)"
    )
    service.configure({"telemetry": {"columns": {"model": "Modèle %"}}})
    service.variables["ROUTER_DATABASE_URL"] = postgres.url()
    role = service.json("db", "init")["roles"][0]
    service.start(mattermost.as_webhook | {"ROUTER_DATABASE_URL": postgres.url(role["role"], role["password"])})
    for success in (True, False, True):
        log_llm_call(model="m", success=success, usage=USAGE)
    worker = service.spawn("worker", "record")
    assert recorded(service)["telemetry"]["refused"] == 1
    assert postgres.query("SELECT * FROM telemetrie.appels_llm")[0][1:] == ("m", True, 33)
    doctor = service.run("doctor").stdout
    assert all(
        words in doctor for words in ("no column for call_id", "no unique call_id", "total_tokens may not be null")
    )

    postgres.query("ALTER TABLE telemetrie.appels_llm ALTER total_tokens DROP NOT NULL")
    worker.terminate()
    service.spawn("worker", "record")
    wait_until(lambda: postgres.query("SELECT count(*) FROM telemetrie.appels_llm") == [(3,)])


def test_the_printed_sql_runs(service, postgres):
    postgres.query(service.run("db", "init", "--print").stdout)
    assert postgres.query("SELECT has_table_privilege('notif_router_writer', 'telemetrie.appels_llm', 'INSERT')") == [
        (True,)
    ]


def test_a_backlog_of_calls_cannot_crowd_out_alerts(service):
    service.start_redis("--maxmemory", "4mb")
    assert list({log_llm_call(model="m", success=True).status: 0 for _ in range(2100)}) == ["queued", "spooled"]
    assert emit("llm_error").status == "queued"


def test_an_alert_gives_its_proportion_and_closes_once_calls_succeed_steadily(service, mattermost, provider):
    service.start(mattermost.as_bot)
    provider.will(*[answer()] * 3, failure(503), answer())
    for _ in range(4):
        agent_call("Hello", model="m", retries=0)
    (root,) = mattermost.wait_for_posts(1)
    assert "1 of 4 calls in 15 min" in root.attachment["text"]
    for _ in range(5):
        agent_call("Hello", model="m")
    assert "Recovered" in mattermost.wait_for_posts(2)[1].everything
    assert service.json("incidents")[0]["state"] == "resolved"


@pytest.mark.parametrize(
    ("kind", "successes", "state"), [("timeout", 5, "resolved"), ("timeout", 1, "open"), ("truncated", 99, "open")]
)
def test_neither_one_lucky_call_nor_successes_after_a_truncation_close_an_incident(kind, successes, state):
    timeline = Timeline({})
    timeline.store.calls["app", "m"] = RecentCalls(
        Proportion(1, 9), [timeline.now + 1] * successes + [timeline.now - 1] * 9
    )
    timeline.emit(kind=kind, model="m")
    assert timeline.at(600).incident.state == state


def test_a_false_recovery_makes_the_next_one_harder():
    timeline = Timeline({})
    for start, successes, state in ((0, 5, "resolved"), (100, 19, "open"), (200, 20, "resolved")):
        timeline.at(start).emit(kind="timeout", model="m")
        timeline.store.calls["app", "m"] = RecentCalls(None, [timeline.now + 1] * successes)
        assert timeline.at(start + 50).incident.state == state
