import os
import time

import psutil

from benchmarks.rig import EVENT, rig
from notif_router import emit_many
from notif_router.store import connection
from tests.support.service import UNFOLDED


def footprint():
    with rig() as (service, mattermost):
        # With its own private Redis.
        del service.variables["ROUTER_REDIS_URL"], os.environ["ROUTER_REDIS_URL"]
        service.redis = connection.connect()
        service.configure(UNFOLDED)
        up = psutil.Process(service.spawn("up", **mattermost.as_webhook).pid)
        service.wait_for(lambda status: len(status["workers"]) == 5)
        emit_many([EVENT] * 2000)
        mattermost.wait_for_posts(2000, timeout=120)

        processes = {"up": up}
        processes |= {
            f"{child.cmdline()[-1] if '-m' in child.cmdline() else 'redis'} {index}": child
            for index, child in enumerate(up.children())
        }
        sizes = {name: process.memory_info().rss / 1e6 for name, process in processes.items()}
        result = ", ".join(f"{name.split()[0]} {size:.0f} MB" for name, size in sizes.items())
        yield "Resident memory after 2,000 posts", result, "each under 100 MB", max(sizes.values()) < 100

        for process in processes.values():
            process.cpu_percent()
        time.sleep(20)
        share = sum(process.cpu_percent() for process in processes.values())
        yield "Idle service, all processes", f"{share:.1f} % of a core", "under 2 %", share < 2


ALL = (footprint,)
