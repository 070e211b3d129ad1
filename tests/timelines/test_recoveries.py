"""A sender says that its failure is over."""

import pytest

from tests.support.timeline import HOUR, MINUTE, Timeline, event

PLAIN = {"defaults": {"channel": "ops"}}
REFUSED = "connect ECONNREFUSED 10.0.0.5:5432"
both_transports = pytest.mark.parametrize("bot", [True, False], ids=["bot", "webhook"])


def posted(timeline):
    return [kind for _, kind in timeline.kinds if kind != "edit"]


def live(timeline):
    return sorted(it.event.message for it in timeline.incidents.values() if it.is_live)


def flap(timeline, times, name="db_down", **keywords):
    for _ in range(times):
        timeline.emit(name, "is down", **keywords)
        timeline.wait(20).recover(name)
        timeline.wait(20)


@both_transports
def test_a_recovery_closes_the_incident_and_says_so_in_the_senders_words(bot):
    timeline = Timeline(PLAIN, bot=bot)
    timeline.emit("db_down", "is down")
    (outcome,) = timeline.wait(60).recover("DB_Down", "is up")
    assert (outcome.outcome, outcome.incident) == ("recovered", timeline.incident.id)
    assert posted(timeline.wait(HOUR)) == ["first", "closing"]
    assert "Recovered: `is up`" in timeline.sent[1].text


@pytest.mark.parametrize(
    ("keywords", "left"),
    [
        ({}, ["another app"]),
        ({"host": "a"}, ["another app", "memory is short"]),
        ({"host": "a", "port": "5432"}, ["another app", "memory is short"]),
        ({"host": "a", "port": 1}, ["another app", "disk is full", "memory is short"]),
        ({"region": "eu"}, ["another app", "disk is full", "memory is short"]),
        ({"source": "other"}, ["disk is full", "memory is short"]),
        ({"source": "third", "fingerprint": "m", "free": "2 GB"}, ["another app", "disk is full"]),
        ({"fingerprint": "m", "host": "z"}, ["another app", "disk is full", "memory is short"]),
        ({"mode": "manual"}, ["another app", "disk is full", "memory is short"]),
    ],
)
def test_a_recovery_closes_only_what_it_names(keywords, left):
    timeline = Timeline(PLAIN)
    timeline.emit("down", "disk is full", host="a", port=5432)
    timeline.emit("down", "memory is short", host="b", fingerprint="m")
    timeline.emit("down", "another app", host="a", source="other")
    timeline.recover("down", **keywords)
    assert live(timeline) == left


def test_a_recovery_that_matches_nothing_is_an_outcome_and_no_post():
    timeline = Timeline(PLAIN)
    assert [it.outcome for it in timeline.recover("db_down")] == ["unmatched"]
    timeline.wait(1).emit("db_down", "is down")
    assert (posted(timeline), live(timeline)) == (["first"], ["is down"])


def test_a_recovery_closes_the_incident_in_every_channel_and_leaves_no_list_behind():
    timeline = Timeline({"defaults": {"channel": ["a", "b"]}})
    timeline.emit("db_down", fingerprint="db")
    assert [it.channel for it in timeline.recover("db_down")] == ["a", "b"]
    assert timeline.store.listed(["fingerprint db"]) == {"fingerprint db": {}}


def test_a_critical_that_overtook_a_recovery_stays_open():
    timeline = Timeline(PLAIN).wait(10)
    timeline.emit("db_down", "is down", severity="critical")
    (outcome,) = timeline.recover("db_down", at=timeline.now - 1)
    assert (outcome.reason, live(timeline)) == ("the failure has happened again since", ["is down"])


@pytest.mark.parametrize("in_one_turn", [True, False])
def test_failures_that_arrive_after_their_recovery_are_told_once_as_over(in_one_turn):
    timeline = Timeline({"defaults": {"mention": "@alice"}}).wait(100)
    late = [event("db_down", at=timeline.start + second, severity="critical") for second in (1, 2, 3)]
    sent = [event("db_down", at=timeline.start + 5, recovered=True), *late]
    for batch in [sent] if in_one_turn else [[it] for it in sent]:
        timeline.emit_in_one_turn(batch)
    assert (timeline.incident.state, timeline.incident.count, timeline.incident.cases[0].recoveries) == (
        "resolved",
        3,
        1,
    )
    assert [it.title.split(" — ")[0] for it in timeline.wait(HOUR).sent] == ["Resolved"]
    assert timeline.pings == [(100, "@alice")]


