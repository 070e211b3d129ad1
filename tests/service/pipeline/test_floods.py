"""One source or channel that fills its share takes nothing from the others. `make bench` has the full sizes."""

import signal

import pytest

from notif_router import emit, emit_many, limits
from notif_router.producer.spool import Spool
from notif_router.store import keys
from notif_router.store.ingest.inlet import Inlet
from tests.support.waiting import wait_until

BY_THE_FILE = {"match": {"event": "payments_down"}, "severity": "critical", "channel": "ops"}


def large(number, **keywords):
    return ({"event": "bulk", "source": "flood", "message": f"{n} " + "word " * 1400} | keywords for n in range(number))


def titles(mattermost, channel="ops"):
    return [post.title for post in mattermost.posts if post.channel == channel]


def test_while_a_flood_fills_redis_criticals_and_other_sources_get_in(service):
    service.start_redis("--maxmemory", "32mb")
    assert emit_many(large(4000))[-1].status == "spooled"
    assert emit("x", severity="critical", source="flood").status == "queued"
    assert emit("x", source="crm").status == "queued"
    assert emit("x", source="flood").status == "spooled"
    assert "so producers that send much spool" in str(service.status()["problems"])


def test_history_gives_way_before_a_flood_that_is_being_routed_keeps_other_sources_out(service, mattermost):
    service.start_redis("--maxmemory", "64mb")
    while service.status()["redis"]["used_bytes"] < 34 * limits.MIB:
        service.redis.rpush("ballast", b"x" * 500_000)
    nowhere = {"ROUTER_REDIS_URL": f"unix://{service.folder}/none.sock"}
    service.python("from notif_router import emit_many; emit_many([{'event': 'bulk'}] * 100_000)", **nowhere)
    service.start(mattermost.as_webhook, {})
    answers = set()

    def has_routed_it_all():
        answers.add(emit("x", source="crm").status)
        return not Spool().files()

    wait_until(has_routed_it_all, 240)
    assert answers == {"queued"}
    assert any("Forgotten early" in note for note in service.status()["notes"])


def test_criticals_leave_a_spool_first_although_redis_is_too_full_for_the_rest(service, mattermost):
    service.start_redis("--maxmemory", "32mb")
    while service.status()["redis"]["used_bytes"] < 24 * limits.MIB:
        service.redis.rpush("ballast", b"x" * 500_000)
    nowhere = {"ROUTER_REDIS_URL": f"unix://{service.folder}/none.sock"}
    code = "[emit('bulk', 'x' * 5000) for _ in range(500)]; emit('payments_down'); emit('fire', severity='critical')"
    service.python(code, **nowhere)
    routes = [BY_THE_FILE, {"match": {"event": "fire"}, "channel": "ops"}]
    service.start(mattermost.as_webhook, {"defaults": {"fold": False}, "routes": routes})
    wait_until(lambda: len(titles(mattermost)) == 2)
    assert service.status()["spooled"] == 500

    service.redis.delete("ballast")
    status = service.wait_for(lambda status: not status["spooled"] and not status["backlog"])
    assert (status["accepted"], len(titles(mattermost))) == (502, 2)
    assert not any(line.get("torn_lines") for line in service.logged("spool_drained"))


def test_a_full_spool_still_takes_a_critical(service, monkeypatch):
    monkeypatch.setattr(limits, "SPOOL_BYTES", 20_000)
    assert emit_many(large(10))[-1].status == "rejected"
    assert emit("x", "word " * 1400, severity="critical").status == "spooled"
    service.start_redis()
    Spool().send_urgent(Inlet("events"))
    wait_until(lambda: service.redis.xlen(keys.URGENT))


def test_a_channel_that_is_far_behind_gets_its_events_shortened_and_redis_keeps_room(service, mattermost):
    service.start_redis("--maxmemory", "32mb")
    service.start(mattermost.as_webhook, {"defaults": {"fold": False}})
    emit_many(large(6000, error="trace " * 600))
    status = service.wait_for(lambda status: status["accepted"] == 6000 and not status["backlog"], 240)
    # A post in hand is counted twice.
    wait_until(lambda: service.status()["outbox"] + len(mattermost.posts) == 6000)
    assert status["dead"] == 0
    assert any("Posts shortened" in note for note in status["notes"])


@pytest.mark.parametrize("flood", [{}, {"severity": "critical"}])
def test_a_critical_by_the_file_or_by_escalation_is_taken_out_of_a_long_backlog(service, mattermost, flood):
    escalating = {"match": {"event": "crash"}, "channel": "ops", "escalate": {"after": 2}}
    service.start(mattermost.as_webhook, {"routes": [BY_THE_FILE, escalating]})
    service.route.send_signal(signal.SIGSTOP)
    emit_many({"event": "bulk", "source": "flood", "kind": number} | flood for number in range(30_000))
    emit_many({"event": name} for name in ("payments_down", "crash", "crash"))
    service.route.send_signal(signal.SIGCONT)
    wait_until(lambda: len(titles(mattermost)) == 3, 60)
    # Each is posted while events that came before it are still unread.
    assert service.status()["backlog"] > 0
    assert service.status()["accepted"] == 30_003


def test_a_hanging_channel_does_not_keep_a_critical_for_another_waiting(service, mattermost):
    service.start(mattermost.as_webhook, {"routes": [BY_THE_FILE]})
    mattermost.fail_with("hang", only="system-errors")
    emit("x")
    mattermost.wait_for_requests(1)
    emit("payments_down")
    mattermost.wait_for_posts(1)
    assert service.logged("delivery_failed") == []
