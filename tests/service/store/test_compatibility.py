"""What a release offered and stored keeps working. The files in tests/stored/ are added to, never edited."""

import itertools
import json
import re
import shutil
import signal
import sqlite3
import time

import pytest

from notif_router.store import keys
from notif_router.store.lookup.records import Records
from notif_router.store.migration.run import migrate
from tests.support.outage import commands_that_rebuild, load_sample
from tests.support.service import REPOSITORY
from tests.support.surface import surface
from tests.support.waiting import wait_until

STORED = REPOSITORY / "tests/stored"


def test_the_public_names_flags_and_routes_are_as_pinned():
    assert surface() == set((STORED / "public_surface.txt").read_text().splitlines())


def test_metrics_and_the_keys_of_json_reports_are_as_pinned(service, mattermost):
    service.start(mattermost.as_webhook).start_web()
    event_id = service.json("emit", "llm_error", "overloaded")["id"]
    service.settle()
    (incident,) = service.json("incidents")
    found = {f"metric {name}" for name in re.findall(r"(?m)^# TYPE (notif_router.*)", service.get("/metrics").text)}
    for name, report in {
        "status": service.json("status"),
        "incidents": incident,
        "explain EVENT": service.json("explain", event_id),
        "explain INCIDENT": service.json("explain", incident["id"]),
        "route": service.json("route", "llm_error"),
        "check": service.json("check"),
        "emit": service.json("emit", "llm_error"),
    }.items():
        found |= {f"json {name} {key}" for key in report}
    pinned = set((STORED / "reports.txt").read_text().splitlines())
    assert found == pinned, f"Not pinned: {sorted(found - pinned)}. Gone: {sorted(pinned - found)}."


def test_data_of_format_1_opens_whole(service, mattermost):
    sample = STORED / "format-1"
    service.start_redis()
    load_sample(service.redis, sample)
    shutil.copytree(sample / "home", service.home)
    database = sqlite3.connect(service.home / "telemetry.sqlite3")
    database.executescript((sample / "telemetry.sql").read_text())

    status = service.status()
    assert [status[name] for name in ("accepted", "backlog", "outbox", "dead", "spooled", "incidents")] == [
        8,
        1,
        1,
        1,
        1,
        1,
    ]
    (incident_id,) = (key.decode() for key in service.redis.hkeys(keys.INCIDENTS))
    incident = service.json("explain", incident_id)
    assert (incident["count"], incident["escalated"], incident["deliveries"][0]["state"]) == (3, True, "posted")
    assert service.json("explain", incident["first_event"])["routes"][0]["route"] == "billing"
    assert [hold.events for hold in Records(service.redis).holds()] == [1]
    assert [entry["channel"] for entry in service.json("dead")] == ["nowhere"]

    # With no routing file of its own, this host keeps the stored table.
    service.start(mattermost.as_webhook).spawn("worker", "record")
    service.settle()
    titles = " ".join(post.title for post in mattermost.posts)
    assert all(words in titles for words in ("in the outbox", "in the backlog", "in the spool", "Fin du silence"))
    wait_until(lambda: database.execute("SELECT count(*) FROM appels_llm").fetchone() == (3,))
    wait_until(lambda: [job["name"] for job in service.json("jobs")] == ["backup"])


@pytest.mark.parametrize("name", ["format-1-outage", "format-2-outage"])
def test_the_middle_of_an_outage_opens_whole(service, mattermost, name):
    def facts(incidents):
        names = ("id", "group", "state", "by", "count", "severity", "escalated", "first_seen", "last_seen", "title")
        return sorted([str(incident[name]) for name in names] for incident in incidents)

    service.start_redis()
    load_sample(service.redis, STORED / name)
    as_it_was_reported = json.loads((STORED / name / "incidents.json").read_text("utf-8"))
    assert facts(service.json("explain", it["id"]) for it in as_it_was_reported) == facts(as_it_was_reported)
    assert service.start(mattermost.as_webhook).settle()["dead"] == 0
    assert any("It waits in the outbox" in post.title for post in mattermost.posts)


KILLED_AFTER_SOME_SCRIPTS = """
import itertools, os, redis
from notif_router.store import scripts
from notif_router.store.migration.run import migrate

def run_on(*arguments, real=scripts.run_on, count=itertools.count(1)):
    reply = real(*arguments)
    if next(count) == int(os.environ["SCRIPTS"]):
        os.kill(os.getpid(), 9)
    return reply

scripts.run_on = run_on
migrate(redis.Redis.from_url(os.environ["ROUTER_REDIS_URL"]))
"""


def test_a_migration_that_is_killed_after_any_of_its_writes_ends_the_same(service):
    def migrated(killed_after=None):
        client.flushall()
        load_sample(client, STORED / "format-1-outage")
        exit_code = killed_after and service.python(KILLED_AFTER_SOME_SCRIPTS, SCRIPTS=str(killed_after)).returncode
        # As it would be a few seconds later.
        client.delete(keys.ROUTE_LEASE)
        assert migrate(client) is None
        return exit_code, [list(map(without_the_clock, command)) for command in commands_that_rebuild(client)]

    def without_the_clock(value):
        return "now" if re.fullmatch(r"\d{10}\.\d+", value) and float(value) >= started_at else value

    service.start_redis()
    client, started_at = service.redis, time.time()
    _, whole = migrated()
    assert client.get(keys.FORMAT) == b"2"
    for scripts in itertools.count(1):
        exit_code, stored = migrated(killed_after=scripts)
        assert stored == whole
        if exit_code != -signal.SIGKILL:
            break
    assert (exit_code, scripts > 10) == (0, True)
