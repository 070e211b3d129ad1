"""What the campaign breaks."""

import contextlib
import json
import signal
import time
from typing import NamedTuple

import redis
from rq import Worker

from notif_router.store.health.disk import has_unsaved_data
from notif_workers.runtime.redis_files import mend_torn_ends
from tests.chaos.routing import redis_options
from tests.support.machine import ShiftedClock, SmallDisk, tear
from tests.support.waiting import wait_until

# These end without waiting out a lease, a deadline or a blocked channel, and need no special rights.
QUICK_FAULTS = ("kill_route", "restart_redis", "fill_redis", "break_routing_file", "answer_429", "answer_500", "reset")
ALL_FAULTS = (
    *QUICK_FAULTS,
    *("kill_deliver", "freeze_route", "freeze_deliver", "stop_postgres", "answer_html", "hang", "hang_after_saving"),
    *("fill_disk", "tear_file", "set_clock_back", "stop_mattermosts_database"),
)


class Machine(NamedTuple):
    disk: SmallDisk | None = None
    clock: ShiftedClock | None = None


class Faults:
    """Each method starts a fault, lets it last, and ends it."""

    def __init__(self, service, mattermost, postgres, chance, routing, machine):
        self._service, self._mattermost, self._postgres, self._chance = service, mattermost, postgres, chance
        self._routing, self._machine = routing, machine
        self._workers = {role: [service.spawn("worker", role) for _ in range(2)] for role in ("route", "deliver")}

    def _last(self):
        time.sleep(self._chance.uniform(1, 3))

    def _active_route(self):
        status = self._service.wait_for(
            lambda it: sum(w["role"] == "route" and w["active"] for w in it["workers"]) == 1
        )
        pids = [worker["pid"] for worker in status["workers"] if worker["active"]]
        return next((worker for worker in self._workers["route"] if worker.pid in pids), self._workers["route"][0])

    def _replace(self, role, *victims):
        self._service.kill(*victims)
        self._workers[role] = [
            self._service.spawn("worker", role) if it in victims else it for it in self._workers[role]
        ]

    def _in_the_middle_of_a_post(self):
        """A post is saved and its answer held back, so that the fault meets a worker at its worst moment."""
        self._mattermost.released.clear()
        fault = self._mattermost.fail_with(
            "save-then-hang", times=1, only=self._chance.choice(["pending_post_id", "/hooks/"])
        )
        wait_until(lambda: not fault.times)
        self._mattermost.recover()

    def kill_route(self):
        self._replace("route", self._active_route())

    def kill_deliver(self):
        self._in_the_middle_of_a_post()
        self._replace("deliver", *self._workers["deliver"])
        self._mattermost.released.set()

    def _freeze(self, worker, seconds):
        worker.send_signal(signal.SIGSTOP)
        self._mattermost.released.set()
        time.sleep(seconds)
        worker.send_signal(signal.SIGCONT)

    def freeze_route(self):
        self._freeze(self._active_route(), 7)

    def freeze_deliver(self):
        self._in_the_middle_of_a_post()
        # The worker that waits for that answer is the one that RQ has heard from least lately.
        time.sleep(1.5)
        busy = min(Worker.all(self._service.redis), key=lambda it: (not self._runs(it.pid), it.last_heartbeat))
        self._freeze(self._runs(busy.pid), 17)

    def _runs(self, pid):
        return next((worker for worker in self._workers["deliver"] if worker.pid == pid), None)

    def restart_redis(self):
        self._service.kill(self._service.server)
        self._last()
        self._service.start_redis(*redis_options(self._service))

    def fill_redis(self):
        client, until = self._service.redis, time.monotonic() + 3
        # Again and again, since the router makes room.
        while time.monotonic() < until:
            with contextlib.suppress(redis.OutOfMemoryError):
                client.rpush("ballast", b"x" * 500_000)
            time.sleep(0.002)
        client.delete("ballast")

    def fill_disk(self):
        """Redis is killed while it cannot write, so whatever it held only in memory is gone."""
        self._machine.disk.fill()
        wait_until(lambda: has_unsaved_data(self._service.redis))
        self._last()
        self._service.kill(self._service.server)
        self._machine.disk.free()
        self._service.start_redis(*redis_options(self._service))

    def tear_file(self):
        self._service.kill(self._service.server)
        tear(self._service.home / "redis")
        assert mend_torn_ends(self._service.home / "redis")
        self._service.start_redis(*redis_options(self._service))

    def set_clock_back(self):
        """While every channel is failing, and a killed worker holds the route lease."""
        self._mattermost.fail_with(503)
        self._last()
        victim = self._active_route()
        victim.send_signal(signal.SIGSTOP)
        self._machine.clock.set_back(3600)
        self._replace("route", victim)
        self._mattermost.recover()

    def stop_mattermosts_database(self):
        self._mattermost.database_is_down = True
        time.sleep(6)
        self._mattermost.database_is_down = False

    def stop_postgres(self):
        self._postgres.crash()
        self._last()
        self._postgres.start()

    def break_routing_file(self):
        for language in ("en", "en-GB", "en"):
            good = self._service.status()["config"]["digest"]
            self._service.configure(json.dumps(self._routing)[: self._chance.randrange(1, 60)])
            assert self._service.wait_for(lambda status: status["config"]["error"])["config"]["digest"] == good
            self._service.configure(self._routing | {"language": language})
            self._service.wait_for(lambda it, good=good: it["config"]["ok"] and it["config"]["digest"] != good)

    def _answer(self, how, seconds=None):
        self._mattermost.released.clear()
        self._mattermost.fail_with(how)
        time.sleep(seconds) if seconds else self._last()
        self._mattermost.recover()
        self._mattermost.released.set()

    def answer_429(self):
        self._answer(429)

    def answer_500(self):
        self._answer(500)

    def answer_html(self):
        self._answer("html")

    def reset(self):
        self._answer("reset")

    def hang(self):
        self._answer("hang", 11)

    def hang_after_saving(self):
        self._answer("save-then-hang", 11)
