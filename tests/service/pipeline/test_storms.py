"""Incidents, rate limits and silences, with real processes."""

import itertools
import re
import time

from notif_router import emit, emit_many
from tests.support.waiting import wait_until

WORDS = ["".join(letters) for letters in itertools.product("ghklmnprst", repeat=4)]


def storm(messages, **keywords):
    receipts = emit_many({"event": "llm_error", "message": message, **keywords} for message in messages)
    assert all(receipt.status != "rejected" for receipt in receipts)


def test_10000_events_of_10_faults_give_10_roots_whose_counts_sum_to_10000(service, mattermost):
    service.start(mattermost.as_bot)
    storm(f"{WORDS[number % 10]} failed for job {number} after {number % 7} ms" for number in range(10_000))
    wait_until(lambda: sum(post.count for post in mattermost.roots) == 10_000, 40)
    service.settle()
    assert [post.count for post in mattermost.roots] == [1000] * 10
    assert all(
        later - earlier > 9.9 for it in mattermost.roots for earlier, later in itertools.pairwise([it.at, *it.edits])
    )
    escalations = [post for post in mattermost.posts if post.root_id]
    assert {post.root_id for post in escalations} == {post.id for post in mattermost.roots}
    assert [post.mentions for post in mattermost.posts if post.mentions] == [{"@channel"}] * 10


def test_10000_different_errors_as_they_come_are_all_told_in_few_posts(service, mattermost):
    def told():
        summaries = [re.match(r"(\d+) more incident", post.title) for post in mattermost.posts]
        return sum(int(summary[1]) if summary else 1 for summary in summaries)

    service.start(mattermost.as_webhook, {})
    storm(WORDS)
    emit("llm_error", "the database is on fire", severity="critical")
    # On a slow machine the storm outlasts the first summary, and the next comes a minute later.
    wait_until(lambda: told() == 10_001, 200, told)
    assert service.settle()["accepted"] == 10_001
    titles = [post.title for post in mattermost.posts]
    (critical,) = [index for index, title in enumerate(titles) if "on fire" in title]
    assert any("more incident" in title for title in titles[critical:])
    assert len(mattermost.posts) <= 3 * 21


def test_10000_different_errors_after_an_outage_leave_a_readable_channel(service, mattermost):
    service.start(mattermost.as_webhook, {}, deliver=0)
    storm([*WORDS, *[WORDS[500]] * 49])
    service.wait_for(lambda status: not status["backlog"] and not status["spooled"], 120)
    service.spawn("worker", "deliver")
    mattermost.wait_for_posts(20)
    emit("llm_error", "the database is on fire", severity="critical")

    summary = mattermost.wait_for_posts(22, timeout=60)[-1]
    assert service.settle()["accepted"] == 10_050
    assert "on fire" in mattermost.posts[20].title
    assert summary.title == "9980 more incidents, summed up to keep this channel readable"
    assert re.match(rf"- \*\*×50\*\* `.*{WORDS[500]}`", summary.attachment["text"])
    assert "And 9970 more" in summary.attachment["text"]
    assert len(mattermost.posts) == 22


def test_a_bot_that_fails_on_every_alert_and_reports_it_cannot_flood(service, mattermost):
    service.start(mattermost.as_webhook, {"channels": {"system-errors": {"max_posts_per_minute": 5}}})
    emit("llm_error", "the first fault")
    for seen in range(6):
        mattermost.wait_for_posts(seen + 1, timeout=30)
        emit("workflow_error", f"cannot parse {WORDS[seen]}", workflow="reader")
    status = service.wait_for(lambda status: [it["state"] for it in status["channels"]] == ["waiting its turn"])
    assert (len(mattermost.posts), status["healthy"]) == (6, True)
    assert mattermost.posts[-1].title.startswith("1 more incident,")


