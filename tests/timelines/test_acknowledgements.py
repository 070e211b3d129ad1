"""An acknowledgement covers the cases that had been named, and no others. So does the silence of an incident."""

import itertools

import pytest

from notif_router.model.incidents.command import Command
from tests.support.timeline import DAY, HOUR, MINUTE, Timeline, event

BOTH_WAYS = pytest.mark.parametrize("bot", [False, True])
REFUSED = "connect ECONNREFUSED 10.0.0.5:5432"
_starts = itertools.count(1)


def missed_heartbeat(timeline, name):
    fields = {"workflow": name, "kind": "missed_heartbeat"}
    timeline.emit("workflow_error", "No heartbeat for 1 h", source="cron", fingerprint=name, ongoing=True, **fields)


def frozen_agent(timeline, name):
    fields = {"workflow": name, "kind": "stalled"}
    timeline.emit("workflow_error", "No sign of life for 10 min", source=name, fingerprint=name, ongoing=True, **fields)


def instance_down(timeline, name):
    alert = {"severity": "critical", "fingerprint": name, "ongoing": True, "firing_since": next(_starts)}
    timeline.emit(
        "monitoring_alert", f"{name} is down", source="prom", alertname="InstanceDown", instance=name, **alert
    )


def loop(timeline, name):
    timeline.emit("llm_error", "The answer was cut 4 times in a row", source=name, kind="truncated", times_cut=4)


def export_by_field(timeline, name):
    for _ in range(3):
        timeline.emit("workflow_error", "The export was rejected", source="etl", table=name)


def export_by_words(timeline, name):
    for _ in range(3):
        timeline.emit("workflow_error", f"The export of table '{name}' was rejected by the warehouse", source="etl")


def refused_at(timeline, address):
    for _ in range(3):
        timeline.emit("workflow_error", f"connect ECONNREFUSED {address}:5432", source="etl")


def answer(timeline, how):
    """From the latest post."""
    target = timeline.sent[-1].notice.ids[-1]
    if how == "silence":
        timeline.silence(20 * DAY, target)
    else:
        assert timeline.command(how, target) is None


def new_posts(timeline, since):
    return [sent for sent in timeline.sent if sent.key and sent.at >= since]


def waiting(timeline):
    return [case for it in timeline.incidents.values() for case in it.cases if case.is_calling]


@BOTH_WAYS
@pytest.mark.parametrize("how", ["ack", "silence"])
@pytest.mark.parametrize(
    ("fail", "names"),
    [
        (missed_heartbeat, ["backup", "invoices", "payroll"]),
        (frozen_agent, ["scout", "writer", "judge"]),
        (instance_down, ["test-1", "prod-1", "prod-2"]),
        (loop, ["scout", "writer", "judge"]),
        (export_by_field, ["orders", "payments", "refunds"]),
        (export_by_words, ["orders", "payments", "refunds"]),
        (refused_at, ["10.0.0.5", "10.0.0.6", "10.0.0.7"]),
    ],
    ids=lambda it: getattr(it, "__name__", ""),
)
def test_the_next_place_to_fail_is_heard_as_if_it_were_alone(fail, names, how, bot):
    alone = Timeline(bot=bot)
    fail(alone, names[0])
    pings_alone = alone.at(20 * MINUTE).pings
    assert pings_alone

    timeline = Timeline(bot=bot)
    for name, start in zip(names, (0, 25 * MINUTE, 6 * DAY), strict=True):
        fail(timeline.at(start), name)
        first, *_ = new_posts(timeline.wait(5), start)
        assert name in first.everything
        assert first.notice.state == "open"
        pings = [(at - start, *who) for at, *who in timeline.at(start + 20 * MINUTE).pings if at >= start]
        assert [(pytest.approx(at, abs=5), *who) for at, *who in pings_alone] == pings
        assert len(waiting(timeline)) == 1
        answer(timeline, how)


