"""The recap's figures, against counts made straight from the events that were sent."""

import json
import random
import sqlite3
import time
from collections import Counter
from datetime import datetime

import pytest

from notif_router import emit
from notif_router.limits import DAY, HOUR
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import seal
from notif_router.store import keys
from tests.support.waiting import wait_until

OUTAGES = {"connect ECONNREFUSED 10.0.0.5:6379": 60, "connect ECONNREFUSED 10.0.0.9:5432": 16}


def send(at, message, **keywords):
    """As from a spool that has waited since then."""
    envelope = seal({"event": "workflow_error", "message": message, "source": "n8n", **keywords})
    envelope.payload = json.dumps(json.loads(envelope.payload) | {"at": at}).encode()
    return envelope


def random_history(now):
    """Each is a time, a message and a workflow."""
    chance, sent = random.Random(7), []
    for message, workflows in OUTAGES.items():
        began = now - chance.uniform(1, 6) * DAY
        for number in range(workflows):
            sent += [(began + chance.uniform(0, 600), message, f"flow-{workflows}-{number}")] * chance.randint(1, 3)
    sent += [(now - chance.uniform(0, 13.9) * DAY, "The bank refused the token", "billing") for _ in range(380)]
    sent += [(now - chance.uniform(1, 2) * HOUR, "The bank refused the token", "billing") for _ in range(600)]
    sent += [(now - days * DAY, "The page has no price", "scraper") for days in (1, 2, 3, 9)]
    return sorted(sent)


def counts_between(sent, period):
    since, until = (datetime.fromisoformat(period[key]).timestamp() for key in ("since", "until"))
    return Counter(message for at, message, _ in sent if since <= at < until)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_each_count_is_that_of_the_events_sent(service, mattermost, request, kind):
    variables = {"ROUTER_DATABASE_URL": request.getfixturevalue("postgres").url()} if kind == "postgres" else {}
    service.start(mattermost.as_webhook | variables)
    service.run("db", "init")
    sent = random_history(time.time())
    dispatch([send(at, message, fields={"workflow": workflow}) for at, message, workflow in sent])
    emit("invoice_paid", "Paid", audience="business")
    service.wait_for(lambda it: it["accepted"] > len(sent) and not it["backlog"])
    from_redis = service.json("recap")
    service.spawn("worker", "record")
    wait_until(lambda: not service.redis.exists(keys.UNRECORDED))

    for report in (from_redis, service.json("recap")):
        now, before = counts_between(sent, report), counts_between(sent, report["previous"])
        found = [(it["title"].split(": ", 1)[1], it["count"], it["previous_count"]) for it in report["top"]]
        assert found == [(message, count, before[message]) for message, count in now.most_common()]
        assert (report["events"], report["previous"]["events"]) == (now.total(), before.total())
        assert [it["title"].split(":")[0] for it in report["top"] if it["group"]] == ["60 affected", "16 affected"]
        assert not any(it["estimated"] for it in report["top"])
        assert report["notes"] == ['Events with "fold": false make no incident, and are not counted here: 1.']
    if kind == "sqlite":
        # As release 0.2.0 left its rows.
        with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
            database.execute("DELETE FROM notif_router_incident_hours")
        assert "≈" in service.run("recap").stdout.partition("What failed most")[2].split("\n")[1]
