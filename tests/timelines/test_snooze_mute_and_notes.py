import pytest

from notif_router.model.incidents.hold import NO_END, Silence
from tests.support.timeline import DAY, HOUR, MINUTE, Timeline

PLAIN = {"defaults": {"channel": "ops"}}


def snooze(timeline, seconds, name="sil-1"):
    silence = Silence("sam", "", {}, timeline.incident.id, "snooze", "@sam")
    return timeline.command("silence", name, silence=silence, seconds=seconds)


def muted(routing=PLAIN, **keywords):
    timeline = Timeline(routing, **keywords)
    timeline.emit("disk_full", "93 % used", host="db1")
    silence = Silence("sam", "it cleans itself", {}, timeline.incident.id, "mute")
    assert timeline.wait(5).command("silence", "sil-1", silence=silence, seconds=NO_END) is None
    timeline.sent.clear()
    return timeline


def new_posts(timeline):
    return [sent for sent in timeline.sent if sent.key]


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_snooze_ends_in_one_reminder_to_whoever_asked(is_acknowledged):
    timeline = Timeline(bot=True)
    timeline.emit("workflow_error", "disk full", severity="critical")
    if is_acknowledged:
        timeline.command("ack", timeline.incident.id)
    snooze(timeline, 2 * HOUR)
    assert "Snoozed by `sam` until" in timeline.sent[-1].text
    steps = [] if is_acknowledged else [(2 * HOUR + 15 * MINUTE, "@channel")]
    assert timeline.at(2 * HOUR + 20 * MINUTE).pings == [(0, "@channel"), (2 * HOUR, "@sam"), *steps]
    assert new_posts(timeline)[1].title.startswith("Snooze over")


def test_evidence_spares_the_reminder_and_mere_quiet_does_not():
    for recovers, pings in ((True, []), (False, [(DAY, "@sam")])):
        timeline = Timeline(PLAIN)
        timeline.emit("workflow_error", "disk full")
        snooze(timeline, DAY)
        if recovers:
            timeline.wait(HOUR).recover("workflow_error")
        assert timeline.at(2 * DAY).pings == pings


def test_a_snooze_does_not_outlive_a_recovery_and_hide_the_next_failure():
    timeline = Timeline()
    timeline.emit("workflow_error", "disk full", severity="critical")
    snooze(timeline, 3 * DAY)
    timeline.at(HOUR).recover("workflow_error")
    timeline.at(DAY).emit("workflow_error", "disk full", severity="critical")
    assert timeline.kinds == [(0, "first"), (HOUR, "closing"), (DAY, "first")]
    assert (DAY, "@channel") in timeline.pings


def test_a_muted_incident_can_be_snoozed_too():
    timeline = muted(bot=True)
    snooze(timeline, DAY, "sil-2")
    assert "Snoozed by" in timeline.sent[-1].text
    assert timeline.at(2 * DAY).pings == [(DAY + 5, "@sam")]


def test_a_fault_that_came_in_daily_bursts_is_told_once_it_never_stops():
    timeline = Timeline(PLAIN)
    for second in (day * DAY + 20 * number for day in range(7) for number in range(3)):
        timeline.at(second).emit("disk_full", "93 % used")
    timeline.command("silence", "sil-1", silence=Silence("sam", "", {}, timeline.incident.id, "mute"), seconds=NO_END)
    for _ in range(30):
        assert "sil-1" in timeline.store.holds
        timeline.wait(30).emit("disk_full", "93 % used")
    assert "ten times as often" in timeline.wait(5).sent[-1].text


def test_a_second_snooze_moves_the_first():
    timeline = Timeline(PLAIN, bot=True)
    timeline.emit("workflow_error", "disk full")
    snooze(timeline, DAY)
    snooze(timeline, HOUR, "sil-2")
    assert (timeline.at(2 * DAY).pings, len(timeline.store.holds)) == ([(HOUR, "@sam")], 0)


def test_a_muted_fault_is_silent_for_a_fortnight_of_episodes_and_its_post_does_not_stay_red():
    timeline = muted(bot=True)
    for _ in range(14 * 4):
        timeline.wait(6 * HOUR).emit("disk_full", "94 % used", host="db1")
    assert [sent.title.split(" (")[0] for sent in new_posts(timeline)] == ["Went quiet"]
    assert (timeline.incident.episode, timeline.store.holds["sil-1"].events) == (57, 56)