def test_an_incident_of_two_sources_closes_when_both_have_recovered():
    timeline = Timeline({"defaults": {"group_by": ["event"]}})
    timeline.emit("db_down", source="a")
    timeline.emit("db_down", source="b")
    assert timeline.recover("db_down", source="b")[0].reason == "it still fails for other sources or other fields"
    assert timeline.incident.is_live
    timeline.recover("db_down", source="a")
    assert not timeline.incident.is_live


@both_transports
def test_a_fault_that_flaps_stays_one_thread_and_calms_down(bot):
    timeline = Timeline(PLAIN, bot=bot)
    flap(timeline, 30)
    assert [it for it in posted(timeline) if it != "digest"] == ["first", "closing", "back", "closing", "back"]
    assert posted(timeline.wait(HOUR))[-1] == "closing"
    assert (timeline.incident.episode, timeline.incident.count) == (1, 30)
    assert len({sent.key.partition("#")[0] for sent in timeline.sent if sent.key}) == 1
    assert "it has come back 29 times" in timeline.sent[-1].text


@both_transports
def test_a_fault_that_flaps_still_escalates_and_takes_its_steps(bot):
    timeline = Timeline(bot=bot)
    flap(timeline, 30, "workflow_error")
    assert timeline.pings[0] == (80, "@channel")
    assert posted(timeline).count("escalation") == posted(timeline).count("reminder") == 1


def test_a_fault_that_comes_back_much_later_is_a_new_thread():
    timeline = Timeline(PLAIN, bot=True)
    flap(timeline, 1)
    timeline.wait(2 * HOUR).emit("db_down", "is down")
    assert posted(timeline) == ["first", "closing", "first"]


def test_a_critical_that_comes_back_pings_again_even_if_it_was_acknowledged():
    timeline = Timeline({"defaults": {"mention": "@alice", "severity": "critical"}}, bot=True)
    timeline.emit("db_down")
    timeline.command("ack", timeline.incident.id)
    timeline.wait(60).recover("db_down")
    timeline.wait(60).emit("db_down")
    assert (timeline.pings, timeline.incident.state) == ([(0, "@alice"), (120, "@alice")], "open")


def test_a_fault_that_flaps_can_be_acknowledged_between_two_failures():
    timeline = Timeline()
    flap(timeline, 4, "workflow_error")
    assert timeline.command("ack", timeline.incident.id) is None
    flap(timeline, 40, "workflow_error")
    assert "reminder" not in posted(timeline)


@both_transports
def test_a_silence_holds_the_closing_post_but_not_the_fact(bot):
    timeline = Timeline(PLAIN, bot=bot)
    timeline.emit("db_down", "is down")
    silence = timeline.silence(HOUR, event="db_down")
    flap(timeline, 2)
    assert (timeline.incident.state, posted(timeline)) == ("resolved", ["first"])
    timeline.command("expire", silence)
    assert posted(timeline).count("closing") == 1
    assert "back" not in posted(timeline.wait(HOUR))


@both_transports
def test_a_return_during_a_silence_is_told_when_it_ends(bot):
    timeline = Timeline(PLAIN, bot=bot)
    flap(timeline, 1)
    timeline.silence(10 * MINUTE, event="db_down")
    timeline.emit("db_down", "is down")
    assert posted(timeline.wait(9 * MINUTE)) == ["first", "closing"]
    assert posted(timeline.wait(2 * MINUTE)) == ["first", "closing", "back"]


def test_a_recovery_ends_what_its_incident_inhibited():
    inhibit = [{"while": {"event": "db_down"}, "hold": {"event": "workflow_error"}}]
    timeline = Timeline(PLAIN | {"inhibit": inhibit})
    timeline.emit("db_down", "is down")
    timeline.emit("workflow_error", "no rows")
    timeline.wait(60).recover("db_down")
    assert any("no rows" in sent.title for sent in timeline.wait(1).sent)


@both_transports
def test_a_group_closes_with_its_last_member_and_comes_back_in_its_thread(bot):
    timeline = Timeline(PLAIN, bot=bot)
    for source in "ab":
        timeline.emit("db_down", REFUSED, source=source)
    timeline.wait(60).recover("db_down", source="a")
    assert timeline.group.is_live
    timeline.recover("db_down", source="b")
    assert not timeline.group.is_live
    timeline.wait(60).emit("db_down", REFUSED, source="b")
    assert (timeline.group.state, len(live(timeline))) == ("open", 1)
    timeline.wait(60).recover("db_down", source="b")
    assert posted(timeline.wait(HOUR)) == ["first", "spread", "closing", "back", "closing"]


