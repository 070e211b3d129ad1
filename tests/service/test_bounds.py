"""Caps, expiry and the order of sending. The code runs in this process, on a real Redis, with smaller limits."""

import time

import pytest

from notif_router import limits
from notif_router.delivery import retries
from notif_router.delivery.flush import Flush
from notif_router.incidents.turn import Turn, route
from notif_router.mattermost.senders import Senders
from notif_router.store import keys, scripts
from notif_router.store.outbox import Outbox
from notif_router.store.records import Records
from notif_router.store.turns import Turns
from tests.support.service import UNFOLDED
from tests.support.timeline import event, table


@pytest.fixture
def client(service):
    service.start_redis()
    scripts.script.cache_clear()
    yield service.redis
    scripts.script.cache_clear()


def commit(client, routing, *events):
    turns = Turns(client, "test")
    batch = turns.begin(1)
    turn = Turn(table(routing), {}, [], batch.now)
    for sent in events:
        turn.event(route(sent, table(routing)))
    turns.commit(batch, turn.finish(), {sent.id: sent.model_dump_json().encode() for sent in events})
    return turns


def flush(client, routing, variables):
    while Flush(Outbox.open(client, "system-errors"), table(routing), Senders(), variables, lambda: False).run():
        pass


def test_a_full_outbox_spills_to_the_dead_list_whose_overflow_is_counted_and_shown(service, client, monkeypatch):
    monkeypatch.setattr(limits, "OUTBOX_DELIVERIES", 3)
    monkeypatch.setattr(limits, "DEAD_DELIVERIES", 2)
    commit(client, UNFOLDED, *(event() for _ in range(7)))
    status = service.status()
    assert (status["accepted"], status["outbox"], status["dead"]) == (7, 3, 2)
    assert "Lost past the dead list's cap of 2: 2." in status["notes"]
    assert service.json("dead")[0]["reason"] == "its channel's outbox was full"


@pytest.mark.parametrize(("limit", "value", "kept"), [("HISTORY_EVENTS", 2, 2), ("HISTORY_SECONDS", -5, 0)])
def test_history_forgets_its_oldest_and_never_what_is_owed(client, monkeypatch, limit, value, kept):
    monkeypatch.setattr(limits, limit, value)
    events = [event() for _ in range(4)]
    for sent in events:
        commit(client, UNFOLDED, sent).forget_old()
    assert [sent for sent in events if Records(client).history(sent.id)] == events[4 - kept :]
    assert Records(client).totals().outbox == 4


def test_a_delivery_is_given_up_on_once_its_retries_have_run_out(client, mattermost, monkeypatch):
    monkeypatch.setattr(retries, "RETRY_SECONDS", 0)
    mattermost.fail_with(503)
    commit(client, UNFOLDED, event(), event())
    flush(client, UNFOLDED, mattermost.as_webhook)
    assert [entry.reason for entry in Records(client).dead()] == [
        "it failed for 24 h: the server failed (HTTP 503)"
    ] * 2


def test_critical_goes_first_then_incidents_and_unfolded_events_wait_their_turn(client, mattermost):
    routing = {
        "events": {"alone": {"fold": False}},
        "channels": {"system-errors": {"max_posts_per_minute": 2}},
    }
    sent = [event("alone", "a"), event("alone", "b"), event(message="c"), event(message="d", severity="critical")]
    commit(client, routing, *sent)
    flush(client, routing, mattermost.as_webhook)
    assert [post.title[-1] for post in mattermost.posts] == ["d", "c", "a"]
    (channel,) = Records(client).channels()
    assert channel.waiting == 1
    assert 50 < channel.due_at - time.time() <= 61


def test_critical_has_a_budget_of_its_own(client, mattermost):
    commit(client, {}, *(event(kind=number, severity="critical") for number in range(30)), event())
    flush(client, {}, mattermost.as_webhook)
    assert ["Critical" in post.attachment["footer"] for post in mattermost.posts] == [True] * 20 + [False]


def test_a_commit_without_the_lease_writes_nothing(client):
    frozen = Turns(client, "frozen")
    batch = frozen.begin(1)
    assert Turns(client, "standby").begin(1) is None
    client.hset(keys.ROUTE_LEASE, "until", 0)
    assert Turns(client, "standby").begin(1)
    turn = Turn(table(), {}, [], batch.now)
    turn.event(route(event(), table()))
    with pytest.raises(scripts.LeaseLostError):
        frozen.commit(batch, turn.finish(), {})
    assert client.keys() == [keys.ROUTE_LEASE.encode()]
