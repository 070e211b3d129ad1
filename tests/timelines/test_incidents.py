from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from notif_router.routing.quiet_hours import quiet_until
from tests.support.timeline import HOUR, MINUTE, START, Timeline, event, table


def paris(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Europe/Paris")).timestamp()


def test_the_first_event_posts_at_once_and_repeats_wait_for_a_digest():
    timeline = Timeline({})
    for second in range(10):
        timeline.at(second).emit()
    assert timeline.at(5 * HOUR).kinds == [(0, "first"), (300, "digest")]
    assert timeline.sent[1].title.startswith("Happened again (×10)")
    assert (timeline.incident.count, timeline.incident.state) == (10, "resolved")


def test_digests_double_up_to_four_hours():
    timeline = Timeline({})
    for minute in range(15 * 60):
        timeline.at(minute * MINUTE).emit()
    times = [at / MINUTE for at, _ in timeline.kinds]
    assert times == [0, 5, 15, 35, 75, 155, 315, 555, 795]


def test_six_truncations_in_59_minutes_are_one_incident_that_escalates_at_the_third():
    timeline = Timeline()
    for minute in (0, 11, 23, 34, 47, 59):
        timeline.at(minute * MINUTE).emit(message="finish_reason=length", kind="truncated", source="hermes-perso")
    assert (timeline.incident.count, timeline.incident.severity) == (6, "critical")
    assert [at for at, kind in timeline.kinds if kind in ("first", "escalation")] == [0, 23 * MINUTE]
    assert timeline.at(3 * HOUR).kinds[-1] == (119 * MINUTE, "closing")


def test_events_too_far_apart_do_not_escalate():
    timeline = Timeline()
    for minute in (0, 40, 80, 120):
        timeline.at(minute * MINUTE).emit()
    assert not timeline.incident.is_escalated


def test_windows_count_by_the_time_of_emit_so_a_drained_spool_is_no_burst():
    timeline = Timeline()
    for hours_ago in (9, 6, 3):
        timeline.emit(at=START - hours_ago * HOUR)
    assert timeline.at(1).kinds == [(0, "first")]
    assert "9 h ago" in timeline.sent[0].text
    assert timeline.incident.state == "open"


def test_a_clock_that_runs_ahead_is_clamped():
    timeline = Timeline({})
    timeline.emit(at=START + 100 * HOUR)
    assert timeline.incident.cases[0].last_seen == START


def test_a_bot_edits_the_count_at_most_every_ten_seconds_and_closes_in_the_thread():
    timeline = Timeline({"defaults": {"resolve_after": "1m"}}, bot=True)
    for second in range(25):
        timeline.at(second).emit()
    expected = [(0, "first"), (10, "edit"), (20, "edit"), (30, "edit"), (84, "closing"), (84, "edit")]
    assert timeline.at(HOUR).kinds == expected
    assert timeline.sent[-1].title.startswith("Went quiet")


def test_acknowledging_stops_digests_and_escalation_but_not_the_count():
    timeline = Timeline()
    timeline.emit()
    assert timeline.command("ack", timeline.incident.id) is None
    for minute in range(1, 30):
        timeline.at(minute * MINUTE).emit()
    assert (timeline.kinds, timeline.incident.count) == ([(0, "first"), (0, "acknowledged")], 30)


def test_a_resolved_fault_that_returns_is_back_again_with_a_new_count():
    timeline = Timeline({})
    timeline.emit()
    timeline.emit()
    timeline.command("resolve", timeline.incident.id)
    assert "nothing to acknowledge" in timeline.command("ack", timeline.incident.id)
    timeline.at(MINUTE).emit()
    assert timeline.kinds == [(0, "first"), (0, "closing"), (MINUTE, "first")]
    assert timeline.sent[2].title.startswith("Back again")
    assert (timeline.incident.count, timeline.incident.episode) == (1, 2)


def test_a_loop_slower_than_resolve_after_still_escalates():
    timeline = Timeline({"defaults": {"resolve_after": "5m", "escalate": {"after": 3, "within": "1h"}}})
    for minute in (0, 10, 20):
        timeline.at(minute * MINUTE).emit()
    assert timeline.kinds[-1] == (20 * MINUTE, "escalation")


def test_below_its_threshold_an_incident_is_counted_and_silent():
    timeline = Timeline({"defaults": {"threshold": {"count": 3, "within": "1m"}}})
    outcomes = [timeline.at(second).emit()[0].outcome for second in (0, 50, 100, 105)]
    assert outcomes == ["counted", "counted", "counted", "opened"]
    assert (timeline.kinds, timeline.incident.count) == ([(105, "first")], 4)


def test_an_escalation_may_be_said_in_another_channel():
    timeline = Timeline({"defaults": {"escalate": {"after": 2, "channel": "ops"}, "resolve_after": "1m"}})
    timeline.emit()
    timeline.emit()
    sent = [(it.channel, it.kind) for it in timeline.at(HOUR).sent]
    assert sent == [("system-errors", "first"), ("ops", "escalation"), ("system-errors", "closing"), ("ops", "closing")]


def test_a_graver_repeat_is_told_at_once():
    timeline = Timeline({})
    timeline.emit(message="disk at 80%", severity="warning")
    timeline.command("ack", timeline.incident.id)
    timeline.at(1).emit(message="disk at 100%", severity="critical")
    assert timeline.kinds == [(0, "first"), (0, "acknowledged"), (1, "graver")]
    assert timeline.sent[2].title.endswith("disk at 100%")


def test_a_summary_names_each_source_before_it_names_one_twice():
    timeline = Timeline({"defaults": {"fold": False}})
    timeline.silence(5, severity="error")
    for number in range(20):
        timeline.emit(kind=number)
    timeline.emit("workflow_error", workflow="payroll")
    assert "payroll" in timeline.at(5).sent[0].text


def test_a_silence_that_ends_in_quiet_hours_leaves_its_summary_to_their_end():
    every_day = {"days": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]}
    timeline = Timeline({"defaults": {"quiet_hours": every_day}})
    timeline.silence(5, event="*")
    timeline.emit()
    assert timeline.at(MINUTE).sent == []
    timeline.emit()
    assert [sent.title for sent in timeline.at(7 * 24 * HOUR).sent] == ["Quiet hours ended: 2 events held"]


