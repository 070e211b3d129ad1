import itertools
import signal
import time
import uuid

import psutil

from benchmarks.rig import EVENT, rig
from notif_router import emit, emit_many
from tests.support.waiting import wait_until


def word(number):
    return "".join("ghklmnprst"[int(digit)] for digit in str(number))


def ten_faults(count):
    """The messages differ by their numbers, so the fingerprint reads each shape once."""
    return (EVENT | {"message": f"{word(n % 10)} failed for job {n} after {n % 900} ms"} for n in range(count))


def ten_faults_with_ids(count):
    """No two messages have the same shape, so each is read in full."""
    return (EVENT | {"message": f"{word(n % 10)} failed for request {uuid.uuid4()}"} for n in range(count))


def folding():
    yield from _folding("numbers", ten_faults)
    yield from _folding("UUIDs", ten_faults_with_ids)


def _folding(differing, events):
    with rig() as (service, mattermost):
        service.start(mattermost.as_bot, deliver=2)
        service.route.send_signal(signal.SIGSTOP)
        emit_many(events(100_000))
        start = time.time()
        service.route.send_signal(signal.SIGCONT)
        emit("llm_error", "on fire", severity="critical")
        post = wait_until(lambda: next((post for post in mattermost.posts if "on fire" in post.title), None))
        behind = service.status()["backlog"]
        wait_until(lambda: not service.redis.xlen("notif:events"), 120)
        rate = 100_000 / (time.time() - start)
    yield (
        f"Folding 100,000 events of 10 faults, with {differing}",
        f"{rate:,.0f} events/s",
        "8,000 at least",
        rate >= 8000,
    )
    result = f"posted in {post.at - start:.2f} s, with {behind:,} still unread"
    yield "A critical event behind them", result, "within 2 s", post.at - start < 2


def endless_storm():
    for name, message in (("one fingerprint", lambda n: f"job {n} failed"), ("all different", word)):
        with rig() as (service, mattermost):
            service.start(mattermost.as_webhook, deliver=2)
            numbers, sizes = itertools.count(), []
            for _ in range(5):
                for _ in range(10):
                    emit_many(EVENT | {"message": message(next(numbers))} for _ in range(10_000))
                    service.wait_for(lambda status: status["backlog"] <= 10_000, 120)
                sizes.append(service.wait_for(lambda status: not status["backlog"], 120)["redis"]["used_bytes"] / 1e6)
            largest = max(psutil.Process(it.pid).memory_info().rss for it in (service.route, *service.deliver)) / 1e6
            result = " → ".join(f"{size:.0f}" for size in sizes)
            result += f" MB; {len(mattermost.posts)} posts; largest worker {largest:.0f} MB"
        yield f"Redis after each 100,000 events, {name}", result, "levels off", sizes[-1] < 1.05 * sizes[2]


ALL = (folding, endless_storm)
