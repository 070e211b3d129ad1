"""Each place where a fault happens is a case, with its own name, rule and steps."""

import pytest

from notif_router.limits import CASES_IN_AN_INCIDENT
from tests.support.timeline import HOUR, MINUTE, Timeline

BOTH_WAYS = pytest.mark.parametrize("bot", [False, True])


@BOTH_WAYS
def test_three_hosts_with_a_full_disk_are_each_named(bot):
    timeline = Timeline(bot=bot)
    for host in ("db1", "db2", "db3"):
        timeline.wait(1).emit("disk_full", "No space left on device", host=host)
    last = timeline.wait(MINUTE).sent[-1]
    assert [host for host in ("db1", "db2", "db3") if host not in last.everything] == []
    assert [case.count for case in timeline.incident.cases] == [1, 1, 1]


@BOTH_WAYS
def test_production_takes_its_own_steps_after_the_same_critical_from_staging(bot):
    production = {"mention": "@alice", "unacknowledged": [{"after": "5m", "channel": "phone", "mention": "@bob"}]}
    timeline = Timeline({"routes": [{"match": {"env": "production"}, **production}]}, bot=bot)
    for env in ("staging", "production", "staging"):
        timeline.emit("disk_full", "No space left", env=env, severity="critical")
        timeline.wait(10 * MINUTE)
    assert timeline.at(HOUR).pings == [(10 * MINUTE, "@alice"), (15 * MINUTE, "@bob")]
    (call,) = [sent for sent in timeline.sent if sent.channel == "phone" and sent.key]
    assert "production" in call.everything


@pytest.mark.parametrize(
    ("one", "other", "cases"),
    [
        ({"host": "a"}, {"host": "b"}, 2),
        ({"db_host": "a"}, {"db_host": "b"}, 2),
        ({"serverName": "a"}, {"serverName": "b"}, 2),
        ({"instance_id": "i-0a1"}, {"instance_id": "i-0b2"}, 2),
        ({"labels": {"env": "test"}}, {"labels": {"env": "prod"}}, 2),
        ({"site": "paris"}, {}, 2),
        ({"job": "backup"}, {"job": "export"}, 2),
        ({"stage": "staging"}, {"stage": "production"}, 2),
        ({"ip": "10.0.0.1"}, {"ip": "10.9.9.9"}, 2),
        ({"node_name": "n1"}, {"node_name": "n2"}, 2),
        ({"pod": "db-0"}, {"pod": "db-1"}, 2),
        ({"message": "Kafka broker 3 is down"}, {"message": "Kafka broker 4 is down"}, 2),
        ({"ip": "203.0.113.7"}, {"ip": "203.0.113.8"}, 1),
        ({"pod": "export-29384750-x7k2p"}, {"pod": "export-29384760-9qzbd"}, 1),
        ({"endpoint": "/orders/4711"}, {"endpoint": "/orders/4712"}, 1),
        ({"job": "4711"}, {"job": "4712"}, 1),
        ({"job_id": "a"}, {"job_id": "b"}, 1),
        ({"attempt": 1, "customer": "acme"}, {"attempt": 2, "customer": "globex"}, 1),
        ({"user_agent": "curl"}, {"user_agent": "wget"}, 1),
        ({"client_host": "a"}, {"client_host": "b"}, 1),
        ({"message": "No route to 10.0.0.5"}, {"message": "No route to 10.0.0.6"}, 2),
        ({"message": "Bad token from 203.0.113.7"}, {"message": "Bad token from 203.0.113.8"}, 1),
        ({"message": "Reset by 203.0.113.7:51234"}, {"message": "Reset by 203.0.113.8:40771"}, 1),
    ],
    ids=str,
)
def test_only_what_says_where_makes_another_case(one, other, cases):
    timeline = Timeline()
    timeline.emit(**one)
    timeline.emit(**other)
    assert len(timeline.incident.cases) == cases


def test_a_place_past_the_bound_is_still_a_case_of_its_own():
    timeline, hosts = Timeline(), [f"web{number}" for number in range(CASES_IN_AN_INCIDENT + 1)]
    for host in hosts:
        timeline.emit("disk_full", "No space left", host=host)
    for host in hosts[:-1]:
        timeline.recover("disk_full", host=host)
    live = [case.name for incident in timeline.incidents.values() for case in incident.cases if case.is_live]
    assert live == [f"{hosts[-1]} (app)"]
    assert timeline.wait(20 * MINUTE).group.is_live


def test_a_critical_keeps_its_route_through_a_milder_event_a_silence_and_a_reload():
    routing = {"routes": [{"match": {"severity": "critical"}, "unacknowledged": [{"after": "15m", "mention": "@bob"}]}]}
    timeline = Timeline(routing)
    timeline.emit(severity="critical", customer="acme")
    timeline.silence(HOUR, customer="acme")
    timeline.emit(severity="warning", customer="globex")
    assert timeline.reload(routing | {"language": "fr"}).at(20 * MINUTE).pings == [(15 * MINUTE, "@bob")]


def test_a_host_that_comes_back_beside_one_that_still_calls_is_named_in_a_new_post():
    timeline = Timeline({})
    timeline.emit(host="db1", severity="critical")
    timeline.emit(host="db2")
    timeline.at(MINUTE).recover(host="db2")
    timeline.at(5 * HOUR).emit(host="db2")
    assert [(sent.kind, "db2" in sent.everything) for sent in timeline.wait(MINUTE).sent if sent.at >= 5 * HOUR] == [
        ("spread", True)
    ]


def test_a_host_that_fails_and_recovers_during_an_outage_is_still_named():
    timeline = Timeline({})
    timeline.emit(host="db1")
    timeline.command("ack", timeline.incident.id)
    timeline.at(MINUTE).down.add("system-errors")
    timeline.emit(host="db2")
    timeline.wait(MINUTE).recover(host="db2")
    timeline.down.clear()
    assert "db2" in timeline.wait(MINUTE).sent[-1].everything
