"""A routing file tried on history, and the recap."""

import json
import sqlite3
import string
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from notif_router import emit, emit_many, log_llm_call
from notif_router.model.rule import DAYS
from notif_router.operations.reports.usage import usage
from notif_router.routing.llm_schema import Telemetry
from notif_router.store import keys
from notif_workers.periodic_posts import day_due
from tests.support.waiting import wait_until

IN_FORCE = {"defaults": {"channel": "ops", "gather": False}, "routes": [{"match": {"event": "paid"}, "mention": "@al"}]}
DROP = {"name": "noise", "match": {"source": "db"}, "drop": True}


def check(service, routing, *options):
    (service.folder / "new.json").write_text(json.dumps(routing))
    result = service.run("check", "new.json", "--history", "--json", *options)
    return result.returncode, json.loads(result.stdout)["history"]


@pytest.fixture
def with_history(service, mattermost):
    service.start(mattermost.as_webhook, IN_FORCE)
    emit("db_down", "The disk is full", source="db", severity="critical")
    emit_many({"event": "slow", "source": "db"} for _ in range(4))
    emit("paid", source="shop")
    emit("db_down", source="db", severity="critical", mode="manual")
    service.settle()
    return service


def test_the_file_in_force_changes_nothing_and_its_posts_are_those_that_were_made(with_history, mattermost):
    before = with_history.redis.hgetall(keys.INCIDENTS), with_history.redis.hgetall(keys.TABLE)
    code, history = check(with_history, IN_FORCE)
    assert (code, history["events"], history["changed"], history["critical_lost"]) == (0, 7, 0, 0)
    assert (history["posts"], history["pings"]) == ({"before": 3, "after": 3}, {"before": 1, "after": 1})
    assert len(mattermost.posts) == 3
    assert (with_history.redis.hgetall(keys.INCIDENTS), with_history.redis.hgetall(keys.TABLE)) == before


def test_a_drop_that_swallows_a_critical_fails_the_check_even_once_it_is_in_force(with_history):
    routing = IN_FORCE | {"routes": [DROP, {"name": "unused", "match": {"event": "never"}, "channel": "x"}]}
    code, history = check(with_history, routing)
    assert (code, history["changed"], history["critical_lost"]) == (1, 5, 1)
    assert (history["unmatched_routes"], history["posts"]["after"], history["pings"]["after"]) == (["unused"], 1, 0)
    shown = with_history.run("check", "new.json", "--history")
    assert shown.stdout.index("The disk is full") < shown.stdout.index("would be routed differently")
    assert "100%" in shown.stderr

    digest = with_history.status()["config"]["digest"]
    with_history.configure(routing)
    with_history.wait_for(lambda status: status["config"]["digest"] != digest)
    assert check(with_history, routing)[1]["critical_lost"] == 1


@pytest.mark.parametrize(
    ("edit", "changed", "lost"),
    [
        ({"defaults": {"channel": "ops", "threshold": {"count": 3}}}, 0, 1),
        ({"defaults": {"channel": "perso"}}, 6, 0),
        ({"routes": [{"match": {"source": "db"}, "severity": "info", "quiet_hours": [{"to": "23:59"}]}]}, 5, 0),
        ({"routes": [{"match": {"source": "db"}, "severity": "info", "quiet_hours": [{"days": DAYS}]}]}, 5, 1),
    ],
)
def test_a_critical_is_lost_only_if_nobody_would_be_told(with_history, edit, changed, lost):
    history = check(with_history, IN_FORCE | edit)[1]
    assert (history["changed"], history["critical_lost"]) == (changed, lost)


def test_a_critical_that_inhibit_would_hold_for_good_is_lost(service, mattermost):
    service.start(mattermost.as_webhook, IN_FORCE)
    emit("upgrade", severity="critical")
    emit("db_down", severity="critical")
    service.settle()
    history = check(service, IN_FORCE | {"inhibit": {"while": {"event": "upgrade"}, "hold": {"event": "db_down"}}})[1]
    assert [(it["event"], it["why"]) for it in history["lost"]] == [("db_down", 'held by "inhibit"')]


