"""Caps, expiry and the order of sending. The code runs in this process, on a real Redis, with smaller limits."""

import re
import time

import pytest

from notif_router import limits
from notif_router.delivery.channel import OpenChannel
from notif_router.delivery.serve import serve
from notif_router.model.incidents.command import Command
from notif_router.pipeline.route_batch import route_batch
from notif_router.store import keys, scripts
from notif_router.store.lookup.records import Records
from notif_router.store.outbox.channel import RedisOutbox
from notif_router.store.outbox.dead import DeadList
from notif_router.store.outbox.jobs import Wakes
from notif_router.store.routing.commands import send_command
from notif_router.store.routing.forgetting import forget_old
from notif_router.store.routing.reader import RedisReader
from notif_router.store.routing.turns import Turns
from notif_router.transports.choosing import Transports
from tests.support.service import UNFOLDED
from tests.support.timeline import event, table


@pytest.fixture
def client(service):
    service.start_redis()
    scripts.script.cache_clear()
    yield service.redis
    scripts.script.cache_clear()


def commit(client, routing, *events):
    for sent in events:
        client.xadd(keys.EVENTS, {"event": sent.model_dump_json()})
    route_batch(Turns(client, "test").begin(500), table(routing), client, Wakes(client))


def flush(client, routing, variables):
    transport = Transports().for_channel("system-errors", table(routing), variables)
    has_more = True
    while has_more:
        outbox = RedisOutbox.open(client, "system-errors")
        wait = serve(OpenChannel.of(outbox, transport, table(routing), variables))
        has_more = outbox.close(wait.until, is_failing=wait.is_failing)


def test_a_full_outbox_spills_to_the_dead_list_whose_overflow_is_counted_and_shown(service, client, monkeypatch):
    monkeypatch.setattr(limits, "OUTBOX_DELIVERIES", 3)
    monkeypatch.setattr(limits, "DEAD_DELIVERIES", 2)
    commit(client, UNFOLDED, *(event() for _ in range(7)))
    status = service.status()
    assert (status["accepted"], status["outbox"], status["dead"]) == (7, 3, 2)
    assert any(re.fullmatch(r"Lost past the dead list's cap of \d+: 2\.", note) for note in status["notes"])
    assert service.json("dead")[0]["reason"] == "its channel's outbox was full"


def test_a_full_outbox_takes_criticals_and_other_sources_and_is_a_problem(service, client, monkeypatch):
    monkeypatch.setattr(limits, "OUTBOX_DELIVERIES", 100)
    commit(client, UNFOLDED, *(event(source="flood") for _ in range(110)))
    commit(client, UNFOLDED, event(source="flood", severity="critical"), event(source="crm"))
    status = service.status()
    assert (status["outbox"], status["dead"]) == (102, 10)
    assert "the outbox of channel system-errors is full" in str(status["problems"])


def test_the_reserve_of_incidents_is_counted_across_turns_and_the_cap_is_a_problem(service, client, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_INCIDENTS", 100)
    commit(client, {}, *(event(source="flood", kind=number) for number in range(200)))
    for number in range(3):
        commit(client, {}, event(source="crm", kind=number))
    assert client.hgetall(keys.RESERVE) == {b"other flood": b"1", b"other crm": b"1"}
    assert "too many incidents are live" in str(service.status()["problems"])


@pytest.mark.parametrize(("limit", "value", "kept"), [("HISTORY_EVENTS", 2, 2), ("HISTORY_SECONDS", -5, 0)])
def test_history_forgets_its_oldest_and_never_what_is_owed(client, monkeypatch, limit, value, kept):
    monkeypatch.setattr(limits, limit, value)
    events = [event() for _ in range(4)]
    for sent in events:
        commit(client, UNFOLDED, sent)
        forget_old(client)
    assert [sent for sent in events if Records(client).history(sent.id)] == events[4 - kept :]
    assert Records(client).totals().outbox == 4


def test_the_latest_failures_of_runs_are_known_after_their_history_has_gone(client, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_EVENTS", 0)
    monkeypatch.setattr(limits, "FAILED_RUNS", 2)
    events = [event().model_copy(update={"fails_its_run": is_one}) for is_one in (True, True, True, False)]
    for sent in events:
        commit(client, {}, sent)
    forget_old(client)
    assert RedisReader(client).routed_before([it.id for it in events]) == [it.id for it in events[1:3]]


def test_a_redis_that_is_short_of_memory_keeps_the_reply_that_a_command_waits_for(client, monkeypatch):
    monkeypatch.setattr(limits, "SHED_WHEN_IDLE_AT", 0)
    client.config_set("maxmemory", "32mb")
    send_command(client, Command("its-id", "ack", "inc-none", "alice"))
    commit(client, {}, sent := event())
    forget_old(client)
    assert Records(client).history(sent.id) is None
    assert "inc-none" in Records(client).history("its-id").refusal


def test_a_delivery_is_given_up_on_once_its_retries_have_run_out(client, mattermost, monkeypatch):
    monkeypatch.setattr(limits, "RETRY_SECONDS", 0)
    mattermost.fail_with(503)
    commit(client, UNFOLDED, event(), event())
    flush(client, UNFOLDED, mattermost.as_webhook)
    assert [entry.reason for entry in DeadList(client).entries()] == [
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


def test_critical_has_a_rate_limit_of_its_own(client, mattermost):
    commit(client, {}, *(event(kind=number, severity="critical") for number in range(30)), event())
    flush(client, {}, mattermost.as_webhook)
    assert ["Critical" in post.attachment["footer"] for post in mattermost.posts] == [True] * 20 + [False]


def test_a_commit_without_the_lease_writes_nothing(client):
    client.xadd(keys.EVENTS, {"event": event().model_dump_json()})
    frozen = Turns(client, "frozen").begin(1)
    assert Turns(client, "standby").begin(1) is None
    client.hset(keys.ROUTE_LEASE, "until", 0)
    assert Turns(client, "standby").begin(1)
    with pytest.raises(scripts.LeaseLostError):
        route_batch(frozen, table(), client, Wakes(client))
    assert set(client.keys()) == {keys.ROUTE_LEASE.encode(), keys.EVENTS.encode()}
    assert client.xlen(keys.EVENTS) == 1
