"""Producers send numbered events while things break. The verdict is their receipts against what Mattermost got."""

import contextlib
import json
import random
import re
import signal
import sys
import time
from collections import Counter

import redis
from rq import Worker

from notif_workers.runtime.redis_files import keep_synced
from tests.chaos import producer
from tests.support.waiting import wait_until

_PRODUCERS = 3
_REDIS = ("--maxmemory", "96mb")
_UNFOLDED = {"fold": False}
_UNLIMITED = {"max_posts_per_minute": None}
ROUTING = {
    "events": {"by_bot": {"channel": "ops", **_UNFOLDED}, "by_webhook": {"channel": "business", **_UNFOLDED}},
    # By webhook, only an incident that has escalated gets a closing post.
    "routes": [{"match": {"event": list(producer.FAULTS_BY_WEBHOOK)}, "channel": "perso", "escalate": {"after": 3}}],
    "channels": {
        "ops": _UNLIMITED,
        "business": {"webhook_url": "${BUSINESS_HOOK}", **_UNLIMITED},
        "perso": {"webhook_url": "${PERSO_HOOK}"},
    },
}
# These end without waiting out a lease, a deadline or a blocked channel.
QUICK_FAULTS = ("kill_route", "restart_redis", "fill_redis", "break_routing_file", "answer_429", "answer_500", "reset")
ALL_FAULTS = (
    *QUICK_FAULTS,
    *("kill_deliver", "freeze_route", "freeze_deliver", "stop_postgres", "answer_html", "hang", "hang_after_saving"),
)


class Faults:
    """Each method starts a fault, lets it last, and ends it."""

    def __init__(self, service, mattermost, postgres, chance):
        self._service, self._mattermost, self._postgres, self._chance = service, mattermost, postgres, chance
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
        self._service.start_redis(*_REDIS)

    def fill_redis(self):
        client, until = self._service.redis, time.monotonic() + 3
        # Again and again, since the router makes room.
        while time.monotonic() < until:
            with contextlib.suppress(redis.OutOfMemoryError):
                client.rpush("ballast", b"x" * 500_000)
            time.sleep(0.002)
        client.delete("ballast")

    def stop_postgres(self):
        self._postgres.crash()
        self._last()
        self._postgres.start()

    def break_routing_file(self):
        for language in ("en", "en-GB", "en"):
            good = self._service.status()["config"]["digest"]
            self._service.configure(json.dumps(ROUTING)[: self._chance.randrange(1, 60)])
            assert self._service.wait_for(lambda status: status["config"]["error"])["config"]["digest"] == good
            self._service.configure(ROUTING | {"language": language})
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