@BOTH_WAYS
def test_an_acknowledged_timeout_that_recurs_does_not_swallow_an_outage_days_later(bot):
    def time_out(source):
        timeline.emit("llm_error", "Request timed out", source=source, kind="timeout", model="gpt-4o")

    timeline = Timeline(bot=bot)
    time_out("nightly")
    answer(timeline.at(MINUTE), "ack")
    for at in range(40 * MINUTE, 4 * DAY, 40 * MINUTE):
        timeline.at(at)
        time_out("nightly")
    assert new_posts(timeline, 2 * MINUTE) == []

    timeline.at(4 * DAY)
    for source in ("support", "sales", "billing"):
        time_out(source)
    said = " ".join(sent.everything for sent in new_posts(timeline.wait(30), 4 * DAY))
    assert all(source in said for source in ("support", "sales", "billing"))
    assert timeline.pings == [(4 * DAY, "@channel")]


@BOTH_WAYS
def test_a_critical_that_joins_twelve_minutes_after_the_groups_ping_pings(bot):
    timeline = Timeline({"defaults": {"severity": "critical", "mention": "@alice"}}, bot=bot)
    timeline.emit("workflow_error", REFUSED, source="orders")
    timeline.at(12 * MINUTE).emit("workflow_error", REFUSED, source="payments")
    assert timeline.wait(30).pings == [(0, "@alice"), (12 * MINUTE, "@alice")]
    assert "payments" in new_posts(timeline, 12 * MINUTE)[0].everything


@BOTH_WAYS
@pytest.mark.parametrize(
    "repeat",
    [
        lambda number: {"message": f"Order {4000 + number} failed: request req_8fA3kQ{number}zX was declined"},
        lambda number: {"message": "The card was declined", "customer": f"customer-{number}", "attempt": number},
        lambda number: {"message": f"The card of customer {['Acme', 'Globex', 'Initech'][number % 3]} was declined"},
    ],
    ids=["ids", "fields", "names"],
)
def test_an_acknowledged_fault_says_nothing_for_a_fortnight_of_other_ids_and_customers(repeat, bot):
    timeline = Timeline(bot=bot)
    timeline.emit("workflow_error", **repeat(0))
    answer(timeline.at(MINUTE), "ack")
    for number, at in enumerate(range(50 * MINUTE, 14 * DAY, 50 * MINUTE), 1):
        timeline.at(at).emit("workflow_error", **repeat(number))
    assert new_posts(timeline, 2 * MINUTE) == []
    assert sum(incident.count for incident in timeline.incidents.values()) == number + 1


