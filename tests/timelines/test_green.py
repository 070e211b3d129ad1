"""Green needs evidence. What merely stops repeating goes quiet, in grey."""

import pytest

from notif_router.limits import FAILURES_OF_A_CASE
from notif_router.transports.colours import colour_of
from tests.support.timeline import DAY, HOUR, MINUTE, START, Timeline, event

BOTH_WAYS = pytest.mark.parametrize("bot", [False, True])
GREY, GREEN = "#8b949e", "#2da44e"


def greens(timeline):
    return [it.at for it in timeline.sent if colour_of(it.notice) == GREEN or "Resolved" in it.everything]


def disk_full(timeline, host, **more):
    return timeline.emit("disk_full", "No space left", host=host, **more)


@BOTH_WAYS
@pytest.mark.parametrize(("language", "words"), [("en", "Went quiet"), ("fr", "Ne se répète plus")])
def test_what_stops_repeating_goes_quiet_in_grey(language, words, bot):
    timeline = Timeline({"language": language, "defaults": {"escalate": {"after": 3}}}, bot=bot)
    for _ in range(3):
        timeline.emit()
    last = timeline.at(14 * DAY).sent[-1]
    assert (last.at, colour_of(last.notice), timeline.incident.ended) == (HOUR, GREY, "quiet")
    assert last.title.startswith(words)
    assert greens(timeline) == []


def test_one_host_that_recovers_does_not_vouch_for_one_that_went_quiet():
    timeline = Timeline(bot=True)
    disk_full(timeline, "db1")
    disk_full(timeline.at(30 * MINUTE), "db2")
    timeline.at(70 * MINUTE).recover("disk_full", host="db2")
    assert (timeline.at(DAY).incident.ended, greens(timeline)) == ("quiet", [])


@BOTH_WAYS
def test_an_unanswered_critical_calls_for_a_fortnight_and_goes_quiet_only_once_answered(bot):
    timeline = Timeline(bot=bot)
    disk_full(timeline, "db1", severity="critical")
    hourly = [(15 * MINUTE + hour * HOUR, "@channel") for hour in range(14 * 24)]
    assert timeline.at(14 * DAY).pings == [(0, "@channel"), *hourly]
    assert timeline.incident.state == "open"

    timeline.command("ack", timeline.incident.id)
    assert len(timeline.at(15 * DAY).pings) == 1 + 14 * 24
    assert (timeline.incident.ended, greens(timeline)) == ("quiet", [])


@pytest.mark.parametrize("severity", ["warning", "critical"])
def test_a_spent_budget_lasts_until_its_period_ends(severity):
    timeline = Timeline(bot=True)
    timeline.emit("llm_budget", "The budget is spent", severity=severity, fingerprint="b", until=START + 9 * DAY)
    timeline.command("ack", timeline.incident.id)
    assert timeline.at(9 * DAY - 1).incident.state == "acknowledged"
    assert timeline.wait(MINUTE).incident.ended == "recovered"
    assert set(greens(timeline)) == {9 * DAY}


@BOTH_WAYS
@pytest.mark.parametrize("times", [20, FAILURES_OF_A_CASE + 30])
def test_the_recovery_of_one_host_leaves_the_other_open_however_its_fields_varied(times, bot):
    timeline = Timeline(bot=bot)
    for attempt in range(times):
        disk_full(timeline, "db1", attempt=attempt)
    disk_full(timeline, "db2")
    timeline.wait(MINUTE).recover("disk_full", host="db1")
    assert [case.name for case in timeline.wait(MINUTE).incident.cases if case.is_live] == ["db2 (app)"]
    assert greens(timeline) == []

    timeline.recover("disk_full", host="db2")
    assert set(greens(timeline.wait(MINUTE))) == {2 * MINUTE}


def test_a_recovery_by_a_field_that_only_varies_leaves_the_failures_that_it_does_not_match():
    timeline = Timeline()
    for customer in ("acme", "globex"):
        timeline.emit("sync_failed", "The sync failed", customer=customer)
    timeline.wait(1).recover("sync_failed", customer="acme")
    assert (timeline.incident.is_live, greens(timeline)) == (True, [])
    timeline.recover("sync_failed", customer="globex")
    assert timeline.incident.ended == "recovered"


@BOTH_WAYS
def test_past_the_bound_on_failures_it_stays_open_and_says_so(bot):
    timeline, customers = Timeline(bot=bot), [f"c{number}" for number in range(FAILURES_OF_A_CASE + 2)]
    for customer in customers:
        timeline.emit("sync_failed", "The sync failed", customer=customer)
    outcomes = [timeline.wait(1).recover("sync_failed", customer=customer) for customer in customers[:-1]]
    assert "too many different fields" in outcomes[-1][0].reason
    assert "stays open" in timeline.wait(MINUTE).sent[-1].everything
    assert (timeline.incident.is_live, greens(timeline)) == (True, [])

    timeline.recover("sync_failed")
    assert timeline.incident.ended == "recovered"


@BOTH_WAYS
@pytest.mark.parametrize("by_matcher", [False, True])
def test_a_silenced_incident_comes_back_with_a_reminder_unless_evidence_closed_it(by_matcher, bot):
    timelines = still_open, closed = Timeline(bot=bot), Timeline(bot=bot)
    for timeline in timelines:
        disk_full(timeline, "db1")
        timeline.silence(2 * DAY, **{"host": "db1"} if by_matcher else {"incident": timeline.incident.id})
    closed.at(DAY).recover("disk_full", host="db1")
    for timeline in timelines:
        timeline.at(2 * DAY + MINUTE)

    assert [(it.kind, it.notice.state) for it in still_open.sent if it.key and it.at > DAY] == [("reminder", "open")]
    assert greens(still_open) == []
    assert "reminder" not in [sent.kind for sent in closed.sent]
    assert closed.incident.ended == "recovered"


@BOTH_WAYS
def test_a_spooled_critical_is_posted_although_another_host_has_recovered_since(bot):
    timeline = Timeline(bot=bot)
    disk_full(timeline, "db1", severity="critical")
    timeline.at(MINUTE).recover("disk_full", host="db1")
    spooled = event("disk_full", "No space left", at=START + 59, host="db2", severity="critical")
    timeline.at(5 * MINUTE).emit_in_one_turn([spooled])
    (post,) = [sent for sent in timeline.wait(5).sent if sent.key and sent.at >= 5 * MINUTE]
    assert ("db2" in post.everything, post.notice.state) == (True, "open")
    assert timeline.at(HOUR).pings == [(minute * MINUTE, "@channel") for minute in (0, 5, 20)]


@pytest.mark.parametrize("key", ["source", "node", "host"])
def test_a_recovery_by_fingerprint_speaks_only_for_its_own_place(key):
    timeline = Timeline()
    for place in "ab":
        timeline.emit(fingerprint="db", **{key: place})
    for _ in range(2):
        timeline.wait(1).recover(fingerprint="db", **{key: "a"})
    assert [case.is_live for case in timeline.incident.cases] == [False, True]
