"""Producers send numbered events while things break."""

import contextlib
import random
import sys
import time

from tests.chaos import producer
from tests.chaos.criticals import EVENTS_EACH_TIME, Criticals
from tests.chaos.faults import Faults, Machine
from tests.chaos.routing import FIRST_ROUTING, redis_options, routing_with
from tests.chaos.traced import Traced
from tests.chaos.verdict import verdict_of
from tests.support.provider import Provider
from tests.support.receivers import JsonReceiver
from tests.support.release import spawn_worker_of
from tests.support.syncing import keep_synced
from tests.support.waiting import wait_until

_PRODUCERS = 3
# At each fault: two failed runs, the recovery of one, and a failed trace.
_EVENTS_OF_RUNS = 4
# Whatever the size of the storm, so many of its events are posts of their own.
_UNFOLDED_EVENTS = 5000


def run(service, mattermost, postgres, *, seed, events, seconds, faults, machine=Machine(), release=None):  # noqa: B008
    """With `release`, it is the whole campaign: the storm begins under that release, and criticals are timed."""
    with contextlib.closing(Provider()) as provider, contextlib.closing(JsonReceiver()) as phone:
        chance, routing = random.Random(seed), routing_with(provider.url)
        _set_up(service, mattermost, postgres, phone)
        producers = _start_producers(service, events, seconds)
        if release:
            _run_under(release, service)
        service.configure(routing)
        breaker = Faults(service, mattermost, postgres, chance, routing, machine)
        service.spawn("worker", "record")
        criticals = Criticals(service, mattermost, service.start_gateway()[1], is_timed=release is not None)
        traced = Traced(service, mattermost)
        service.wait_for(lambda status: len(status["workers"]) == 7, 60)

        recoveries = {}
        for name in chance.sample(faults, len(faults)):
            criticals.as_it_begins(name)
            traced.as_it_begins(name)
            getattr(breaker, name)()
            recoveries[name] = _time_to_flow(service, mattermost, name)
            criticals.after_it(name)
        was_under_load = all(process.poll() is None for process in producers)
        assert [process.wait(3 * seconds) for process in producers] == [0] * _PRODUCERS, service.output[-2000:]

        traced.wait_until_told()
        other_events = (2 + EVENTS_EACH_TIME + _EVENTS_OF_RUNS) * len(faults)
        verdict = verdict_of(service, mattermost, postgres, other_events=other_events, gateway_calls=criticals.times)
        return (
            verdict
            | criticals.verdict(phone)
            | traced.verdict()
            | {
                "slowest_recovery": max((round(seconds, 1), name) for name, seconds in recoveries.items()),
                "every_fault_met_the_load": was_under_load,
                "recoveries": {name: round(seconds) for name, seconds in recoveries.items()},
            }
        )


def _set_up(service, mattermost, postgres, phone):
    # As if every second try came too late for Mattermost's own memory of pending posts.
    mattermost.pending_seconds = 0
    service.variables |= mattermost.as_bot | {"BUSINESS_HOOK": mattermost.add_hook("business", locked=True)}
    service.variables |= {"PERSO_HOOK": mattermost.add_hook("perso", locked=True), "PHONE_URL": phone.url}
    service.variables["ROUTER_DATABASE_URL"] = postgres.url()
    service.configure(FIRST_ROUTING)
    service.json("db", "init")
    (service.home / "redis").mkdir(parents=True, exist_ok=True)
    service.start_redis(*redis_options(service))
    keep_synced(service.home)


def _start_producers(service, events, seconds):
    rate, unfolded_every = max(1, events // _PRODUCERS // seconds), max(40, 2 * events // _UNFOLDED_EVENTS)
    arguments = [map(str, (first, _PRODUCERS, events, rate, unfolded_every)) for first in range(_PRODUCERS)]
    return [service.launch(sys.executable, producer.__file__, *its) for its in arguments]


def _run_under(release, service):
    """Its workers are stopped as an operator would stop them, while the storm goes on."""
    workers = [spawn_worker_of(release, service, role) for role in ("route", "deliver", "deliver", "record")]
    service.wait_for(lambda status: status["outcomes"].get("counted", 0) > 5000, 120)
    for worker in workers:
        worker.terminate()
    assert [worker.wait(60) for worker in workers] == [0] * len(workers)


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
