"""Killed and frozen workers, and a Redis that goes away."""

import signal

import pytest

from notif_router import emit
from tests.service.delivery.test_delivery import numbered, numbers
from tests.support.service import UNFOLDED
from tests.support.waiting import wait_until


def test_200_events_survive_mattermost_down_and_sigkill_of_every_process(service, mattermost, monkeypatch):
    del service.variables["ROUTER_REDIS_URL"]
    monkeypatch.delenv("ROUTER_REDIS_URL")
    service.configure(UNFOLDED)
    mattermost.fail_with(503)
    up = service.spawn("up", **mattermost.as_webhook)
    wait_until(lambda: service.run("status").returncode == 0)
    numbered(200)
    mattermost.wait_for_requests(2)
    service.kill(up)

    mattermost.recover()
    service.spawn("up", **mattermost.as_webhook)
    assert numbers(mattermost.wait_for_posts(200, timeout=45)) == list(range(200))


def test_a_worker_killed_in_the_middle_of_a_post_is_replaced(service, mattermost):
    service.start(mattermost.as_webhook, UNFOLDED)
    mattermost.fail_with("hang", times=1)
    numbered(3)
    mattermost.wait_for_requests(1)
    service.kill(*service.deliver, service.route)
    service.start({})
    assert numbers(mattermost.wait_for_posts(3, timeout=30)) == [0, 1, 2]


def test_a_standby_takes_over_from_a_frozen_route_worker_and_counts_stay_exact(service, mattermost):
    first = service.start(mattermost.as_bot, {}).route
    service.start({}, deliver=0)
    numbered(5000)
    first.send_signal(signal.SIGSTOP)
    numbered(5000)
    service.wait_for(lambda status: status["backlog"] == 0)
    first.send_signal(signal.SIGCONT)
    numbered(1)

    wait_until(lambda: service.logged("standing_by"))
    assert service.settle()["accepted"] == 10_001
    assert [incident["count"] for incident in service.json("incidents")] == [10_001]
    assert len(mattermost.posts) == 1


def test_workers_ride_out_a_redis_outage_and_the_post_in_hand_is_not_repeated(service, mattermost):
    service.start(mattermost.as_webhook, UNFOLDED)
    mattermost.fail_with("save-then-hang", times=1)
    emit("x", "n=0;")
    mattermost.wait_for_posts(1)
    service.kill(service.server)
    mattermost.released.set()
    assert emit("x", "n=1;").status == "spooled"
    wait_until(lambda: service.logged("redis_away"))

    service.start_redis()
    service.settle()
    assert numbers(mattermost.posts) == [0, 1]
    assert (service.route.poll(), service.deliver[0].poll()) == (None, None)


def test_workers_go_on_after_redis_has_lost_everything(service, mattermost):
    service.start(mattermost.as_webhook)
    service.redis.flushall()
    emit("llm_error")
    assert len(mattermost.wait_for_posts(1)) == 1


def test_sigterm_finishes_the_post_in_hand(service, mattermost):
    (worker,) = service.start(mattermost.as_webhook, UNFOLDED).deliver
    mattermost.fail_with("hang-then-save", times=1)
    numbered(2)
    mattermost.wait_for_requests(1)
    worker.terminate()
    service.wait_for(lambda status: all(it["role"] != "deliver" for it in status["workers"]))
    mattermost.released.set()
    assert worker.wait(10) == 0
    assert (numbers(mattermost.posts), service.status()["outbox"]) == ([0], 1)


def test_idle_workers_stop_even_when_redis_hangs(service, mattermost):
    service.start(mattermost.as_webhook)
    service.server.send_signal(signal.SIGSTOP)
    for worker in (service.route, *service.deliver):
        worker.terminate()
    assert [worker.wait(5) for worker in (service.route, *service.deliver)] == [0, 0]


def test_a_redis_of_a_later_format_is_refused(service):
    service.start_redis()
    service.redis.set("notif:format", 3)
    result = service.run("worker", "route")
    assert result.returncode == 1
    assert "Upgrade notif-router" in result.stderr


def test_a_bot_finds_the_post_that_was_saved_before_the_hang(service, mattermost):
    # As if the next try came after the 30 s for which Mattermost remembers a pending post.
    mattermost.pending_seconds = 0
    service.start(mattermost.as_bot)
    mattermost.fail_with("save-then-hang", times=1, only="pending_post_id")
    receipt = emit("llm_error")
    service.settle()
    assert len(mattermost.posts) == 1
    assert "found in the channel" in service.run("explain", receipt.id).stdout


@pytest.mark.parametrize("fault", ["hang-then-save", "hang-then-save-504"])
def test_a_bot_that_lost_its_lease_while_posting_removes_its_duplicate(service, mattermost, fault):
    mattermost.pending_seconds = 0
    (frozen,) = service.start(mattermost.as_bot).deliver
    mattermost.fail_with(fault, times=1, only="pending_post_id")
    emit("llm_error")
    wait_until(lambda: any(request.method == "POST" for request in mattermost.requests))
    frozen.send_signal(signal.SIGSTOP)
    service.spawn("worker", "deliver")
    (kept,) = mattermost.wait_for_posts(1, timeout=30)

    mattermost.released.set()
    mattermost.wait_for_posts(2)
    frozen.send_signal(signal.SIGCONT)
    wait_until(lambda: mattermost.posts == [kept])
