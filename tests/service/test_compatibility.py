"""What a release offered and stored keeps working. The files in tests/stored/ are added to, never edited."""

import json
import re
import shutil
import sqlite3

from notif_router.store import keys
from notif_router.store.records import Records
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
    for command in (sample / "redis.jsonl").read_text("utf-8").splitlines():
        service.redis.execute_command(*json.loads(command))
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
    assert service.redis.zcard(keys.DEADLINES) == 1
