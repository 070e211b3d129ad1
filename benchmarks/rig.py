"""A real service and the Mattermost double, as in the tests."""

import contextlib
import os
import statistics
import tempfile
import time

from notif_router import limits
from tests.support.mattermost import Mattermost
from tests.support.service import Service
from tests.support.syncing import keep_synced

EVENT = {
    "event": "llm_error",
    "message": "HTTP 503 from the provider",
    "source": "hermes-perso",
    "model": "deepseek-flash",
    "status": 503,
}


@contextlib.contextmanager
def rig():
    """Redis runs with the settings of the private one. The workers are left to the caller."""
    for name in [name for name in os.environ if name.startswith("ROUTER_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="nr-", dir="/tmp") as folder:
        service, mattermost = Service(folder), Mattermost()
        os.environ.update(service.variables)
        try:
            service.start_redis("--maxmemory", str(limits.PRIVATE_REDIS_BYTES))
            keep_synced(service.folder)
            service.redis.set("notif:format", limits.STORE_FORMAT)
            yield service, mattermost
        finally:
            service.close()
            mattermost.close()


def spread_over_channels(mattermost, count):
    """The channels' names, and a routing file that posts each event to the one in its field `to`."""
    channels = [f"team-{number}" for number in range(count)]
    mattermost.channels.update(channels)
    return channels, {
        "defaults": {"fold": False},
        "routes": [{"match": {"to": name}, "channel": name} for name in channels],
        "channels": {name: {"max_posts_per_minute": None} for name in channels},
    }


def medians(rounds, *actions):
    """Median seconds of each action. They take turns, so that a busy moment weighs on all alike."""
    times = [[] for _ in actions]
    for _ in range(rounds):
        for action, its in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            its.append(time.perf_counter() - start)
    return [statistics.median(its) for its in times]
