"""Jobs over days and weeks, with the shipped routing file unless a test gives another."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from notif_router import limits
from notif_router.model.jobs.report import Report, Schedule
from notif_router.routing.loading import PACKAGED_FILE
from notif_router.sources.senders import sentry
from notif_router.sources.senders.contract import Request
from tests.support.jobs import JobTimeline
from tests.support.timeline import DAY, HOUR, MINUTE

PARIS = ZoneInfo("Europe/Paris")
DAILY = Schedule(every=DAY)


def shipped(**more):
    return {key: it for key, it in json.loads(PACKAGED_FILE.read_bytes()).items() if key != "$schema"} | more


def in_paris(*parts):
    return datetime(*parts, tzinfo=PARIS).timestamp()


def live(timeline):
    return [it for it in timeline.incidents.values() if it.is_live]


def test_a_backup_that_fails_each_night_is_one_thread_that_escalates_and_closes_only_on_a_success():
    timeline = JobTimeline(bot=True)
    for night, cause in enumerate(["disk full", "disk full", "the bucket has no such key"]):
        timeline.at(night * DAY).fail(message=cause, schedule=DAILY)
        assert bool(timeline.pings) == (night == 2)
    timeline.at(3 * DAY - 1)
    assert len({sent.thread for sent in timeline.sent}) == 1
    assert (len(live(timeline)), timeline.states) == (2, {"backup": "failed"})
    assert not [sent for sent in timeline.sent if sent.kind == "closing"]

    timeline.at(3 * DAY).report(schedule=DAILY).wait(MINUTE)
    assert (live(timeline), timeline.states) == ([], {"backup": "ok"})
    assert "A later run has succeeded" in [sent for sent in timeline.sent if sent.kind == "closing"][-1].text


def test_failures_with_a_success_between_them_do_not_escalate():
    timeline = JobTimeline()
    for night in range(14):
        timeline.at(night * DAY).fail() if night % 3 else timeline.at(night * DAY).report()
    assert timeline.pings == []


def test_a_failure_at_night_is_an_incident_in_the_morning_and_the_third_escalates_then():
    routing = shipped(timezone="Europe/Paris")
    routing["defaults"]["quiet_hours"] = {"from": "22:00", "to": "07:00"}
    timeline = JobTimeline(routing, start=in_paris(2027, 1, 4, 2))
    for night in range(3):
        timeline.at(night * DAY).fail()
    timeline.at(2 * DAY + 5 * HOUR + 1)
    assert timeline.firsts == [(5 * HOUR, "backup failed in host: disk full")]
    assert timeline.pings == [(2 * DAY + 5 * HOUR, "@channel")]


def test_one_hosts_success_says_nothing_of_anothers_failure():
    timeline = JobTimeline().fail(source="db1").wait(MINUTE).report(source="db2").wait(DAY)
    assert [it.event.source for it in live(timeline)] == ["db1"]


def test_a_failure_that_drains_from_a_spool_after_the_next_success_is_told_as_over():
    timeline = JobTimeline().at(HOUR).report()
    timeline.store.now -= 10 * MINUTE
    late = timeline.now
    timeline.store.now += 11 * MINUTE
    timeline.report(says="failed", at=late, is_late=True).wait(MINUTE)
    assert (timeline.incident.ended, timeline.states) == ("recovered", {"backup": "ok"})


def test_successes_on_demand_are_counted_and_close_nothing():
    timeline = JobTimeline(bot=True).fail("webhook", trigger="demand")
    for _ in range(12):
        timeline.wait(1).report("webhook", trigger="demand")
    timeline.wait(2 * MINUTE)
    assert timeline.incident.is_live
    assert (timeline.sent[-1].kind, "12 runs have succeeded since." in timeline.sent[-1].text) == ("edit", True)
    timeline.wait(DAY)
    assert timeline.incident.ended == "quiet"


def test_restarts_move_no_deadline_and_a_run_that_was_due_meanwhile_is_told_as_such():
    timeline = JobTimeline().report(schedule=Schedule(every=7 * DAY, grace=HOUR))
    timeline.at(5 * DAY).stop_for(MINUTE).at(7 * DAY - MINUTE).stop_for(2 * HOUR).wait(0)
    (sent,) = timeline.sent
    assert (sent.at, "The router could not hear when it was due" in sent.text) == (7 * DAY + 119 * MINUTE, True)


def test_resolving_a_missed_job_does_not_forget_it_and_forgetting_does():
    timeline = JobTimeline({}).report(schedule=DAILY).at(1.5 * DAY)
    timeline.command("resolve", timeline.incident.id)
    assert timeline.states == {"backup": "missed"}
    assert [at for at, _ in timeline.at(14 * DAY).firsts] == pytest.approx([1.1 * DAY, 2.1 * DAY])
    timeline.report(says="forget", source="shell", is_from_any_source=True).at(30 * DAY)
    assert (timeline.states, timeline.incident.ended, len(timeline.firsts)) == ({}, "recovered", 2)


def test_a_weekday_cron_is_quiet_over_weekends_and_a_change_of_time_and_then_misses_a_monday():
    routing = {"timezone": "Europe/Paris", "jobs": {"backup": {"cron": "30 2 * * 1-5", "grace": "10m"}}}
    timeline = JobTimeline(routing, start=in_paris(2027, 3, 21, 12))
    for day in (22, 23, 24, 25, 26, 29, 30, 31, 32, 33):
        ran_at = in_paris(2027, 3 + day // 32, day % 32 + day // 32, 2, 30) + (-20 if day == 24 else 60)
        timeline.at(ran_at - timeline.start).report()
    assert [at + timeline.start for at, _ in timeline.at(20 * DAY).firsts] == [in_paris(2027, 4, 5, 2, 40)]


def test_a_declared_job_that_never_starts_is_told_and_its_first_run_from_any_source_closes_that():
    timeline = JobTimeline({"jobs": {"backup": {"every": "1h"}}})
    assert timeline.states == {"backup": "waiting"}
    assert timeline.at(2 * HOUR).firsts[0][1].startswith("backup has never run")
    timeline.report(source="db1").wait(1)
    assert (timeline.incident.ended, [job.source for job in timeline.store.standings.values()]) == (
        "recovered",
        ["db1"],
    )


def test_the_file_wins_over_a_run_and_a_job_that_it_no_longer_names_is_no_longer_awaited():
    timeline = JobTimeline({"jobs": {"backup": {"every": "1h"}, "other": {"every": "1h"}}}).report(schedule=DAILY)
    assert timeline.at(2 * HOUR).states == {"backup": "missed", "other": "missed"}
    assert list(timeline.reload({}).states) == ["backup"]


def check_in(timeline, status, run, **config):
    body = {"monitor_slug": "export", "status": status, "check_in_id": run}
    if status == "in_progress":
        body["monitor_config"] = {"schedule": {"type": "crontab", "value": "0 * * * *"}, **config}
    timeline.take(sentry.parse(Request(b'{}\n{"type":"check_in"}\n' + json.dumps(body).encode())), "app")


def test_a_sentry_job_that_is_killed_at_each_run_is_frozen_until_one_ends():
    timeline = JobTimeline(start=in_paris(2027, 1, 4, 2))
    for hour in range(4):
        check_in(timeline.at(hour * HOUR), "in_progress", f"a{hour}", max_runtime=10)
    assert timeline.firsts == [(10 * MINUTE, "export is frozen in app: Still not finished after 10 min")]
    assert (timeline.incident.is_live, timeline.incident.is_escalated) == (True, True)
    check_in(timeline.wait(5), "ok", "a3")
    assert (timeline.wait(1).incident.ended, timeline.states) == ("recovered", {"export": "ok"})


def test_a_margin_of_0_is_no_margin():
    timeline = JobTimeline(start=in_paris(2027, 1, 4, 2))
    check_in(timeline, "in_progress", "a", checkin_margin=0)
    check_in(timeline, "ok", "a")
    assert [at for at, _ in timeline.at(2 * HOUR).firsts] == [HOUR]


def test_too_few_items_and_too_long_a_run_are_told_at_once_and_close_with_a_good_run():
    timeline = JobTimeline({"jobs": {"backup": {"min_items": 1, "max_duration": "1m"}}})
    timeline.report(items=0, seconds=90).wait(HOUR * 5)
    assert sorted(it.event.fields["kind"] for it in live(timeline)) == ["no_items", "slow"]
    assert live(timeline.report(items=3, seconds=5)) == []


def clockwork(timeline, times=12, gap=5 * MINUTE, job="backup", **details):
    for _ in range(times):
        timeline.wait(gap).report(job, **details)
    return timeline


@pytest.mark.parametrize(("gap", "told_after"), [(10, 130), (5 * MINUTE, 15 * MINUTE), (DAY, 3 * DAY)])
def test_a_job_that_ran_like_clockwork_is_late_by_twice_its_gap_or_2_minutes(gap, told_after):
    timeline = clockwork(JobTimeline(start=in_paris(2027, 1, 4, 9)), 10, gap).wait(10 * DAY)
    assert [(sent.at, sent.notice.severity) for sent in timeline.sent] == [(10 * gap + told_after, "warning")]
    assert timeline.report().wait(1).incident.ended == "recovered"


@pytest.mark.parametrize(("routing", "trigger"), [({}, "demand"), ({"jobs": {"backup": {"learn": False}}}, "schedule")])
def test_a_job_on_demand_or_that_must_not_be_learnt_is_never_late(routing, trigger):
    assert clockwork(JobTimeline(routing), trigger=trigger).wait(10 * DAY).sent == []


def test_thirty_late_workflows_are_one_thread_and_wake_nobody():
    timeline = JobTimeline(bot=True, start=in_paris(2027, 1, 4, 9))
    for minute in range(1, 200):
        timeline.at(minute * MINUTE)
        for number in range(30):
            if minute % (1, 5, 15)[number % 3] == 0:
                timeline.report(f"workflow {number}", source="n8n")
    timeline.wait(DAY)
    assert (len(live(timeline)), len(timeline.firsts), timeline.pings) == (30, 1, [])


def test_a_host_whose_clock_is_behind_is_warned_of_once_at_most():
    timeline = JobTimeline(start=in_paris(2027, 1, 4, 9))
    for _ in range(200):
        timeline.wait(30).report(at=timeline.now - 10 * MINUTE, is_late=True)
    assert (len(timeline.firsts), live(timeline)) == (1, [])


WHOLE, SHORT = {"nodes": ("Start", "Fetch", "Save"), "items": 5}, {"nodes": ("Start", "Fetch"), "items": 0}


def test_a_workflow_that_stops_short_twice_after_an_edit_names_the_node_and_the_edit():
    timeline = clockwork(JobTimeline(), version="1", **WHOLE)
    assert clockwork(timeline, 1, version="2", **SHORT).sent == []
    (sent,) = clockwork(timeline, 5, version="2", **SHORT).sent
    assert sent.title == "backup finds too little in host: It stops at Fetch, and no longer reaches Save"
    assert "**Changed 5 min before:** `a new version of the workflow was published`" in sent.text
    assert clockwork(timeline, 1, version="2", **WHOLE).incident.ended == "recovered"


@pytest.mark.parametrize(
    "edited",
    [
        {"nodes": ("Start", "Fetch", "Store"), "node_count": 3},
        {"nodes": ("Start", "Get", "Save"), "node_count": 3},
        {"nodes": ("Start", "Fetch"), "node_count": 2},
    ],
)
def test_a_node_that_was_renamed_or_removed_is_not_missed(edited):
    assert clockwork(clockwork(JobTimeline(), node_count=3, **WHOLE), items=5, **edited).sent == []


def test_whoever_resolves_a_guess_has_accepted_the_new_normal():
    timeline = clockwork(clockwork(JobTimeline(), seconds=10), 3, seconds=50)
    assert timeline.firsts[0][1] == "backup is slow in host: Runs now take 50 s, and used to take 10 s"
    timeline.command("resolve", timeline.incident.id)
    assert (clockwork(timeline, 40, seconds=50).states, len(timeline.firsts)) == ({"backup": "ok"}, 1)


def test_a_run_with_more_items_is_not_slow():
    assert clockwork(clockwork(JobTimeline(), seconds=10, items=10), seconds=100, items=100).sent == []


def test_a_deploy_is_posted_opens_no_incident_and_is_named_by_its_sources_next_one_for_a_day():
    timeline = JobTimeline()
    timeline.emit("deploy", "v1.4.2", source="api")
    assert (timeline.sent[0].title, timeline.sent[0].notice.severity) == ("Deploy of api: v1.4.2", "info")
    assert timeline.incidents == {}
    for wait, source, message in [(10 * MINUTE, "api", "boom"), (0, "web", "no such table"), (DAY, "api", "bad key")]:
        timeline.wait(wait).emit("workflow_error", message, source=source)
    texts = [sent.text for sent in timeline.sent[1:] if sent.kind == "first"]
    assert ["**Changed 10 min before:** `a deploy: v1.4.2`" in text for text in texts] == [True, False, False]


def test_only_a_release_that_follows_another_is_a_change():
    timeline = JobTimeline()
    for release, message in [("1.0", "no such table"), ("1.1", "division by zero")]:
        timeline.wait(HOUR).emit("app_error", message, release=release)
    assert ["new release" in sent.text for sent in timeline.sent if sent.kind == "first"] == [False, True]


def test_past_its_share_a_sources_jobs_are_not_followed_and_anothers_are(monkeypatch):
    monkeypatch.setattr(limits, "JOBS_OF_A_SOURCE", 2)
    timeline = JobTimeline()
    for name in "abc":
        timeline.report(name)
    assert list(timeline.fail("d").report("e", source="other").states) == ["a", "b", "e"]
    assert len(timeline.firsts) == 1


def test_an_idle_job_without_a_schedule_is_forgotten_but_not_while_its_failure_is_open():
    timeline = JobTimeline({}).report("once").fail("broken").report("monthly", schedule=Schedule(every=200 * DAY))
    assert sorted(timeline.at(100 * DAY).states) == ["broken", "monthly"]


def test_a_run_that_timeout_stops_each_night_is_not_on_time():
    timeline = JobTimeline().report(schedule=DAILY).at(DAY).report(says="stopped", schedule=DAILY)
    assert timeline.states == {"backup": "stopped"}
    assert (timeline.at(2 * DAY).report(says="stopped").incident.is_live, len(timeline.firsts)) == (True, 1)


def test_only_the_inner_jobs_success_ends_a_failure_that_failed_the_outer_too():
    timeline = JobTimeline().fail("inner")
    timeline.report("outer", "failed", failure=timeline.incident.event.model_copy(update={"ongoing": False}))
    assert timeline.wait(5).report("outer").incident.is_live
    assert timeline.report("inner").incident.ended == "recovered"


def test_a_watchdogs_beat_does_not_make_up_for_a_run_that_is_too_long():
    timeline = JobTimeline().report(says="start", run="a", schedule=Schedule(max_duration=60))
    for _ in range(100):
        timeline.wait(10).report(says="progress", run="a", idle=300)
    assert (timeline.incident.is_live, timeline.incident.count) == (True, 1)


@pytest.mark.parametrize("uptime", [None, DAY], ids=["a run that began before", "a process that was there before"])
def test_a_frozen_run_stays_frozen_while_others_succeed_beside_it(uptime):
    timeline = JobTimeline().report(says="start", run="other", uptime=uptime)
    timeline.wait(5).report(says="start", run="frozen", idle=60).wait(100)
    timeline.report(says="progress", run="other", idle=60, uptime=uptime).report(run="other", idle=0, uptime=uptime)
    timeline.wait(100).report(says="start", run="later", idle=60, uptime=DAY).report(run="later", idle=0, uptime=DAY)
    assert (timeline.wait(HOUR).incident.is_live, timeline.states) == (True, {"backup": "stalled"})
    assert timeline.report(says="progress", run="frozen", idle=60).incident.ended == "recovered"


def test_a_frozen_run_is_over_once_its_program_has_started_again():
    timeline = JobTimeline().report(says="start", run="frozen", idle=60, uptime=DAY).wait(100)
    assert timeline.report(says="start", run="next", idle=60, uptime=2).incident.ended == "recovered"


def test_a_job_is_frozen_no_more_once_a_person_has_resolved_that_and_it_runs():
    timeline = JobTimeline().report(says="start", run="frozen", idle=60).wait(200)
    timeline.command("resolve", timeline.incident.id)
    assert timeline.report(run="next", idle=0, uptime=DAY).states == {"backup": "ok"}


def test_a_run_that_began_before_the_one_that_failed_does_not_make_up_for_it():
    timeline = JobTimeline().report(says="start", run="a").wait(5).report(says="start", run="b")
    timeline.wait(5).report(says="failed", run="b").wait(5).report(run="a")
    assert (timeline.incident.is_live, timeline.states) == (True, {"backup": "failed"})


def test_no_run_was_due_by_a_cron_before_the_file_had_it():
    timeline = JobTimeline({"jobs": {"backup": {"cron": "0 2 * * *"}}}, start=in_paris(2027, 1, 4, 1))
    timeline.at(2 * HOUR + 1).report().at(15 * HOUR).reload({"jobs": {"backup": {"cron": "0 8 * * *"}}})
    assert [at for at, _ in timeline.at(2 * DAY).firsts] == [DAY + 9 * HOUR]


def test_a_webhooks_success_does_not_end_the_failure_of_the_same_workflows_schedule():
    timeline = JobTimeline({"jobs": {"backup": {"every": "1d"}}}).fail(version="1")
    assert timeline.wait(5).report(trigger="demand", version="1").incident.is_live


def test_a_traced_failure_that_waits_for_its_item_is_told_when_the_clock_is_set_back():
    timeline = JobTimeline().at(DAY).report(says="failed", told_as="execution-1")
    assert timeline.events == []
    timeline.store.now -= HOUR
    assert [it.event for it in timeline.reload({}).events] == ["workflow_error"]


def test_reports_that_are_read_at_one_moment_keep_their_order_whatever_their_durations():
    timeline = JobTimeline({}).at(HOUR)
    said = (("a", "start", None), ("a", "failed", 0.01), ("b", "start", None), ("b", "ok", 0.2))
    common = {"job": "backup", "source": "host", "at": timeline.now, "schedule": DAILY}
    timeline.look([Report(run=run, says=says, seconds=seconds, **common) for run, says, seconds in said])
    assert timeline.wait(MINUTE).incident.ended == "recovered"