@pytest.mark.parametrize("pause", [MINUTE, 3 * DAY], ids=["in the same episode", "in a later one"])
@pytest.mark.parametrize(
    ("worse", "times", "why"),
    [
        ({"host": "db1", "severity": "critical"}, 1, "it is graver"),
        ({"host": "db2"}, 1, "it has reached a new place"),
        ({"host": "db1"}, 10, "it comes ten times as often"),
    ],
)
def test_a_muted_fault_is_told_once_it_is_worse(pause, worse, times, why):
    timeline = muted().wait(pause)
    for _ in range(times):
        assert not new_posts(timeline)
        timeline.wait(20).emit("disk_full", "99 % used", **worse)
    assert f"**No longer muted:** {why}." in new_posts(timeline.wait(5))[0].text
    assert not timeline.store.holds


def test_a_storm_that_goes_on_as_it_was_stays_muted():
    timeline = Timeline(PLAIN)
    for second in range(0, 2 * HOUR, 10):
        timeline.at(second).emit("disk_full", "93 % used")
        if second == 10 * MINUTE:
            silence = Silence("sam", "", {}, timeline.incident.id, "mute")
            timeline.command("silence", "sil-1", silence=silence, seconds=NO_END)
    assert max(sent.at for sent in timeline.sent) <= 10 * MINUTE


def test_a_mute_does_not_reach_another_fault_of_the_same_outage():
    timeline = Timeline(PLAIN)
    timeline.emit("workflow_error", "connect ECONNREFUSED 10.0.0.5:5432", workflow="import")
    timeline.command("silence", "sil-1", silence=Silence("sam", "", {}, timeline.incident.id, "mute"), seconds=NO_END)
    timeline.wait(60).emit("workflow_error", "connect ECONNREFUSED 10.0.0.5:5432", workflow="billing")
    assert "billing" in timeline.sent[-1].title


@pytest.mark.parametrize("details", [True, False])
def test_a_returning_fault_says_how_often_it_was_seen_and_what_was_last_noted(details):
    timeline = Timeline({"defaults": {"channel": "ops", "details": details}}, bot=True)
    for reason in ("Restarted it", "Renewed the bank's token @channel", ""):
        timeline.emit("workflow_error", "401 from the bank")
        timeline.command("resolve", timeline.incident.id, reason=reason)
        timeline.wait(30 * DAY)
    timeline.emit("workflow_error", "401 from the bank")
    text = timeline.sent[-1].text
    assert "Seen 4 times so far." in text
    assert "`alice`" in text
    assert "(2026-08-01 13:46:40 UTC)" in text
    assert any("Renewed the bank's token" in sent.text for sent in timeline.sent[-1:]) == details
    assert details or not any("Renewed" in sent.everything for sent in timeline.sent)


def test_a_note_shows_at_once_in_the_first_post_even_after_the_end():
    timeline = Timeline(PLAIN, bot=True)
    timeline.emit("workflow_error", "401 from the bank")
    timeline.wait(1).command("note", timeline.incident.id, reason="asked the bank")
    timeline.wait(1).recover("workflow_error")
    timeline.wait(1).command("resolve", timeline.incident.id, reason="renewed the token")
    edits = [(sent.at, sent.text) for sent in timeline.sent if sent.kind == "edit"]
    assert (edits[0][0], "asked the bank" in edits[0][1]) == (1, True)
    assert (edits[-1][0], "renewed the token" in edits[-1][1]) == (3, True)


def test_a_word_that_is_read_late_covers_only_what_had_been_posted_by_then():
    timeline = Timeline(PLAIN, bot=True)
    timeline.emit("disk_full", "No space", host="db1", severity="critical")
    said_at = timeline.wait(60).now
    timeline.wait(60).emit("disk_full", "No space", host="db2", severity="critical")
    timeline.wait(60).command("ack", timeline.incident.id, said_at=said_at)
    assert [case.acknowledgement is not None for case in timeline.incident.cases] == [True, False]
