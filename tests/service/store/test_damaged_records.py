"""A record that cannot be read is set aside, and stops nothing."""

import json

import pytest

from notif_router import emit, heartbeat
from notif_router.store import keys
from tests.support.waiting import wait_until

ROUTING = {"defaults": {"escalate": {"after": 50}, "quiet_hours": []}}


def rewrite(service, key, field, change):
    service.redis.hset(key, field, json.dumps(change(json.loads(service.redis.hget(key, field)))))


def problems(service):
    return " ".join(problem["cause"] for problem in service.status()["problems"])


def open_incident(service, mattermost):
    service.start(mattermost.as_bot, ROUTING)
    emit("x", "boom")
    service.settle()
    return service.json("incidents")[0]["id"]


@pytest.mark.parametrize("damage", [b"\xff not JSON", b'{"v":2,"cases":"none"}'])
def test_an_unreadable_incident_is_set_aside_and_its_fault_is_still_told(service, mattermost, damage):
    incident_id = open_incident(service, mattermost)
    service.redis.hset(keys.INCIDENTS, incident_id, damage)
    assert service.json("incidents") == []
    wait_until(lambda: incident_id in problems(service))
    assert service.redis.hvals(keys.DEAD) == [damage]
    assert "was set aside" in service.run("explain", incident_id).stderr
    assert service.json("replay", incident_id) == {
        "replayed": 0,
        "left": 1,
        "posted": 0,
        "failed": [],
        "still_tried": [],
    }

    emit("x", "boom")
    assert (service.settle()["incidents"], service.json("incidents")[0]["count"]) == (1, 1)


def test_a_live_incident_whose_thread_is_unreadable_is_posted_anew(service, mattermost):
    open_incident(service, mattermost)
    (thread_id,) = service.redis.hkeys(keys.THREADS)
    service.redis.hset(keys.THREADS, thread_id, "damaged")
    emit("x", "boom")
    assert mattermost.wait_for_posts(2)[1].count == 2
    assert service.redis.hvals(keys.DEAD) == [b"damaged"]


def test_replay_puts_a_record_back_once_it_can_be_read(service, mattermost):
    incident_id = open_incident(service, mattermost)
    stored = service.redis.hget(keys.INCIDENTS, incident_id)
    service.redis.hset(keys.INCIDENTS, incident_id, "damaged")
    service.run("explain", incident_id)
    service.wait_for(lambda status: status["dead"])
    service.redis.hset(keys.DEAD, service.json("dead")[0]["id"], stored)
    assert service.json("replay") == {"replayed": 1, "left": 0, "posted": 0, "failed": [], "still_tried": []}
    assert service.wait_for(lambda status: status["incidents"] == 1)["healthy"]


def test_other_unreadable_records_stop_nothing(service, mattermost):
    incident_id = open_incident(service, mattermost)
    silence_id = service.json("silence", "add", "event=noise")["id"]
    heartbeat("backup", every="1h")
    (job,), (delivery_id,) = wait_until(lambda: service.redis.hkeys(keys.JOBS)), service.redis.hkeys(keys.PROGRESS)
    channel = keys.CHANNEL + "system-errors"
    for place in [(keys.HOLDS, silence_id), (keys.JOBS, job), (keys.PROGRESS, delivery_id), (channel, "state")]:
        service.redis.hset(*place, "damaged")
    service.redis.hset(keys.WORKERS, "later", "damaged")
    service.redis.zadd(keys.JOB_TIMERS, {job: 0})
    service.redis.hset(keys.DELIVERIES, "a@system-errors", "damaged")
    service.redis.zadd(keys.OUTBOX + "system-errors", {"a@system-errors": 0})

    service.json("ack", incident_id)
    emit("noise")
    wait_until(lambda: any("noise" in post.title for post in mattermost.posts))
    wait_until(lambda: "set aside: 5" in problems(service))
    assert service.run("status").returncode == 1


def test_a_silence_whose_matcher_cannot_be_read_is_set_aside(service, mattermost):
    service.start(mattermost.as_webhook)
    silence_id = service.json("silence", "add", "event=noise")["id"]
    match = {"event": {"prefix": "noi"}}
    rewrite(service, keys.HOLDS, silence_id, lambda hold: hold | {"silence": hold["silence"] | {"match": match}})
    emit("x")
    mattermost.wait_for_posts(1)
    assert silence_id in problems(service)
    assert service.run("doctor").returncode == 1


def test_a_delivery_whose_incident_cannot_be_read_does_not_pass_for_a_single_event(service, mattermost):
    service.start(mattermost.as_webhook, deliver=0)
    emit("x")
    service.wait_for(lambda status: status["outbox"])
    (delivery_id,) = service.redis.hkeys(keys.DELIVERIES)
    rewrite(service, keys.DELIVERIES, delivery_id, lambda it: it | {"subject": it["subject"] | {"state": "snoozed"}})
    service.spawn("worker", "deliver")
    assert (service.settle()["dead"], mattermost.posts) == (1, [])


@pytest.mark.parametrize("header", [b"junk", b'{"at":"2026-01-01","table":""}', b'{"at":1,"table":"","outcomes":3}'])
def test_history_that_cannot_be_read_is_explained_as_such(service, header):
    service.start_redis()
    service.redis.hset(keys.HISTORY, "abc", header + b"\n")
    assert service.json("explain", "abc")["state"] == "unreadable"
