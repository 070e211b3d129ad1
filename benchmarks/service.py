import statistics
import time

import psutil

from benchmarks.rig import EVENT, rig
from notif_router import emit, emit_many
from tests.support.service import UNFOLDED


def latency():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook, {"channels": UNFOLDED["channels"]}, deliver=2)
        delays = []
        for number in range(60):
            time.sleep(0.1)
            start = time.time()
            emit(**EVENT, fingerprint=number)
            time.sleep(0.05)
            delays.append(mattermost.wait_for_posts(number + 1)[-1].at - start)
    seconds = statistics.median(delays)
    yield "emit() to post when idle, median", f"{seconds * 1e3:.1f} ms", "under 30 ms", seconds < 0.030


def footprint():
    with rig() as (service, mattermost):
        service.configure(UNFOLDED)
        up = psutil.Process(service.spawn("up", **mattermost.as_webhook).pid)
        service.wait_for(lambda status: len(status["workers"]) == 5)
        start = time.time()
        emit_many([EVENT] * 2000)
        seconds = mattermost.wait_for_posts(2000, timeout=120)[-1].at - start
        yield "2,000 separate posts, no budget", f"{2000 / seconds:.0f} posts/s", None, True

        processes = {"up": up, "redis": psutil.Process(service.server.pid)}
        processes |= {f"{child.cmdline()[-1]} {index}": child for index, child in enumerate(up.children())}
        sizes = {name: process.memory_info().rss / 1e6 for name, process in processes.items()}
        result = ", ".join(f"{name.split()[0]} {size:.0f} MB" for name, size in sizes.items())
        yield "Resident memory after that", result, "each under 100 MB", max(sizes.values()) < 100

        for process in processes.values():
            process.cpu_percent()
        time.sleep(20)
        share = sum(process.cpu_percent() for process in processes.values())
        yield "Idle service, all processes", f"{share:.1f} % of a core", "under 2 %", share < 2


ALL = (latency, footprint)
