"""`make profile`: where the time of a storm and of separate posts goes. The worker runs here, under cProfile."""

import cProfile
import os
import pstats
import sys
from pathlib import Path

from benchmarks.peers import storm_events
from benchmarks.rig import EVENT, rig
from notif_router import emit_many
from notif_router.support.environment import Environment
from notif_workers.deliver import DeliverWorker
from notif_workers.route import RouteWorker
from notif_workers.runtime import logs
from tests.support.service import UNFOLDED

_SMALLEST_SHARE = 0.03


def _show(title, work):
    profile = cProfile.Profile()
    profile.runcall(work)
    stats = pstats.Stats(profile)
    print(f"\n{title}: share of the time, with what each function calls")
    for (file, _, name), (*_, seconds, _) in sorted(stats.stats.items(), key=lambda row: -row[1][3]):
        if seconds >= _SMALLEST_SHARE * stats.total_tt and "benchmarks" not in file:
            print(f"{seconds / stats.total_tt:5.0%}  {'/'.join(Path(file).parts[-2:])} {name}")


def storm():
    with rig() as (service, _):
        _show("emit_many, 20,000 events", lambda: emit_many(storm_events()))
        worker = RouteWorker(Environment())

        def route_all():
            while service.redis.xlen("notif:events"):
                worker.turn()

        _show("The route worker, on those events", route_all)


def separate_posts():
    with rig() as (service, mattermost):
        os.environ.update(mattermost.as_webhook)
        service.start({}, UNFOLDED, deliver=0)
        emit_many([EVENT] * 2000)
        service.wait_for(lambda status: status["outbox"] == 2000)
        worker = DeliverWorker(Environment())

        def post_all():
            while len(mattermost.posts) < 2000:
                worker.serve_channel("system-errors")

        _show("The deliver worker, 2,000 posts", post_all)


if __name__ == "__main__":
    logs.configure("profile")
    with open(os.devnull, "w") as sys.stderr:
        storm()
        # Last, since a process that has delivered can never emit again.
        separate_posts()
