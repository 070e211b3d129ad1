"""Workers come and go, and Sentinel replaces the primary, while events flow."""

import contextlib
import itertools
import threading

import pytest

from notif_router import emit
from notif_router.store import connection
from tests.service.delivery.test_delivery import numbers
from tests.support.sentinel import Sentinels
from tests.support.service import UNFOLDED
from tests.support.waiting import wait_until

ROUTING = UNFOLDED | {"events": {"repeat": {"channel": "ops", "fold": True}}}
REPEATS = 4


@contextlib.contextmanager
def load():
    """Gives the receipts so far, a round each: one numbered event, and some that fold. At most 50 rounds a second."""
    receipts, done = [], threading.Event()

    def produce():
        while not done.wait(0.02) and len(receipts) < 6000:
            receipt = emit("x", f"n={len(receipts)};")
            for _ in range(REPEATS):
                emit("repeat", "again")
            receipts.append(receipt)

    thread = threading.Thread(target=produce)
    thread.start()
    try:
        yield receipts
    finally:
        done.set()
        thread.join()


def flows_on(mattermost):
    mattermost.wait_for_posts(len(mattermost.posts) + 20, timeout=60)


def posted(mattermost):
    return numbers([post for post in mattermost.posts if post.channel == "system-errors"])


def folded(service):
    (incident,) = service.json("incidents")
    return incident["count"]


@pytest.fixture
def sentinels(service, mattermost, monkeypatch):
    sentinels = Sentinels(service)
    monkeypatch.setenv("ROUTER_REDIS_URL", sentinels.url)
    service.redis, service.server = connection.connect(), sentinels.primary_process
    service.start(mattermost.as_bot | {"ROUTER_REDIS_URL": sentinels.url}, ROUTING, deliver=2)
    return sentinels


def test_workers_are_added_and_removed_under_load(service, mattermost):
    first = [service.start(mattermost.as_webhook, ROUTING).route, *service.deliver]
    with load() as receipts:
        service.start({}, deliver=2)
        for worker in (*first, service.deliver[0]):
            flows_on(mattermost)
            worker.terminate()
            assert worker.wait(10) == 0
        flows_on(mattermost)
    service.settle()
    assert sorted(posted(mattermost)) == list(range(len(receipts)))
    assert folded(service) == REPEATS * len(receipts)


def test_a_failover_under_load_loses_only_what_the_replica_had_not_got(service, mattermost, sentinels):
    with load() as receipts:
        flows_on(mattermost)
        recorded, replicated = len(posted(mattermost)) - 1, len(receipts)
        sentinels.wait_for_replica()
        service.kill(sentinels.primary_process)
        in_doubt, posts_in_doubt = range(replicated, len(receipts) + 1), len(posted(mattermost)) + 1 - recorded
        sentinels.wait_for_failover()
        flows_on(mattermost)
    service.settle(60)
    assert set(range(len(receipts))) - set(posted(mattermost)) <= set(in_doubt)
    assert 0 <= REPEATS * len(receipts) - folded(service) <= REPEATS * len(in_doubt)
    # Only a post whose record the replica had not got may be made twice.
    assert len(posted(mattermost)) - len(set(posted(mattermost))) <= posts_in_doubt
    assert [status for status, _ in itertools.groupby(it.status for it in receipts)][:2] == ["queued", "spooled"]


def test_a_primary_that_is_shut_down_hands_over_every_event(service, mattermost, sentinels):
    with load() as receipts:
        flows_on(mattermost)
        sentinels.primary_process.terminate()
        sentinels.wait_for_failover()
        flows_on(mattermost)
    service.settle(60)
    assert (sorted(posted(mattermost)), folded(service)) == (list(range(len(receipts))), REPEATS * len(receipts))


def test_a_replica_that_lags_forgets_exactly_the_writes_since_it_fell_behind(service, mattermost, sentinels):
    def send(number):
        assert [emit("x", f"n={number};").status, emit("repeat", "again").status] == ["queued", "queued"]

    send(0)
    service.settle()
    mattermost.fail_with(503)
    send(1)
    service.wait_for(lambda status: not status["backlog"])
    sentinels.wait_for_replica()
    sentinels.cut_replica_off()
    send(2)
    service.kill(sentinels.primary_process)
    assert emit("x", "n=3;").status == "spooled"
    mattermost.recover()
    sentinels.wait_for_failover()
    service.settle(60)
    assert (posted(mattermost), folded(service)) == ([0, 1, 3], 2)


def test_a_primary_that_is_cut_off_and_refuses_writes_is_left_for_the_new_one(service, mattermost, sentinels):
    # Only here: it spares the new primary a replica of its own.
    sentinels.primary.config_set("min-replicas-to-write", 1)
    with load() as receipts:
        flows_on(mattermost)
        replicated = len(receipts)
        sentinels.wait_for_replica()
        sentinels.cut_replica_off()
        in_doubt = range(replicated, len(receipts) + 1)
        sentinels.cut_sentinels_off()
        sentinels.wait_for_failover()
        flows_on(mattermost)
    # This test's own client is still connected to the old primary.
    service.redis = sentinels.replica
    service.settle(60)
    assert sentinels.primary.info()["role"] == "master"
    assert set(range(len(receipts))) - set(posted(mattermost)) <= set(in_doubt)
    assert 0 <= REPEATS * len(receipts) - folded(service) <= REPEATS * len(in_doubt)
    wait_until(lambda: len(service.status()["workers"]) == 3)