def test_each_lost_cause_has_its_example_and_a_source_with_many_hides_no_other(service, mattermost):
    service.start(mattermost.as_webhook, IN_FORCE | {"channels": {"ops": {"max_posts_per_minute": None}}})
    for message in ("The disk is 98% full", "The disk is 99% full", "The replica is gone"):
        emit("db_down", message, source="db", severity="critical")
    service.settle()
    history = check(service, IN_FORCE | {"routes": [DROP]})[1]
    expected = {"The disk is 99% full": 2, "The replica is gone": 1}
    for examples in (history["lost"], history["changes"]):
        assert {it["message"]: it["count"] for it in examples} == expected

    for letter in string.ascii_lowercase:
        emit("noisy", f"Table {letter} is gone", source="db", severity="critical")
    service.settle()
    history = check(service, IN_FORCE | {"routes": [DROP]})[1]
    assert Counter(it["event"] for it in history["lost"]) == {"noisy": 26, "db_down": 2}
    assert "db_down" in [it["event"] for it in history["lost"][:2]]
    assert Counter(it["event"] for it in history["changes"]) == {"noisy": 6, "db_down": 2}
    assert sum(it["count"] for it in history["changes"]) == 29
    assert service.run("check", "new.json", "--history").stdout.count("dropped by the route") == 28


@pytest.mark.parametrize(("edit", "words"), [({}, "Seraient routés"), ({"language": "en"}, "would be routed")])
def test_a_file_that_sets_no_language_is_tried_in_the_one_in_force(service, mattermost, edit, words):
    service.start(mattermost.as_webhook, {"language": "fr"})
    emit("slow")
    service.settle()
    (service.folder / "new.json").write_text(json.dumps(edit))
    assert words in service.run("check", "new.json", "--history").stdout


def test_the_recap_counts_each_episode_once_before_and_after_redis_has_forgotten_it(service, mattermost):
    service.start(mattermost.as_webhook, {"defaults": {"channel": ["ops", "perso"], "gather": False}})
    emit_many({"event": "slow", "message": "It is slow", "source": "db"} for _ in range(5))
    receipt = emit("db_down", "The disk is full", source="db", severity="critical")
    service.settle()
    service.run("ack", receipt.id)
    service.run("resolve", receipt.id)
    emit("db_down", "The disk is full", source="db", severity="critical")
    log_llm_call(model="m", success=True, usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.5})
    service.settle()

    def figures():
        recap = service.json("recap")
        counts = [recap["incidents"], *(recap[key]["count"] for key in ("new", "came_back", "unacknowledged"))]
        return counts, [(it["source"], it["count"]) for it in recap["top"]], recap["previous"]["incidents"]

    assert figures() == ([6, 4, 2, 4], [("db", 5), ("db", 2)], 0)
    service.spawn("worker", "record")
    wait_until(
        lambda: not service.redis.exists(keys.UNRECORDED, keys.PAST_EPISODES) and not service.redis.xlen(keys.CALLS)
    )
    service.kill(service.server)
    assert figures() == ([6, 4, 2, 4], [("db", 5), ("db", 2)], 0)
    recap = service.json("recap")
    assert (recap["llm"]["cost"], recap["seconds_to_acknowledge"] > 0, len(recap["notes"])) == (0.5, True, 1)


def test_the_weekly_post_has_a_headline_the_week_before_and_old_rows_are_deleted(service, mattermost):
    service.start(mattermost.as_webhook).spawn("worker", "record")
    emit("one", "The first @channel", fingerprint="one")
    emit("two", "The second", fingerprint="two")
    wait_until(lambda: service.settle()["incidents"] == 2 and not service.redis.exists(keys.UNRECORDED))
    with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
        for days, name in ((10, "one"), (400, "two")):
            then = (datetime.now(UTC) - timedelta(days=days)).isoformat()
            statement = (
                "UPDATE notif_router_incidents SET episode_id = ?, first_seen = ?, last_seen = ? WHERE event = ?"
            )
            database.execute(statement, (name, then, then, name))
    emit("one", "The first @channel", fingerprint="one")
    wait_until(lambda: database.execute("SELECT DISTINCT event FROM notif_router_incidents").fetchall() == [("one",)])

    now = datetime.now(UTC)
    service.configure({"recap": {"channel": "ops", "day": DAYS[now.weekday()], "at": now.strftime("%H:%M")}})
    post = mattermost.wait_for_posts(3)[2]
    assert post.message.splitlines()[0] == "Weekly recap: 2 incidents, 0 critical (the week before: 1)"
    assert ("New: 1 (1). Came back: 1 (0)." in post.message, post.mentions, post.channel) == (True, set(), "ops")