def test_an_acknowledgement_does_not_reach_a_case_whose_post_is_still_owed():
    timeline = Timeline()
    timeline.emit("disk_full", "No space left", host="db1", severity="critical")
    timeline.at(MINUTE).down.add("system-errors")
    timeline.emit("disk_full", "No space left", host="db2", severity="critical")
    answer(timeline.wait(10), "ack")
    timeline.down.clear()
    assert [case.name for case in waiting(timeline.at(20 * MINUTE))] == ["db2 (app)"]
    assert [at // MINUTE for at, _ in timeline.pings] == [0, 1, 16]


@BOTH_WAYS
def test_a_silence_by_matcher_holds_the_cases_that_match_and_no_others(bot):
    timeline = Timeline(bot=bot)
    for host in ("db1", "db2"):
        timeline.emit("disk_full", "No space left", host=host, severity="critical")
    timeline.at(MINUTE).silence(DAY, host="db1")
    at_first = len(timeline.pings)
    assert timeline.at(20 * MINUTE).pings[at_first:] == [(15 * MINUTE, "@channel")]

    timeline.recover("disk_full", host="db2")
    assert timeline.at(DAY).pings[at_first:] == [(15 * MINUTE, "@channel")]
    assert timeline.wait(2 * MINUTE).pings[at_first + 1 :] == [(DAY + MINUTE, "@channel")]


@pytest.mark.parametrize("how", ["ack", "resolve"])
def test_a_click_on_the_post_of_what_has_ended_does_not_reach_a_case_that_a_hold_keeps(how):
    timeline = Timeline()
    timeline.emit("disk_full", "No space left", host="db1", severity="critical")
    timeline.silence(HOUR, host="db2")
    timeline.emit("disk_full", "No space left", host="db2", severity="critical")
    timeline.wait(MINUTE).recover("disk_full", host="db1")
    assert "no post has named yet" in timeline.command(how, timeline.incident.id)
    assert [case.name for case in waiting(timeline.at(HOUR))] == ["db2 (app)"]


def test_an_acknowledgement_does_not_reach_a_case_whose_summary_is_still_owed():
    timeline = Timeline({"defaults": {"severity": "critical"}})
    timeline.emit("disk_full", "No space left", host="db1")
    first = timeline.incident.id
    for number in range(19):
        timeline.emit(f"other{number}", "It broke")
    timeline.wait(3).down.add("system-errors")
    timeline.emit_in_one_turn([event("disk_full", "No space left", host="db2"), event("last", "It broke")])
    timeline.wait(5).command("ack", first)
    assert [case.is_waiting for case in timeline.incidents[first].cases] == [False, True]


def test_the_silence_of_an_incident_ends_when_it_turns_critical_even_under_another_silence():
    timeline = Timeline({"routes": [{"match": {"severity": "critical"}, "mention": "@alice"}]})
    timeline.emit(host="db1")
    answer(timeline, "silence")
    timeline.silence(HOUR, host="db1")
    timeline.at(MINUTE).emit(host="db1", severity="critical")
    assert timeline.at(DAY).pings == [(HOUR, "@alice")]


@pytest.mark.parametrize(
    ("first", "second", "is_covered"),
    [
        ("La commande pg_dump a échoué", "La commande rsync a échoué", False),
        ("The user service is unavailable", "The user database is unavailable", False),
        ("Sync failed: client timeout", "Sync failed: client unauthorized", False),
        ("Payment failed: account locked", "Payment failed: account deleted", False),
        ("Export of the order table failed", "Export of the order archive failed", False),
        ("The nightly job cannot sync tenant acme", "The nightly job cannot sync tenant globex", True),
        ("The card was declined for user alice", "The card was declined for user bob", True),
    ],
)
def test_only_a_customers_name_may_differ_in_what_is_covered(first, second, is_covered):
    timeline = Timeline()
    timeline.emit("workflow_error", first)
    answer(timeline, "ack")
    timeline.at(30 * MINUTE).emit("workflow_error", second)
    assert len(new_posts(timeline.wait(MINUTE), MINUTE)) == (not is_covered)


@BOTH_WAYS
def test_an_acknowledged_trickle_that_becomes_a_flood_days_later_calls_again(bot):
    timeline = Timeline(bot=bot)
    timeline.emit("llm_error", "Request timed out")
    answer(timeline, "ack")
    for at in [*range(0, 4 * DAY, 40 * MINUTE), *range(4 * DAY, 4 * DAY + 10 * MINUTE, 3)]:
        timeline.at(at).emit("llm_error", "Request timed out")
    (at, who), *_ = timeline.pings
    assert (4 * DAY < at < 4 * DAY + 2 * MINUTE, who, timeline.incident.state) == (True, "@channel", "open")


@BOTH_WAYS
def test_each_of_sixty_hosts_is_named_before_it_can_be_acknowledged(bot):
    timeline, hosts = Timeline(bot=bot), [f"web{number}x" for number in range(60)]
    for host in hosts:
        timeline.wait(0.1).emit("disk_full", "No space left", host=host)
    said = " ".join(sent.everything for sent in timeline.wait(MINUTE).sent)
    assert [host for host in hosts if host not in said] == []


def test_a_milder_failure_under_another_route_is_not_covered():
    timeline = Timeline({"routes": [{"name": "live", "match": {"tier": "live"}, "mention": "@oncall"}]})
    timeline.emit(tier="test", severity="critical")
    answer(timeline, "ack")
    timeline.at(MINUTE).emit(tier="live")
    assert timeline.wait(5).pings == [(MINUTE, "@oncall")]
    assert "live · app" in timeline.sent[-1].everything


@BOTH_WAYS
def test_a_second_person_takes_the_incident_over(bot):
    timeline = Timeline(bot=bot)
    timeline.emit()
    for number, by in enumerate(("alice", "alice", "bruno")):
        timeline.wait(MINUTE).turn([Command(f"c{number}", "ack", timeline.incident.id, by)])
    told = [(sent.at, "bruno" in sent.everything) for sent in timeline.wait(MINUTE).sent[1:]]
    assert told == [(MINUTE, False), (3 * MINUTE, True)]