def test_an_incidents_life_as_a_bot(service, mattermost):
    service.start(mattermost.as_bot, {"defaults": {"digest_every": "1s"}})
    first = emit("llm_error", "boom")
    (root,) = mattermost.wait_for_posts(1)
    repeat = emit("llm_error", "boom")
    assert mattermost.wait_for_posts(2)[1].root_id == root.id
    (incident,) = service.json("incidents")
    assert f"counted in incident {incident['id']}" in service.run("explain", repeat.id).stdout

    mattermost.delete(root)
    assert service.json("ack", incident["id"], "--by", "alice")[0]["state"] == "acknowledged"
    (root,) = mattermost.wait_for_posts(1)
    assert (root.count, "Acknowledged by `alice`" in root.everything) == (2, True)

    service.json("resolve", first.id)
    assert mattermost.wait_for_posts(2)[1].root_id == root.id
    wait_until(lambda: root.title.startswith("Resolved"))
    emit("llm_error", "boom")
    assert mattermost.wait_for_posts(3)[2].title.startswith("Back again")
    story = [moment["what"] for moment in service.json("explain", incident["id"])["story"]]
    assert story == ["opened", "digest at 2 events", "acknowledged", "resolved", "back again"]


def test_what_is_owed_during_an_outage_collapses_to_the_latest(service, mattermost):
    service.start(mattermost.as_bot, {"defaults": {"digest_every": "0.1s"}})
    emit("llm_error")
    (root,) = mattermost.wait_for_posts(1)
    service.settle()
    mattermost.fail_with(503)
    for count in range(2, 6):
        emit("llm_error")
        wait_until(lambda count=count: f'"values":{{"count":{count}}}' in str(service.redis.hvals("notif:threads")))
    assert service.status()["outbox"] == 1
    mattermost.recover()
    service.settle()
    assert (root.count, len(root.edits), len(mattermost.posts)) == (5, 1, 2)


def test_no_timer_fires_ahead_of_older_unread_events(service, mattermost):
    service.start(mattermost.as_webhook, {"defaults": {"resolve_after": "3s"}})
    emit("llm_error", "boom")
    service.settle()
    service.route.terminate()
    service.route.wait()
    emit_many([*[{"event": "other"}] * 1200, {"event": "llm_error", "message": "boom"}])
    ((_, due),) = service.redis.zrange("notif:timers", 0, -1, withscores=True)
    wait_until(lambda: service.redis.time()[0] > due)
    service.start({}, deliver=0).settle()
    assert [(it["count"], it["episode"]) for it in service.json("incidents") if it["event"] == "llm_error"] == [(2, 1)]


def test_a_silence_from_the_command_line(service, mattermost):
    service.start(mattermost.as_webhook)
    assert service.run("silence", "add").returncode == 2
    assert "bad pattern" in service.run("silence", "add", "message~(").stderr
    added = service.json("silence", "add", "source=hermes-*", "status>=500", "--for", "2h", "--reason", "upgrade")
    held = emit("llm_error", "down", source="hermes-tt", status=503)
    emit("llm_error", "denied", source="hermes-tt", status=401)
    service.settle()
    assert [(it["id"], it["held"], it["reason"]) for it in service.json("silence", "list")] == [
        (added["id"], 1, "upgrade")
    ]
    assert f"held: silence {added['id']}" in service.run("explain", held.id).stdout

    service.json("silence", "expire", added["id"])
    assert [post.title for post in mattermost.wait_for_posts(2)] == [
        "LLM call failed in hermes-tt: HTTP 401: denied",
        "LLM call failed in hermes-tt: HTTP 503: down",
    ]


def test_the_wait_before_an_edit_starts_when_a_slow_post_has_arrived(service, mattermost):
    slow = mattermost.fail_with("hang-then-save", times=1, only="pending_post_id")
    service.start(mattermost.as_bot)
    storm(["overloaded"])
    wait_until(lambda: not slow.times)
    storm(["overloaded"])
    # The fault itself: Mattermost takes a second over the post.
    time.sleep(1)
    mattermost.released.set()
    (root,) = mattermost.wait_for_posts(1)
    wait_until(lambda: root.edits, 40)
    assert (root.count, root.edits[0] - root.at > 9.9) == (2, True)