def test_a_reload_keeps_incidents():
    timeline = Timeline({})
    timeline.emit()
    timeline.reload({"routes": [{"name": "new", "title": "Changed"}]})
    timeline.emit()
    assert (timeline.kinds, timeline.incident.count) == ([(0, "first")], 2)


def test_past_the_cap_faults_are_grouped_coarsely_and_still_counted():
    timeline = Timeline({"channels": {"system-errors": {"max_posts_per_minute": None}}}, incident_cap=20)
    for number in range(100):
        timeline.emit(kind=f"kind {number}")
    assert len(timeline.incidents) == 22
    assert sum(incident.count for incident in timeline.incidents.values()) == 100
    assert "Too many incidents are open" in timeline.sent[-1].text


def test_a_silence_holds_what_it_matches_and_sums_it_up_at_its_end():
    timeline = Timeline({})
    timeline.silence(HOUR, source="noisy*")
    assert {timeline.emit(source="noisy-1")[0].outcome for _ in range(3)} == {"held"}
    timeline.emit(source="other")
    assert timeline.at(2 * HOUR).kinds == [(0, "first"), (HOUR, "first")]
    summary = timeline.sent[1]
    assert summary.title == "Silence ended: 3 events held"
    assert "alice: upgrade" in summary.text
    assert "**×3** `LLM call failed in noisy-1: boom`" in summary.text


