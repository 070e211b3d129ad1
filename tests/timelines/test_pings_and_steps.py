"""Who is pinged and when, as timelines."""

from datetime import UTC, datetime

import pytest

from tests.support.timeline import HOUR, MINUTE, Timeline, event

CRITICAL = {"match": {"severity": "critical"}}
STEPS = [{"after": "5m", "mention": "@bob"}, {"after": "15m", "channel": "phone", "every": "30m"}]
ON_CALL = {"defaults": {"channel": "ops"}, "routes": [CRITICAL | {"mention": "@alice", "unacknowledged": STEPS}]}
LOUD = {"defaults": {"escalate": {"after": 2, "mention": "@channel"}}, "routes": [CRITICAL | {"mention": "@channel"}]}


def test_a_ping_about_one_incident_does_not_swallow_the_ping_about_another():
    timeline = Timeline(LOUD)
    timeline.emit()
    timeline.emit()
    timeline.at(5 * MINUTE).emit(message="Payments are down", severity="critical")
    assert timeline.pings == [(0, "@channel"), (5 * MINUTE, "@channel")]


def test_the_same_incident_does_not_ping_the_same_name_again_within_15_minutes():
    timeline = Timeline(LOUD)
    timeline.emit(severity="critical")
    timeline.at(5 * MINUTE).emit(severity="critical")
    assert (timeline.kinds[-1], timeline.pings) == ((5 * MINUTE, "escalation"), [(0, "@channel")])
    (progress,) = timeline.store.outbox("system-errors").progress.values()
    assert progress.attempts[-1].not_pinged == ("@channel",)


@pytest.mark.parametrize("bot", [False, True])
def test_a_warning_that_turns_critical_pings_even_if_a_milder_event_follows_at_once(bot):
    timeline = Timeline(ON_CALL, bot=bot)
    timeline.emit(message="disk at 80%", severity="warning")
    timeline.at(1).emit_in_one_turn(
        [event(message="disk at 100%", severity="critical"), event(message="disk at 81%", severity="warning")]
    )
    assert timeline.sent[1].title == "Now critical (×3) — LLM call failed in app: disk at 100%"
    assert timeline.at(6 * MINUTE).pings == [(1, "@alice"), (5 * MINUTE, "@bob")]


def test_a_critical_event_is_news_to_an_incident_that_only_its_escalation_made_critical():
    timeline = Timeline({"defaults": {"escalate": {"after": 2}}, "routes": [CRITICAL | {"mention": "@alice"}]})
    timeline.emit()
    timeline.emit()
    timeline.command("ack", timeline.incident.id)
    timeline.at(1).emit(severity="critical")
    assert (timeline.pings, timeline.incident.state) == ([(0, "@alice"), (1, "@alice")], "open")


def test_a_critical_that_ends_by_itself_during_an_outage_still_pings():
    timeline = Timeline(ON_CALL)
    timeline.down.add("ops")
    timeline.miss("backup", severity="critical")
    timeline.at(MINUTE).beat("backup")
    timeline.down.clear()
    (post,) = timeline.at(HOUR).sent
    assert (post.title.startswith("Resolved"), post.notice.mentions) == (True, ("@alice",))


def test_steps_are_taken_once_and_repeat_only_with_every():
    timeline = Timeline(ON_CALL)
    timeline.miss("backup", severity="critical")
    assert [(at / MINUTE, channel) for at, channel, _ in timeline.at(80 * MINUTE).posts] == [
        (0, "ops"), (5, "ops"), (15, "phone"), (45, "phone"), (75, "phone")
    ]  # fmt: skip
    assert timeline.pings == [(0, "@alice"), (5 * MINUTE, "@bob")]
    assert timeline.sent[2].title.startswith("Not acknowledged — ")
    assert "Nobody has acknowledged it for 15 min" in timeline.sent[2].text


def test_the_shipped_file_pings_for_a_critical_at_once_after_15_minutes_then_hourly():
    timeline = Timeline()
    timeline.miss("agent", severity="critical")
    timeline.miss("mild")
    assert timeline.at(3 * HOUR).pings == [(minute * MINUTE, "@channel") for minute in (0, 15, 75, 135)]


