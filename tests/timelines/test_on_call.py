from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.timeline import DAY, HOUR, MINUTE, Timeline

MONDAY = datetime(2027, 1, 11, 9, tzinfo=ZoneInfo("Europe/Paris")).timestamp()
ROTA = {"timezone": "Europe/Paris", "on_call": {"duty": {"people": ["alice", "bruno"], "start": "2027-01-04T09:00"}}}
STEPS = [{"after": "10m", "channel": "@duty"}, {"after": "20m", "mention": "@duty-next"}]
CALLING = ROTA | {"defaults": {"channel": "ops", "mention": "@duty", "unacknowledged": STEPS}}


def test_a_rota_stands_for_whoever_is_on_call_when_each_post_is_made():
    timeline = Timeline(CALLING, start=MONDAY - 5 * MINUTE)
    timeline.emit(severity="critical")
    assert timeline.at(HOUR).pings == [(0, "@alice"), (20 * MINUTE, "@alice")]
    assert (10 * MINUTE, "@bruno", "reminder") in timeline.posts


def test_a_ping_that_waited_through_an_outage_goes_to_the_new_person():
    timeline = Timeline(CALLING, start=MONDAY - MINUTE)
    timeline.down.add("ops")
    timeline.emit(severity="critical")
    timeline.at(2 * MINUTE).down.clear()
    assert [names for _, *names in timeline.at(3 * MINUTE).pings] == [["@bruno"]]


def test_a_thread_that_is_routed_to_the_rota_follows_it_and_both_people_hear_the_end():
    steps = [{"after": "1h", "every": "1h", "mention": "@duty"}]
    timeline = Timeline(ROTA | {"defaults": {"channel": "@duty", "unacknowledged": steps}}, start=MONDAY - 30 * MINUTE)
    timeline.emit(severity="critical")
    timeline.at(HOUR + MINUTE).command("resolve", timeline.incident.id)
    assert timeline.posts == [
        (0, "@alice", "first"),
        (HOUR, "@bruno", "first"),
        (HOUR + MINUTE, "@alice", "closing"),
        (HOUR + MINUTE, "@bruno", "closing"),
    ]


def test_single_posts_and_summaries_reach_a_person_too():
    timeline = Timeline(ROTA | {"defaults": {"channel": "@duty", "fold": False}}, start=MONDAY - HOUR)
    timeline.emit()
    timeline.silence(2 * HOUR, source="app")
    timeline.emit()
    assert [channel for _, channel, _ in timeline.at(DAY).posts] == ["@alice", "@bruno"]


def test_a_ping_in_vain_brings_one_step_forward_and_the_later_ones_keep_their_times():
    timeline = Timeline(CALLING, start=MONDAY)
    timeline.emit(severity="critical")
    for _ in range(2):
        timeline.wait(1).command("unheard", timeline.incident.id, revision=1, reason="@bruno: out of office")
    assert timeline.at(HOUR).posts[1:] == [(1, "@bruno", "reminder"), (20 * MINUTE, "ops", "reminder")]


def test_a_day_off_is_quiet_until_its_end():
    routing = {"timezone": "Europe/Paris", "defaults": {"quiet_hours": [{"dates": ["2027-01-11"]}]}}
    timeline = Timeline(routing, start=MONDAY)
    timeline.emit(ongoing=True)
    timeline.at(7 * DAY).emit(message="next Monday")
    assert [at for at, _, kind in timeline.posts if kind == "first"] == [15 * HOUR, 7 * DAY]