def test_a_silenced_incident_sends_no_digest_and_does_not_pass_for_quiet():
    timeline = Timeline({})
    timeline.emit()
    timeline.emit()
    silence = timeline.silence(9 * HOUR, event="*")
    for minute in range(10, 180, 10):
        timeline.at(minute * MINUTE).emit()
    assert (timeline.kinds, timeline.incident.state) == ([(0, "first")], "open")
    timeline.command("expire", silence)
    assert [kind for _, kind in timeline.at(172 * MINUTE).kinds] == ["first", "reminder"]


def test_quiet_hours_hold_all_but_critical_until_morning():
    routing = {"timezone": "Europe/Paris", "defaults": {"quiet_hours": [{"from": "22:00", "to": "07:00"}]}}
    timeline = Timeline(routing, start=paris("2026-07-01T23:00"))
    timeline.emit(message="minor")
    timeline.at(2 * HOUR).emit(message="other")
    timeline.emit(message="fire", severity="critical")
    assert timeline.at(12 * HOUR).kinds == [(2 * HOUR, "first"), (8 * HOUR, "first")]
    assert timeline.sent[1].title == "Quiet hours ended: 2 events held"


def test_incidents_over_the_rate_limit_are_summed_up_with_their_mention():
    timeline = Timeline({"defaults": {"mention": "@alice"}, "channels": {"system-errors": {"max_posts_per_minute": 1}}})
    timeline.emit(kind="first")
    timeline.at(16 * MINUTE).emit("other", severity="info")
    timeline.emit_in_one_turn([event(kind=number) for number in range(5)])
    timeline.at(20 * MINUTE)
    assert timeline.sent[-1].title.startswith("5 more incidents")
    assert timeline.pings[0] == (0, "@alice")


def test_an_outage_collapses_an_incidents_news_into_one_post():
    timeline = Timeline({})
    timeline.down.add("system-errors")
    for minute in range(20):
        timeline.at(minute * MINUTE).emit()
    timeline.at(20 * MINUTE).down.clear()
    (post,) = timeline.at(21 * MINUTE).sent
    assert (post.kind, post.notice.fields[1].value.text) == ("first", "20")


NIGHT = {"from": "22:00", "to": "07:00"}


@pytest.mark.parametrize(
    ("spans", "now", "hours_left"),
    [
        ([NIGHT], "2026-07-01T21:59", None),
        ([NIGHT], "2026-07-02T07:00", None),
        ([NIGHT], "2026-07-01T22:00", 9),
        ([NIGHT], "2026-03-28T22:00", 8),
        ([NIGHT], "2026-10-24T22:00", 10),
        ([{"from": "01:00", "to": "02:30"}], "2026-03-29T01:00", 1),
        ([NIGHT, {"days": ["sat", "sun"]}], "2026-07-03T22:00", 57),
        ([NIGHT | {"days": "fri"}], "2026-07-04T06:00", 1),
        ([NIGHT | {"days": "fri"}], "2026-07-03T06:00", None),
    ],
)
def test_quiet_hours_follow_the_wall_clock_across_daylight_saving(spans, now, hours_left):
    rule = table({"defaults": {"quiet_hours": spans}}).route(event()).destinations[0].rule
    until = quiet_until(rule.quiet_hours, "Europe/Paris", paris(now))
    assert (until and (until - paris(now)) / HOUR) == hours_left


def test_a_thread_gets_no_digest_of_a_burst_that_has_ended_until_it_happens_again():
    timeline = Timeline({}, bot=True)
    for second in range(10):
        timeline.at(second).emit()
    timeline.at(20 * MINUTE).emit()
    replies = [sent for sent in timeline.at(21 * MINUTE).sent if sent.kind == "digest"]
    assert [(sent.at, sent.title.partition(" — ")[0]) for sent in replies] == [(20 * MINUTE, "Still happening (×11)")]


def test_no_digest_repeats_a_count_that_a_late_post_has_told():
    timeline = Timeline({"defaults": {"escalate": {"after": 2}}})
    timeline.emit()
    timeline.down = {"system-errors"}
    for _ in range(9):
        timeline.emit()
    timeline.at(MINUTE).down = set()
    assert [sent.kind for sent in timeline.at(30 * MINUTE).sent] == ["first", "escalation"]
    assert "**10 times**, at " in timeline.sent[1].text