@pytest.mark.parametrize(
    ("now", "due"), [("02T07:59", None), ("02T08:00", "2026-03-02"), ("03T07:00", "2026-03-02"), ("03T08:00", None)]
)
def test_the_weekly_post_may_be_a_day_late(now, due):
    assert day_due(datetime.fromisoformat(f"2026-03-{now}Z"), ["mon"], "08:00", 86400) == due


def test_an_earlier_table_and_its_roles_work_untouched_and_db_init_adds_the_new_table(service, mattermost, postgres):
    service.variables["ROUTER_DATABASE_URL"] = postgres.url()
    writer, reader = (postgres.url(role["role"], role["password"]) for role in service.json("db", "init")["roles"])
    postgres.query("DROP TABLE telemetrie.notif_router_incidents")
    roles = {"ROUTER_DATABASE_URL": writer, "ROUTER_REPORT_DATABASE_URL": reader}
    service.start(mattermost.as_webhook | roles).spawn("worker", "record")
    emit("one")
    log_llm_call(model="m", success=True)
    wait_until(lambda: service.settle()["incidents"] and not service.redis.exists(keys.UNRECORDED))
    assert (service.json("recap")["incidents"], service.status()["healthy"]) == (1, True)
    assert "db init" in service.run("doctor").stdout

    service.run("db", "init", ROUTER_DATABASE_URL=postgres.url())
    emit("two")
    wait_until(lambda: postgres.query("SELECT event FROM telemetrie.notif_router_incidents", reader) == [("two",)])
    recap = service.json("recap")
    assert (recap["incidents"], recap["llm"]["calls"]) == (2, 1)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_sums_of_many_calls_stay_right_when_a_late_one_arrives(service, request, kind):
    variables = {}
    if kind == "postgresql":
        postgres = request.getfixturevalue("postgres")
        variables = {"ROUTER_DATABASE_URL": postgres.url()}
        service.variables |= variables
    service.run("db", "init")

    def add_calls(first, last):
        start = int(time.time())
        key, at, table = "i", f"strftime('%Y-%m-%dT%H:%M:%f+00:00', {start} - i, 'unixepoch')", "appels_llm"
        if kind == "postgresql":
            key, at, table = "gen_random_uuid()", f"to_timestamp({start} - i)", "telemetrie.appels_llm"
        statement = f"""
            WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last})
            INSERT INTO {table} (call_id, called_at, source, model, success, latency_ms, cost)
            SELECT {key}, {at}, 'app', 'm', i % 10 > 0, i % 1000, 0.5 FROM n"""
        if kind == "postgresql":
            postgres.query(statement)
        else:
            with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
                database.execute(statement)

    add_calls(10_001, 70_000)
    for _ in ("from the table", "from the hourly sums"):
        report = usage(variables, Telemetry(), 86400, steps=24)
        assert (report["calls"], report["failures"], report["cost"]) == (60_000, 6000, 30_000)
        assert report["latency_ms"]["p50"] == pytest.approx(500, abs=60)
        assert sum(step["calls"] for step in report["steps"]) == 60_000
    add_calls(10_000, 10_000)
    assert usage(variables, Telemetry(), 86400)["calls"] == 60_001


def test_the_recap_finds_the_period_before_when_a_number_in_the_title_has_changed(service, mattermost):
    service.start(mattermost.as_webhook).spawn("worker", "record")
    receipt = emit("payment", "Payment failed for order 1001")
    service.settle()
    service.run("resolve", receipt.id)
    wait_until(lambda: not service.redis.exists(keys.UNRECORDED))
    with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
        long_ago = (datetime.now(UTC) - timedelta(days=8)).isoformat()
        database.execute(
            "UPDATE notif_router_incidents SET first_seen = ?, last_seen = ?, episode_id = 'old'", [long_ago] * 2
        )
    emit("payment", "Payment failed for order 4004")
    service.settle()
    assert [it["previous_count"] for it in service.json("recap")["top"] if "4004" in it["title"]] == [1]