def run(service, mattermost, postgres, *, seed, events, seconds, faults):
    chance = random.Random(seed)
    # As if every second try came too late for Mattermost's own memory of pending posts.
    mattermost.pending_seconds = 0
    service.variables |= mattermost.as_bot | {"BUSINESS_HOOK": mattermost.add_hook("business", locked=True)}
    service.variables["PERSO_HOOK"] = mattermost.add_hook("perso", locked=True)
    service.variables["ROUTER_DATABASE_URL"] = postgres.url()
    service.configure(ROUTING)
    service.json("db", "init")
    service.start_redis(*_REDIS)
    keep_synced(service.folder)
    breaker = Faults(service, mattermost, postgres, chance)
    service.spawn("worker", "record")
    service.wait_for(lambda status: len(status["workers"]) == 5, 60)

    rate = str(max(1, events // _PRODUCERS // seconds))
    arguments = [(str(first), str(_PRODUCERS), str(events), rate) for first in range(_PRODUCERS)]
    producers = [service.launch(sys.executable, producer.__file__, *its) for its in arguments]
    recoveries = {}
    for name in chance.sample(faults, len(faults)):
        getattr(breaker, name)()
        recoveries[name] = _time_to_flow(service, mattermost, name)
    was_under_load = all(process.poll() is None for process in producers)
    statuses = [process.wait(600) for process in producers]
    assert statuses == [0] * _PRODUCERS, service.output[-2000:]
    return _verdict(service, mattermost, postgres, probes=2 * len(faults)) | {
        "slowest_recovery": max((round(seconds, 1), name) for name, seconds in recoveries.items()),
        "every_fault_met_the_load": was_under_load,
        "recoveries": {name: round(seconds) for name, seconds in recoveries.items()},
    }


def _time_to_flow(service, mattermost, name):
    """From a fault's end until a new event has reached both kinds of channel, behind all that was waiting."""
    start, seen = time.time(), len(mattermost.posts)
    service.python(f"emit('by_bot', 'after {name}'); emit('by_webhook', 'after {name}')")

    def arrivals():
        found = {
            post.channel: post.at
            for post in mattermost.posts[max(0, seen - 9) :]
            if post.title.endswith(f"after {name}")
        }
        return len(found) == 2 and found

    return max(wait_until(arrivals, 120, lambda: (name, service.status())).values()) - start


def _verdict(service, mattermost, postgres, *, probes):
    receipts = [
        line.split() for path in service.folder.glob("receipts-*.txt") for line in path.read_text().splitlines()
    ]
    numbers = [int(key) for what, key, status in receipts if what == "event" and status != "rejected"]
    calls = Counter(key for what, key, status in receipts if what == "call" and status != "rejected")
    folded = Counter(kind for kind in map(producer.kind_of, numbers) if kind in producer.FAULTS)

    def shown():
        """A bot edits the count into an incident's first post. A webhook gives it in the closing one."""
        by_bot = {post.title.split()[0]: post.count for post in mattermost.roots if post.channel == "system-errors"}
        closings = (
            re.match(r"Resolved \(×(\d+)\) — (\w+)", it.title) for it in mattermost.posts if it.channel == "perso"
        )
        return Counter(by_bot | {found[2]: int(found[1]) for found in closings if found})

    service.run("flush")
    service.settle(300)
    for incident in service.json("incidents"):
        if incident["channel"] == "perso":
            service.json("resolve", incident["id"])
    # The last edit comes up to 10 s after the last event.
    with contextlib.suppress(AssertionError):
        wait_until(lambda: shown() == folded and not service.status()["telemetry"]["waiting"], 30)
    posted = {
        channel: Counter(
            int(found[1])
            for post in mattermost.posts
            if post.channel == channel
            if (found := re.search(r"n=(\d+);", post.title or post.message))
        )
        for channel in ("ops", "business")
    }
    homes = {"by_bot": "ops", "by_webhook": "business"}
    missing = sum(number not in posted[home] for number in numbers if (home := homes.get(producer.kind_of(number))))
    # Every post, replies included, must name one of the producers' events.
    strays = sum(not re.search(r"n=\d+;|after \w+", post.title or post.message) for post in mattermost.posts)
    rows = Counter(call_id.hex for (call_id,) in postgres.query("SELECT call_id FROM telemetrie.appels_llm"))
    roots = Counter(post.title.split()[0] for post in mattermost.roots if post.channel == "system-errors")
    folded_by_webhook = Counter(post.title for post in mattermost.posts if post.channel == "perso")
    return {
        "sent": len(numbers),
        "spooled": sum(status == "spooled" for *_, status in receipts),
        "rejected": sum(status == "rejected" for *_, status in receipts),
        "lost": missing + (folded - shown()).total(),
        "counted_twice": (shown() - folded).total(),
        "duplicates_as_bot": _surplus(posted["ops"]) + _surplus(roots),
        "duplicates_by_webhook": _surplus(posted["business"]) + _surplus(folded_by_webhook),
        "events_not_from_producers": strays + abs(service.status()["accepted"] - len(numbers) - probes),
        "wrong_rows": (calls - rows).total() + (rows - calls).total(),
    }


def _surplus(counts):
    return counts.total() - len(counts)


def failures(verdict):
    """By webhook, a duplicate is allowed."""
    must_be_zero = ("rejected", "lost", "counted_twice", "duplicates_as_bot", "events_not_from_producers", "wrong_rows")
    return [name for name in must_be_zero if verdict[name]] + ["slowest_recovery"] * (
        verdict["slowest_recovery"][0] > 30
    )
