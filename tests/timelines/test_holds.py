"""A hold delays posts, not facts."""

import pytest

from tests.support.timeline import HOUR, MINUTE, Timeline

# The timeline starts at 13:46:40 UTC.
QUIET = {"from": "13:00", "to": "14:30"}
MORNING = 43 * MINUTE + 20
ESCALATE = {"after": 3, "mention": "@channel"}


def test_a_heartbeat_missed_in_a_silence_is_an_incident_at_once_and_is_posted_at_its_end():
    timeline = Timeline({"defaults": {"mention": "@alice"}})
    silence = timeline.silence(9 * HOUR, event="*")
    timeline.miss("backup")
    assert (timeline.at(5 * HOUR).incident.state, timeline.sent) == ("open", [])
    timeline.command("expire", silence)
    assert (timeline.kinds, timeline.pings) == ([(5 * HOUR, "first")], [(5 * HOUR, "@alice")])


def test_50_failures_in_quiet_hours_are_one_incident_in_the_morning_and_do_not_escalate():
    timeline = Timeline({"defaults": {"quiet_hours": QUIET, "escalate": ESCALATE}})
    for second in range(50):
        timeline.at(second).emit()
    timeline.at(MORNING + 1).emit()
    assert (timeline.kinds, timeline.incident.count, timeline.incident.is_escalated) == (
        [(MORNING, "first")],
        51,
        False,
    )
    assert dict(timeline.sent[0].notice.fields)["Count"].text == "50"


@pytest.mark.parametrize(("is_silenced", "pings"), [(False, [(2, "@channel")]), (True, [])])
def test_in_quiet_hours_lets_an_escalation_out_but_not_of_a_silence(is_silenced, pings):
    timeline = Timeline({"defaults": {"quiet_hours": QUIET, "escalate": ESCALATE | {"in_quiet_hours": True}}})
    if is_silenced:
        timeline.silence(MINUTE, event="*")
    for second in range(3):
        timeline.at(second).emit()
    assert timeline.at(MINUTE).pings == pings


def test_what_is_still_live_is_posted_and_the_rest_is_summed_up():
    timeline = Timeline({"defaults": {"resolve_after": "5m"}})
    timeline.silence(HOUR, event="*")
    timeline.emit(message="over")
    timeline.emit(message="over")
    timeline.miss("came back")
    timeline.beat("came back")
    timeline.at(58 * MINUTE).emit(message="live")
    summary, live = sorted(timeline.at(2 * HOUR).sent, key=lambda sent: bool(sent.notice.ids))
    assert (summary.title, live.title) == ("Silence ended: 3 events held", "LLM call failed in app: live")
    assert [word in summary.text for word in ("over", "came back", "live")] == [True, True, False]


def test_held_events_count_towards_a_threshold():
    timeline = Timeline({"defaults": {"threshold": {"count": 3}}})
    timeline.silence(MINUTE, event="*")
    for _ in range(3):
        timeline.emit()
    assert timeline.at(2 * MINUTE).kinds == [(MINUTE, "first")]


def test_an_incident_whose_silence_ends_in_quiet_hours_waits_for_their_end():
    timeline = Timeline({"defaults": {"quiet_hours": QUIET}})
    timeline.silence(MINUTE, event="*")
    timeline.emit()
    assert timeline.at(HOUR).kinds == [(MORNING, "first")]


def test_an_incident_that_turns_critical_in_quiet_hours_is_posted_at_once():
    timeline = Timeline({"defaults": {"quiet_hours": QUIET}})
    timeline.emit()
    timeline.at(5).emit(severity="critical")
    timeline.at(6).emit()
    assert timeline.at(HOUR).kinds == [(5, "first"), (305, "digest")]


def test_a_critical_in_a_silence_pings_when_the_silence_ends():
    timeline = Timeline({"routes": [{"match": {"severity": "critical"}, "mention": "@alice"}]}, bot=True)
    timeline.emit()
    timeline.silence(MINUTE, event="*")
    timeline.emit(severity="critical")
    assert timeline.at(HOUR).pings == [(MINUTE, "@alice")]


@pytest.mark.parametrize(("severity", "outcome"), [("error", "counted"), ("critical", "held")])
def test_a_silence_matches_the_severity_of_the_incident(severity, outcome):
    timeline = Timeline({"defaults": {"escalate": {"after": 1}}})
    timeline.emit()
    timeline.silence(HOUR, severity=severity)
    assert timeline.emit()[0].outcome == outcome


def test_a_posted_incident_that_stops_repeating_in_a_silence_comes_back_with_a_reminder():
    timeline = Timeline({"defaults": {"resolve_after": "5m"}}, bot=True)
    timeline.emit()
    timeline.silence(HOUR, event="*")
    timeline.emit()
    titles = [
        (sent.at, sent.title.partition(" (")[0]) for sent in timeline.at(2 * HOUR).sent[1:] if sent.kind != "edit"
    ]
    assert titles == [(HOUR, "Not acknowledged"), (HOUR + 5 * MINUTE, "Went quiet")]


def test_a_missed_heartbeat_closes_although_its_channel_was_renamed():
    timeline = Timeline({"defaults": {"channel": "old"}})
    timeline.miss("backup")
    timeline.reload({"defaults": {"channel": "new"}})
    timeline.beat("backup")
    assert timeline.incident.state == "resolved"