def test_a_threshold_that_was_saved_in_place_shows_what_it_would_have_hidden(service, mattermost):
    service.start(mattermost.as_webhook, {})
    emit("backup_failed", "No space left")
    old = service.settle()["config"]["digest"]
    service.configure(routing := {"events": {"backup_failed": {"threshold": {"count": 3}}}})
    service.wait_for(lambda status: status["config"]["digest"] != old)
    assert [(it["event"], it["why"]) for it in check(service, routing)[1]["lost"]] == [
        ("backup_failed", "below its threshold")
    ]
    assert "would be routed differently" not in service.run("check", "new.json", "--history").stdout


def test_the_recap_counts_an_event_once_whatever_its_channels(service, mattermost):
    service.start(mattermost.as_webhook, {"defaults": {"channel": ["ops", "perso"]}})
    emit("backup_failed", "No space left")
    service.settle()
    assert service.json("recap")["events"] == 1


def test_quiet_hours_that_together_never_end_are_said_to_hide_a_failure(service, mattermost):
    service.start(mattermost.as_webhook, {})
    emit("backup_failed", "No space left")
    service.settle()
    spans = [{"from": "07:00", "to": "22:00"}, {"from": "22:00", "to": "07:00"}]
    lost = check(service, {"defaults": {"quiet_hours": spans}})[1]["lost"]
    assert [(it["event"], it["why"]) for it in lost] == [("backup_failed", "held by quiet hours that never end")]


def test_a_dry_run_lists_all_that_a_silence_would_hold_and_makes_none(service, mattermost):
    service.start(mattermost.as_webhook, {})
    for number in range(12):
        emit("backup_failed", "No space left", fingerprint=str(number))
    service.settle()
    assert len(service.json("silence", "add", "event=backup*", "--dry-run")["titles"]) == 12
    assert service.json("silence", "add", "severity=error", "--dry-run")["events"] == 12
    assert service.json("silence", "list") == []
    assert "And 2 more" in service.run("silence", "add", "event=backup*").stdout


def test_what_reached_its_threshold_and_is_inhibited_is_said_to_be(service, mattermost):
    service.start(mattermost.as_webhook, {})
    for event in ("db_down", "scrape", "scrape", "scrape"):
        emit(event, f"{event} broke")
    service.settle()
    inhibit = [{"while": {"event": "db_down"}, "hold": {"event": "scrape"}}]
    lost = check(service, {"events": {"scrape": {"threshold": {"count": 2}}}, "inhibit": inhibit})[1]["lost"]
    assert [(it["count"], it["why"]) for it in lost] == [(3, 'held by "inhibit"')]


def test_an_outage_that_spans_channels_is_added_up_and_a_copy_is_not(service, mattermost):
    routes = [
        {"match": {"workflow": "biz*"}, "channel": "business"},
        {"match": {"workflow": "both*"}, "channel": ["ops", "business"]},
    ]
    service.start(mattermost.as_webhook, {"routes": routes})
    for name, count in (("biz", 4), ("sys", 5), ("both", 2)):
        for letter in string.ascii_lowercase[:count]:
            emit("workflow_error", "connect ECONNREFUSED 10.0.0.7:27017", workflow=f"{name}-{letter}")
    service.wait_for(lambda status: status["incidents"] == 13)
    assert [(it["count"], it["title"][:11]) for it in service.json("recap")["top"]] == [(11, "11 affected")]


def test_a_list_that_two_processes_share_is_the_list_that_one_makes(service, mattermost):
    service.start(mattermost.as_webhook, {})
    emit_many({"event": "backup_failed", "fingerprint": number} for number in range(7))
    service.settle()
    in_two = service.python("""
from notif_router.operations.incidents import listing
from notif_workers.cli import main
listing._WORTH_A_SECOND_PROCESS = 2
main(["incidents", "--json"])
""")
    shown = [[(it["id"], it["title"]) for it in one] for one in (json.loads(in_two.stdout), service.json("incidents"))]
    assert shown[0] == shown[1]
    assert len(shown[0]) == 7