def test_what_a_person_does_reaches_a_webhook_also_for_an_incident_that_went_out_in_a_summary():
    timeline = Timeline({"defaults": {"gather": False}, "channels": {"system-errors": {"max_posts_per_minute": 1}}})
    *_, last = (timeline.emit(name)[0].incident for name in ("one", "two", "three"))
    for command in ("ack", "resolve"):
        timeline.wait(2 * MINUTE).command(command, last)
    titles = [sent.title for sent in timeline.wait(2 * MINUTE).sent[2:]]
    assert [title.split()[0] for title in titles] == ["Acknowledged", "Resolved"]
    assert all("three" in title for title in titles)


def test_a_group_that_was_resolved_by_mistake_is_reopened_with_its_members():
    timeline = Timeline({}, bot=True)
    for source in "ab":
        timeline.emit("x", "connect ECONNREFUSED 10.0.0.5:5432", source=source)
    timeline.wait(MINUTE).command("resolve", timeline.group.id)
    assert timeline.command("reopen", timeline.group.id) is None
    assert [it.state for it in timeline.wait(MINUTE).incidents.values()] == ["open"] * 2
    assert not timeline.wait(2 * HOUR).group.is_live
    assert "cannot be reopened" in timeline.command("reopen", timeline.group.id)


@pytest.mark.parametrize("bot", [False, True])
@pytest.mark.parametrize("sources", ["aaa", "abb"])
def test_a_reopened_incident_says_so_and_by_whom_and_keeps_its_count(bot, sources):
    timeline = Timeline({}, bot=bot)
    members = {timeline.emit("x", "connect ECONNREFUSED 10.0.0.5:5432", source=it)[0].incident for it in sources}
    target = timeline.group.id if len(members) > 1 else timeline.incident.id
    timeline.wait(MINUTE).command("resolve", target)
    timeline.wait(MINUTE).command("reopen", target)
    (post,) = [sent for sent in timeline.wait(MINUTE).sent if sent.kind == "back"]
    assert post.title.startswith("Reopened (×3) — ")
    assert "Reopened by `alice`." in post.text


def test_who_reopened_is_told_even_if_more_happens_before_the_post_goes_out():
    timeline = Timeline({})
    incident = timeline.emit()[0].incident
    timeline.wait(MINUTE).command("resolve", incident)
    timeline.wait(MINUTE).down = {"system-errors"}
    timeline.command("reopen", incident)
    timeline.command("ack", incident)
    timeline.down = set()
    (post,) = [sent for sent in timeline.wait(5 * MINUTE).sent if sent.kind == "back"]
    assert post.title.startswith("Reopened (×1) — ")
    assert "Reopened by `alice`. Acknowledged by `alice`." in post.text


@pytest.mark.parametrize("pause", [MINUTE, 2 * HOUR])
def test_a_fault_that_returns_by_itself_after_an_earlier_reopening_is_back_again(pause):
    timeline = Timeline({})
    incident = timeline.emit()[0].incident
    timeline.wait(MINUTE).command("resolve", incident)
    timeline.wait(MINUTE).command("reopen", incident)
    timeline.wait(MINUTE).recover()
    timeline.wait(pause).emit()
    post = timeline.wait(MINUTE).sent[-1]
    assert post.title.startswith("Back again")
    assert "Reopened" not in post.text


def test_once_a_reply_has_called_the_whole_channel_no_digest_notifies_it_again_and_edits_slow_down():
    timeline = Timeline({"defaults": {"escalate": {"after": 3, "mention": "@channel"}}}, bot=True)
    for _ in range(12 * HOUR // 20):
        timeline.wait(20).emit()
    kinds = [kind for _, kind in timeline.kinds]
    assert [kind for kind in kinds if kind != "edit"] == ["first", "escalation"]
    assert 60 < kinds.count("edit") < 150
