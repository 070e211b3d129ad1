"""From emit() to a post, by webhook, with real processes."""

import itertools
import json
import re
import sys

import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from notif_router import emit, emit_many, mattermost_post_message, notify_business
from notif_router.store import keys
from notif_router.store.outbox.jobs import QUEUE_NAME
from tests.support.mattermost import HOOK
from tests.support.service import UNFOLDED
from tests.support.waiting import wait_until


def numbered(count):
    assert {it.status for it in emit_many({"event": "x", "message": f"n={n};"} for n in range(count))} == {"queued"}


def numbers(posts):
    return [int(re.search(r"n=(\d+);", post.everything)[1]) for post in posts]


def test_events_reach_their_channels_and_each_can_be_explained(service, mattermost):
    service.start(mattermost.as_webhook)
    posted = emit("llm_error", "HTTP 503, key sk-PLANTED0123456789", source="hermes-perso")
    emit("workflow_error", "boom")
    notify_business("invoice_paid", "F-42")
    mattermost_post_message("#Business", "**Report** for @all")
    manual = emit("workflow_error", "by hand", mode="manual")
    chain = emit("workflow_error", "refused", workflow="notify_system1")

    assert service.settle()["accepted"] == 6
    assert sorted(post.channel for post in mattermost.posts) == ["business"] * 2 + ["system-errors"] * 2
    assert "**Report** for @\u200ball" in [post.message for post in mattermost.posts]
    assert [outcome["outcome"] for outcome in service.json("explain", posted.id)["outcomes"]] == ["posted"]
    assert "rule E6" in service.run("explain", manual.id).stdout
    assert "rule E5" in service.run("explain", chain.id).stdout
    assert [line["event_id"] for line in service.logged("suppressed")] == [manual.id, chain.id]
    assert posted.id in [line["event_id"] for line in service.logged("posted")]
    stored = b"".join(path.read_bytes() for path in service.folder.glob("**/*.aof"))
    assert b"HTTP 503" in stored
    assert b"PLANTED" not in stored
    assert HOOK.encode() not in stored


def test_the_same_event_id_counts_once(service, mattermost):
    service.start(mattermost.as_webhook, UNFOLDED)
    emit_many([{"event": "x", "event_id": 1}] * 2)
    service.settle()
    emit("x", event_id=1)
    emit("x", event_id=2)
    assert (service.settle()["accepted"], len(mattermost.posts)) == (2, 2)


def test_e5_failing_every_delivery_raises_no_new_event(service, mattermost):
    service.start(mattermost.as_webhook, UNFOLDED)
    for fault in (503, "reset", 500, 429):
        mattermost.fail_with(fault, times=1)
    mattermost.fail_with(502)
    numbered(5)
    requests = mattermost.wait_for_requests(5)
    assert service.status()["accepted"] == 5
    assert requests[4].at - requests[3].at >= 1
    mattermost.recover()

    assert service.settle()["accepted"] == 5
    assert numbers(mattermost.posts) == [0, 1, 2, 3, 4]
    assert len(service.logged("delivery_failed")) >= 5


def test_e5_emit_is_inert_in_a_deliver_process(service):
    result = service.python(
        "from notif_router.support.environment import Environment\n"
        "from notif_workers.deliver import DeliverWorker\n"
        "DeliverWorker(Environment())\n"
        "print(emit('workflow_error', 'a delivery failed'))"
    )
    assert "status='rejected'" in result.stdout
    assert service.status()["spooled"] == 0


def test_deleting_every_rq_key_midway_loses_nothing(service, mattermost):
    service.start(mattermost.as_webhook, UNFOLDED, deliver=2)
    mattermost.fail_with(503, times=3, only="n=100;")
    numbered(200)

    def delete_rq_keys_until_done():
        for key in service.redis.scan_iter("rq:*"):
            service.redis.delete(key)
        return len(mattermost.posts) >= 200

    wait_until(delete_rq_keys_until_done, 60)
    service.settle()
    assert numbers(mattermost.posts) == list(range(200))
    wait_until(lambda: "2 workers" in service.execute("rq", "info", "-u", service.variables["ROUTER_REDIS_URL"]).stdout)


def test_a_job_cannot_run_other_code(service, mattermost):
    service.start(mattermost.as_webhook)
    queue = Queue(QUEUE_NAME, connection=service.redis, serializer=JSONSerializer)
    job = queue.create_job("os.mkdir", args=(str(service.folder / "made"),))
    job._success_callback_name = "sys.exit"
    queue.enqueue_job(job)
    wait_until(lambda: service.logged("foreign_job_ignored"))
    emit("llm_error")
    mattermost.wait_for_posts(1)
    assert not (service.folder / "made").exists()
    assert not service.redis.exists(job.key)
    wait_until(lambda: not service.redis.exists(queue.intermediate_queue_key))


def test_a_deleted_webhook_blocks_the_channel_until_the_new_one_is_in_dot_env(service, mattermost):
    dot_env = service.folder / ".env"
    dot_env.write_text(f"ROUTER_MATTERMOST_WEBHOOK_URL={mattermost.webhook_url}\n")
    # The old value is in the environment too, as under honcho.
    service.start(mattermost.as_webhook, UNFOLDED)
    del mattermost.hooks[HOOK]
    numbered(3)

    service.wait_for(lambda status: not status["healthy"])
    shown = service.run("status")
    assert shown.returncode == 1
    assert "system-errors is blocked (3 waiting): the webhook is unknown or was deleted" in shown.stdout
    assert "put its address in ROUTER_MATTERMOST_WEBHOOK_URL" in shown.stdout

    dot_env.write_text(f'ROUTER_MATTERMOST_WEBHOOK_URL = "{mattermost.add_hook("ops")}"\r\n', encoding="utf-16")
    assert service.settle()["healthy"]
    assert numbers(mattermost.posts) == [0, 1, 2]
    assert HOOK not in service.output + shown.stdout