@pytest.mark.parametrize(("bot", "shown_by"), [(False, "acknowledged"), (True, "edit")])
def test_an_acknowledgement_stops_the_steps_and_shows_in_every_channel_that_was_told(bot, shown_by):
    routing = ON_CALL | {"defaults": {"channel": "ops", "escalate": {"after": 1, "channel": "boss"}}}
    timeline = Timeline(routing, bot=bot)
    timeline.miss("backup", severity="critical")
    before = len(timeline.at(20 * MINUTE).sent)
    timeline.command("ack", timeline.incident.id)
    after = timeline.at(5 * HOUR).sent[before:]
    assert sorted((it.channel, it.kind) for it in after) == [(name, shown_by) for name in ("boss", "ops", "phone")]
    assert all("Acknowledged by `alice`" in it.text for it in after)


def test_what_only_its_escalation_made_critical_goes_quiet_once_each_step_was_taken():
    rule = {"channel": "ops", "resolve_after": "1m", "escalate": {"after": 1}, "unacknowledged": STEPS}
    timeline = Timeline({"defaults": rule})
    timeline.emit()
    assert timeline.at(15 * MINUTE).incident.state == "open"
    assert timeline.at(HOUR).posts[-3:] == [
        (15 * MINUTE, "phone", "reminder"), (16 * MINUTE, "ops", "closing"), (16 * MINUTE, "phone", "closing")
    ]  # fmt: skip


def test_a_step_applies_from_its_severity_and_an_overdue_one_is_taken_when_that_is_reached():
    steps = [{"after": "1m", "mention": "@bob"}, {"after": "2m", "mention": "@carol", "severity": "error"}]
    timeline = Timeline({"defaults": {"unacknowledged": steps}})
    timeline.emit()
    timeline.at(10 * MINUTE).emit(severity="critical")
    assert timeline.at(3 * HOUR).pings == [(2 * MINUTE, "@carol"), (10 * MINUTE, "@bob")]


def test_a_silence_holds_steps_and_those_that_it_held_are_taken_once_at_its_end():
    timeline = Timeline(ON_CALL)
    timeline.miss("backup", severity="critical")
    timeline.silence(2 * HOUR, event="*")
    assert timeline.at(2 * HOUR + MINUTE).posts[1:] == [(2 * HOUR, "ops", "reminder"), (2 * HOUR, "phone", "reminder")]


def test_steps_follow_a_reloaded_file_without_being_taken_twice():
    timeline = Timeline(ON_CALL)
    timeline.miss("backup", severity="critical")
    steps = [{"after": "5m", "mention": "@bob"}, {"after": "20m", "mention": "@dan"}]
    timeline.at(10 * MINUTE).reload({"defaults": {"channel": "renamed", "unacknowledged": steps}})
    assert timeline.at(3 * HOUR).posts[2:] == [(20 * MINUTE, "renamed", "reminder")]
    assert timeline.pings[2:] == [(20 * MINUTE, "@dan")]


def test_criticals_over_the_rate_limit_are_named_within_seconds_and_ping():
    timeline = Timeline(ON_CALL)
    timeline.emit_in_one_turn([event(kind=number, severity="critical") for number in range(80)])
    posts = timeline.at(5).sent
    assert [post.title for post in posts[20:]] == [f"{number} more critical alerts" for number in (25, 25, 10)]
    everything = " ".join(post.text + post.notice.footer for post in posts)
    assert all(key in everything for key in timeline.incidents)
    assert posts[20].notice.mentions == ("@alice",)


def test_an_endless_flood_of_criticals_takes_few_posts_and_still_names_another_source():
    timeline = Timeline({"defaults": {"severity": "critical", "fold": False}})
    for second in range(30):
        timeline.at(second).emit_in_one_turn([event(source="flood") for _ in range(150)])
    timeline.emit(source="payments")
    assert "payments" in timeline.at(33).sent[-1].text
    assert len(timeline.sent) < 100


def test_a_source_that_fills_the_cap_on_incidents_takes_nothing_from_another():
    timeline = Timeline({}, incident_cap=100)
    timeline.emit_in_one_turn([event(source="flood", kind=number) for number in range(300)])
    outcomes = [timeline.emit(source="crm", severity=severity, kind=severity)[0] for severity in ("error", "critical")]
    assert [(it.outcome, it.reason) for it in outcomes] == [("opened", None)] * 2
    assert timeline.emit(source="crm", severity="critical", message="past its share")[0].outcome == "queued"
    assert "past its share" in timeline.sent[-1].title


def test_a_refused_incident_is_tried_again_when_it_escalates():
    timeline = Timeline({"defaults": {"escalate": {"after": 3, "mention": "@channel"}}})
    timeline.refused_word = "poison"
    timeline.emit(message="poison")
    timeline.emit(message="harmless")
    assert timeline.at(MINUTE).store.outbox("system-errors").dead
    timeline.refused_word = None
    timeline.emit(message="poison")
    timeline.at(2 * MINUTE).emit(message="poison")
    assert (timeline.pings, timeline.store.outbox("system-errors").dead) == ([(2 * MINUTE, "@channel")], {})


