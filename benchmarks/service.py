import contextlib
import os
import statistics
import time

import psutil
import redis
import requests

from benchmarks.rig import EVENT, rig, spread_over_channels
from notif_router import emit_many
from notif_router.store import connection, keys
from tests.support.provider import Provider
from tests.support.service import UNFOLDED
from tests.support.waiting import wait_until

_ROUNDS = 5
_RECEIVER_SECONDS = 0.05


def _use_the_private_redis(service):
    del service.variables["ROUTER_REDIS_URL"], os.environ["ROUTER_REDIS_URL"]
    service.redis = connection.connect()


def _answer_slowly(mattermost):
    answer = mattermost.answer

    def slowly(request):
        time.sleep(_RECEIVER_SECONDS)
        return answer(request)

    mattermost.answer = slowly


def _processes_announced(service):
    """The supervisor is one."""
    with contextlib.suppress(redis.ConnectionError):
        return service.redis.hlen(keys.WORKERS)


def _seconds_until_ready():
    with rig() as (service, mattermost):
        _use_the_private_redis(service)
        start = time.time()
        service.spawn("up", **mattermost.as_webhook)
        # Asking for the whole status again and again would take a core from what is measured.
        wait_until(lambda: (_processes_announced(service) or 0) >= 5, 30)
        service.wait_for(lambda status: status["healthy"] and len(status["workers"]) == 4)
        return time.time() - start


def start_up():
    seconds = statistics.median(_seconds_until_ready() for _ in range(_ROUNDS))
    yield "`up`, until it is healthy and all its workers run, median", f"{seconds:.2f} s", "2 s", seconds <= 2


def after_a_kill():
    """Every worker of a role is killed while a channel is being served, so none can stand in for another."""
    for role in ("route", "deliver"):
        seconds = max(_seconds_until_flowing(role) for _ in range(3))
        yield f"Under `up`, from killing {role} to a new event's post, slowest", f"{seconds:.1f} s", "5 s", seconds <= 5


def _seconds_until_flowing(role):
    with rig() as (service, mattermost):
        _use_the_private_redis(service)
        _answer_slowly(mattermost)
        service.configure(UNFOLDED)
        service.spawn("up", **mattermost.as_webhook)
        service.wait_for(lambda status: len(status["workers"]) == 4)
        victims = [psutil.Process(it["pid"]) for it in service.status()["workers"] if it["role"] == role]
        emit_many([EVENT] * 6)
        mattermost.wait_for_posts(2)
        for victim in victims:
            victim.kill()
        start = time.time()
        emit_many([EVENT | {"message": "after the kill"}])
        return (
            wait_until(lambda: [post for post in mattermost.posts if "after the kill" in post.title], 60)[0].at - start
        )


def deliver_workers():
    rate = statistics.median(_posts_per_second() for _ in range(3))
    yield "One deliver worker, 32 channels, a receiver that takes 50 ms", f"{rate:.0f} posts/s", "200", rate >= 200


def _posts_per_second():
    with rig() as (service, mattermost):
        _answer_slowly(mattermost)
        channels, routing = spread_over_channels(mattermost, 32)
        service.start(mattermost.as_webhook, routing)
        count, start = 1600, time.time()
        emit_many(EVENT | {"to": channels[number % 32]} for number in range(count))
        return count / (mattermost.wait_for_posts(count, timeout=120)[-1].at - start)


def footprint():
    with rig() as (service, mattermost), contextlib.closing(Provider()) as provider:
        _use_the_private_redis(service)
        service.configure({"gateway": {"upstreams": {"main": provider.url}}})
        up = psutil.Process(service.spawn("up", **mattermost.as_webhook).pid)
        service.wait_for(lambda status: len(status["workers"]) == 5)
        emit_many([EVENT])
        url = service.json("connect", "llm", "--source", "agent", "--upstream", "main")["url"]
        requests.post(url + "/chat/completions", json={"model": "gpt-4o", "messages": []}, timeout=30)
        mattermost.wait_for_posts(1)
        wait_until(lambda: service.json("report")["groups"])
        time.sleep(5)

        processes = {process.name(): process for process in (up, *up.children())}
        sizes = {name: process.memory_full_info().pss / 1e6 for name, process in processes.items()}
        result = f"{sum(sizes.values()):.0f} MB: " + ", ".join(f"{name} {size:.0f}" for name, size in sizes.items())
        yield "`up` with a gateway, idle, the sum of PSS", result, "220 MB", sum(sizes.values()) <= 220

        for process in processes.values():
            process.cpu_percent()
        time.sleep(20)
        share = sum(process.cpu_percent() for process in processes.values())
        yield "Idle service, all processes", f"{share:.1f} % of a core", "under 2 %", share < 2


ALL = (start_up, after_a_kill, deliver_workers, footprint)