def test_a_blocked_or_hanging_channel_does_not_hold_up_another(service, mattermost):
    routes = [{"match": {"event": name}, "channel": name} for name in ("ops", "perso")]
    service.start(mattermost.as_webhook, {"routes": routes, "channels": {"perso": {"webhook_url": "${UNSET}"}}})
    mattermost.fail_with("drip", only='"ops"')
    emit("perso")
    emit("ops")
    mattermost.wait_for_requests(1)
    emit("llm_error")
    assert [post.channel for post in mattermost.wait_for_posts(1)] == ["system-errors"]
    # With a single worker, it went out before the hanging channel's second try.
    assert b'"system-errors"' in mattermost.requests[1].body
    assert "${UNSET} is not set" in json.dumps(service.status()["problems"])


@pytest.mark.parametrize("way", ["as_webhook", "as_bot"])
def test_a_refused_post_goes_out_in_a_minimal_form_or_is_set_aside(service, mattermost, way):
    service.start(getattr(mattermost, way), UNFOLDED)
    mattermost.refused_word = "FORBIDDEN"
    emit("x", "n=0;", detail="FORBIDDEN")
    refused = emit("x", "n=1; FORBIDDEN")
    emit("x", "n=2;")
    emit("x", "n=3;")

    assert service.settle()["dead"] == 1
    assert numbers(mattermost.posts) == [0, 2, 3]
    assert [bool(post.attachment) for post in mattermost.posts] == [False, True, True]
    assert [entry["event_id"] for entry in service.json("dead")] == [refused.id]
    assert service.json("explain", refused.id)["outcomes"][0]["outcome"] == "dead"

    mattermost.refused_word = None
    assert service.run("replay", "0000").returncode == 1
    assert service.json("replay", refused.id).items() >= {"replayed": 1, "left": 0, "failed": []}.items()
    assert (service.settle()["dead"], numbers(mattermost.posts)) == (0, [0, 2, 3, 1])


@pytest.mark.parametrize(("way", "good"), [("as_webhook", [1]), ("as_bot", [2]), ("as_bot", [])])
def test_refused_posts_in_a_row_are_each_set_aside_and_hold_up_nothing(service, mattermost, way, good):
    service.start(getattr(mattermost, way), UNFOLDED)
    mattermost.refused_word = "FORBIDDEN"
    emit_many({"event": "x", "message": f"n={n};" + " FORBIDDEN" * (n not in good)} for n in range(4))
    if not good:
        service.wait_for(lambda status: "refuses this post" in json.dumps(status["problems"]))
        emit("x", "n=9;")
    assert (service.settle()["dead"], numbers(mattermost.posts)) == (4 - len(good), good or [9])


def test_a_message_for_a_channel_that_the_file_does_not_name_is_kept_as_dead(service, mattermost):
    service.start(mattermost.as_webhook)
    mattermost_post_message("town-square", "hello")
    service.settle()
    assert 'names no channel "town-square"' in service.json("dead")[0]["reason"]
    assert mattermost.posts == []


def test_an_unreadable_entry_is_set_aside_and_its_neighbours_go_on(service, mattermost):
    service.start_redis()
    emit("x", "n=0;")
    for payload in (b"\xff not json", b'{"v":2,"id":"a"}'):
        service.redis.xadd(keys.EVENTS, {"event": payload})
    emit("x", "n=1;")
    service.start(mattermost.as_webhook, UNFOLDED)
    status = service.settle()
    assert (status["accepted"], status["dead"], numbers(mattermost.posts)) == (4, 2, [0, 1])


ROUTE_WORKER_WITH_A_BUG = """
from notif_router.incidents import decide
from notif_workers.cli import main

decide.fingerprint = lambda event, rule: event.event + str(1 / (event.event != "culprit"))
main()
"""


def test_a_batch_that_fails_is_retried_singly_and_the_culprit_set_aside(service, mattermost, swallowed):
    service.start(mattermost.as_webhook, {})
    service.route.terminate()
    service.route.wait()
    emit_many({"event": name} for name in ("before", "culprit", "after"))
    faulty = service.launch(sys.executable, "-c", ROUTE_WORKER_WITH_A_BUG, "worker", "route")
    assert (service.settle()["dead"], len(mattermost.posts)) == (1, 2)

    faulty.terminate()
    service.start({}, deliver=0).json("replay")
    assert (service.settle()["accepted"], len(mattermost.posts)) == (3, 3)


def test_the_outside_monitor_is_called_only_while_no_channel_is_blocked(service, mattermost):
    def calls():
        return sum(request.path == "/monitor" for request in mattermost.requests)

    service.start(mattermost.as_webhook | {"ROUTER_HEARTBEAT_URL": mattermost.url + "/monitor"})
    wait_until(calls)
    mattermost.hooks_enabled = False
    emit("llm_error")
    service.wait_for(lambda status: not status["healthy"])
    # A new route worker calls at once if it may, which spares the test a minute.
    service.route.terminate()
    service.route.wait()
    service.start({}, deliver=0)
    mattermost.hooks_enabled = True
    wait_until(lambda: calls() == 2, 30)
    order = [path for path, _ in itertools.groupby(request.path for request in mattermost.requests)]
    assert order == ["/monitor", f"/hooks/{HOOK}", "/monitor"]