def test_a_new_critical_does_not_sit_out_the_wait_after_an_outage():
    timeline = Timeline({})
    timeline.down.add("system-errors")
    timeline.emit()
    failure = timeline.at(10 * MINUTE).store.outbox("system-errors").state.failure
    timeline.at(failure.retry_at - timeline.start + 0.1).down.clear()
    timeline.emit(message="fire", severity="critical")
    assert "fire" in timeline.wait(2).sent[0].title


def test_a_route_with_two_channels_calls_the_phone_once_and_one_acknowledgement_is_for_both():
    timeline = Timeline({"defaults": {"channel": ["ops", "automation"], "unacknowledged": STEPS}})
    _, in_automation = timeline.emit(severity="critical")
    timeline.at(16 * MINUTE).command("ack", in_automation.incident)
    assert [kind for _, channel, kind in timeline.at(50 * MINUTE).posts if channel == "phone"] == [
        "reminder",
        "acknowledged",
    ]
    assert [incident.state for incident in timeline.incidents.values()] == ["acknowledged"] * 2


def test_the_shipped_file_reminds_of_a_frozen_agent():
    timeline = Timeline()
    timeline.miss("agent", kind="stalled")
    assert timeline.at(2 * HOUR).pings == [(15 * MINUTE, "@channel"), (75 * MINUTE, "@channel")]


def test_a_reload_adds_a_step_that_is_overdue_and_does_not_repeat_one_that_was_moved():
    timeline = Timeline({"defaults": {"unacknowledged": [{"after": "5m", "mention": "@bob"}]}})
    timeline.miss("agent", severity="critical")
    steps = [{"after": "30m", "mention": "@bob"}, {"after": "1m", "mention": "@carol"}]
    timeline.at(20 * MINUTE).reload({"defaults": {"unacknowledged": steps}})
    assert timeline.at(2 * HOUR).pings == [(5 * MINUTE, "@bob"), (20 * MINUTE, "@carol")]


def test_quiet_hours_that_a_reload_takes_out_hold_nothing_more():
    timeline = Timeline({"defaults": {"quiet_hours": [{"from": "00:00", "to": "23:00"}]}})
    timeline.miss("agent")
    assert timeline.at(MINUTE).reload({}).kinds == [(MINUTE, "first")]


@pytest.mark.parametrize("fails_meanwhile", [False, True])
def test_quiet_hours_that_come_and_go_do_not_put_off_the_step_of_a_posted_incident(fails_meanwhile):
    steps = {"unacknowledged": [{"after": "5m", "mention": "@bob", "severity": "error"}]}
    timeline = Timeline({"defaults": steps})
    timeline.emit()
    timeline.at(MINUTE).reload({"defaults": steps | {"quiet_hours": [{"from": "00:00", "to": "23:00"}]}})
    if fails_meanwhile:
        timeline.emit()
    assert timeline.incident.cases[0].held_by
    timeline.at(2 * MINUTE).reload({"defaults": steps})
    assert timeline.at(10 * MINUTE).pings == [(5 * MINUTE, "@bob")]


def test_a_time_zone_in_which_it_is_day_ends_the_quiet_hours():
    night = {"defaults": {"quiet_hours": [{"from": "22:00", "to": "07:00"}]}}
    timeline = Timeline(night, start=datetime(2026, 1, 5, 3, tzinfo=UTC).timestamp())
    timeline.miss("agent")
    assert timeline.at(MINUTE).reload(night | {"timezone": "Asia/Tokyo"}).kinds == [(MINUTE, "first")]


def test_an_incident_that_was_acknowledged_during_a_hold_is_posted_afterwards_without_a_ping():
    timeline = Timeline(ON_CALL)
    timeline.silence(10 * MINUTE)
    timeline.emit(severity="critical")
    timeline.command("ack", timeline.incident.id)
    assert (timeline.at(20 * MINUTE).kinds, timeline.pings) == ([(10 * MINUTE, "first")], [])
    assert "Acknowledged by `alice`" in timeline.sent[0].text


def test_the_acknowledgement_of_a_critical_that_was_only_named_in_a_list_is_shown():
    timeline = Timeline({})
    outcomes = [timeline.emit(severity="critical", fingerprint=str(number)) for number in range(25)]
    timeline.at(2 * MINUTE).command("ack", outcomes[-1][0].incident)
    assert timeline.sent[-1].title.startswith("Acknowledged — ")
