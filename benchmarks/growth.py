"""What ten times as much costs: the processor time of the workers and Redis, and their memory."""

import statistics

import psutil

from benchmarks.rig import EVENT, rig
from benchmarks.storms import word
from notif_router import emit_many
from tests.support.waiting import wait_until

_BASE = {"events": 20_000, "incidents": 1000, "routes": 20, "channels": 10}
_ROUNDS = 3


def _cost(events, incidents, routes, channels):
    """Seconds, the bytes that Redis gained, and the resident bytes of the largest worker."""
    names = [f"channel-{number}" for number in range(channels)]
    routing = {
        # No event matches these, so each is tried for every event.
        "routes": [{"match": {"source": f"other-{number}"}, "drop": True} for number in range(routes)],
        "events": {name: {"channel": name} for name in names},
        "channels": {name: {"max_posts_per_minute": None} for name in names},
    }
    with rig() as (service, mattermost):
        mattermost.channels.update(names)
        service.start(mattermost.as_webhook, routing)
        server, *workers = (psutil.Process(it.pid) for it in (service.server, service.route, *service.deliver))

        def seconds():
            return sum(sum(process.cpu_times()[:2]) for process in (server, *workers))

        start, size = seconds(), service.status()["redis"]["used_bytes"]
        emit_many(EVENT | {"event": names[n % channels], "message": word(n % incidents)} for n in range(events))
        # Not `status`, whose cost to Redis would be counted.
        mattermost.wait_for_posts(incidents, timeout=120)
        wait_until(lambda: not service.redis.xlen("notif:events"), 120)
        spent, largest = seconds() - start, max(worker.memory_info().rss for worker in workers)
        return spent, service.status()["redis"]["used_bytes"] - size, largest


def growth():
    sizes = [_BASE, *(_BASE | {name: 10 * number} for name, number in _BASE.items())]
    rounds = [[_cost(**size) for size in sizes] for _ in range(_ROUNDS)]
    base, *larger = ([*map(statistics.median, zip(*costs, strict=True))] for costs in zip(*rounds, strict=True))
    for (name, number), cost in zip(_BASE.items(), larger, strict=True):
        time, stored, resident = ratios = [large / small for large, small in zip(cost, base, strict=True)]
        result = f"{time:.1f}× the time, {stored:.1f}× Redis's memory, {resident:.1f}× the largest worker"
        yield f"From {number:,} to {10 * number:,} {name}", result, "10× at most", max(ratios) <= 10


ALL = (growth,)