def test_a_fallback_that_was_told_hears_the_end_and_the_return():
    channels = {"ops": {"fallback": {"channel": "phone", "after": "10s"}}}
    timeline = Timeline({"defaults": {"channel": "ops", "severity": "critical"}, "channels": channels})
    timeline.down.add("ops")
    for send in (timeline.emit, timeline.recover, timeline.emit):
        send("db_down")
        timeline.wait(60)
    assert [(channel, kind) for _, channel, kind in timeline.posts] == [
        ("phone", "first"),
        ("phone", "closing"),
        ("phone", "back"),
    ]


def alert(timeline, since=1, **keywords):
    return timeline.emit("monitoring_alert", "hot", ongoing=True, firing_since=since, fingerprint="f", **keywords)[0]


@pytest.mark.parametrize("rule", [{}, {"fold": False}, {"threshold": {"count": 3, "within": "1m"}}])
def test_a_monitors_alert_stays_open_and_a_resend_is_no_occurrence(rule):
    timeline = Timeline({"defaults": rule}, bot=True)
    alert(timeline)
    assert [alert(timeline.wait(4 * HOUR)).outcome for _ in range(3)] == ["resent"] * 3
    assert (timeline.incident.count, timeline.incident.state, timeline.kinds) == (1, "open", [(0, "first")])
    timeline.recover(fingerprint="f", firing_since=1)
    assert posted(timeline) == ["first", "closing"]


def test_a_stale_resend_does_not_reopen_and_a_stale_end_does_not_close():
    timeline = Timeline(PLAIN)
    alert(timeline)
    timeline.wait(5).recover(fingerprint="f", firing_since=1)
    assert alert(timeline.wait(5)).outcome == "resent"
    alert(timeline.wait(5), since=2)
    timeline.wait(5).recover(fingerprint="f", firing_since=1)
    assert (timeline.incident.state, timeline.incident.count) == ("open", 2)


def test_one_alerting_rule_on_many_hosts_is_one_thread_of_many_incidents():
    timeline = Timeline(PLAIN, bot=True)
    for host in "abc":
        timeline.emit(
            "monitoring_alert", f"{host} is hot", ongoing=True, firing_since=1, fingerprint=host, alertname="Hot"
        )
    timeline.recover(fingerprint="b")
    assert (live(timeline), posted(timeline).count("first")) == (["a is hot", "c is hot"], 1)


@pytest.mark.parametrize("in_one_turn", [True, False])
def test_hosts_that_fail_in_the_same_words_close_when_each_has_recovered(in_one_turn):
    timeline = Timeline(PLAIN)
    sent = [event("db_down", host=host, attempt=attempt) for host in ("db1", "db2", "db3") for attempt in (1, 2)]
    for batch in [sent] if in_one_turn else [[it] for it in sent]:
        timeline.emit_in_one_turn(batch)
    states = []
    for host in ("db3", "db1", "db2"):
        assert timeline.recover("db_down", host=host)[0].outcome == "recovered"
        states.append(timeline.incident.state)
    assert states == ["open", "open", "resolved"]


def test_a_return_pings_whoever_a_step_or_the_fallback_had_pinged():
    rule = {"channel": "ops", "severity": "critical", "mention": "@al"}
    rule["unacknowledged"] = [{"after": "1m", "channel": "on-call", "mention": "@bob"}]
    timeline = Timeline({"defaults": rule, "channels": {"ops": {"fallback": {"channel": "phone", "after": "10s"}}}})
    timeline.down.add("ops")
    for send in (timeline.emit, timeline.recover, timeline.emit):
        send("db_down")
        timeline.wait(10 * MINUTE)
    returns = {sent.channel: sent.notice.mentions for sent in timeline.sent if sent.kind == "back"}
    assert returns == {"phone": ("@al",), "on-call": ("@bob",)}


def test_a_milder_fault_that_comes_back_under_the_same_fingerprint_is_shown_as_it_is():
    timeline = Timeline(PLAIN)
    timeline.emit("db", "is down", fingerprint="db", severity="critical")
    timeline.wait(1).recover("db", fingerprint="db")
    timeline.wait(1).emit("db", "is slow", fingerprint="db", severity="warning")
    assert (timeline.sent[-1].notice.severity, "is slow" in timeline.sent[-1].title) == ("warning", True)


def test_one_alerting_rule_on_many_hosts_does_not_escalate_by_their_number():
    timeline = Timeline()
    for host in "abcde":
        alert = {"ongoing": True, "firing_since": 1, "fingerprint": host, "alertname": "Hot", "instance": host}
        timeline.emit("monitoring_alert", f"{host} is hot", severity="warning", **alert)
    assert (timeline.wait(HOUR).pings, timeline.sent[-1].title) == ([], "Spreading (×5) — 5 affected: Hot")
