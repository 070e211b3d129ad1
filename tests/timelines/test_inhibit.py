"""While a cause is live, what it explains is held."""

import pytest

from tests.support.timeline import HOUR, MINUTE, Timeline

RULE = {"while": {"event": "db_down"}, "hold": {"event": "workflow_error"}, "equal": ["site"]}
FILE = {"inhibit": [RULE], "defaults": {"escalate": {"after": 3, "mention": "@channel"}}}


def causes_told(timeline):
    return [(sent.at, sent.title.rpartition(": ")[2]) for sent in timeline.sent]


def test_it_holds_what_agrees_and_posts_what_is_still_live_when_the_cause_ends():
    timeline = Timeline(FILE)
    timeline.emit("db_down", "cause", site="paris", fingerprint="db", ongoing=True)
    timeline.emit("workflow_error", "elsewhere", site="lyon")
    timeline.emit("workflow_error", "over", site="Paris")
    for _ in range(5):
        (outcome,) = timeline.at(2 * HOUR).emit("workflow_error", "lasting", site="paris", severity="critical")
    assert (outcome.outcome, "db_down" in outcome.reason) == ("held", True)
    timeline.wait(MINUTE).beat("db")
    assert sorted(causes_told(timeline)) == [
        (0, "cause"),
        (0, "elsewhere"),
        (121 * MINUTE, "1 event held"),
        (121 * MINUTE, "lasting"),
    ]
    assert (timeline.pings, timeline.store.holds) == ([], {})


def test_it_lasts_until_its_last_cause_has_ended_and_what_it_held_comes_as_one_group():
    timeline = Timeline(FILE)
    causes = [timeline.emit("db_down", name)[0].incident for name in ("one", "two")]
    for source in "abc":
        timeline.emit("workflow_error", "the query has no answer", source=source)
    timeline.command("resolve", causes[0])
    timeline.at(5 * MINUTE).command("resolve", causes[1])
    firsts = [(sent.at, sent.title) for sent in timeline.sent if sent.kind == "first"]
    assert firsts[2:] == [(300, "3 affected: the query has no answer")]


@pytest.mark.parametrize("rules", [[("*", "*")], [("a", "*"), ("b", "*")]], ids=["one rule", "a cycle"])
def test_an_incident_never_holds_itself(rules):
    steps = {"after": "5m", "mention": "@bob"}
    timeline = Timeline(
        {
            "inhibit": [{"while": {"source": cause}, "hold": {"source": held}} for cause, held in rules],
            "defaults": {"channel": ["x", "y"], "severity": "critical", "unacknowledged": steps},
        }
    )
    first = timeline.emit(source="a", message="first")
    timeline.emit(source="b", message="second")
    timeline.emit(source="a", message="first")
    assert [(sent.at, sent.title[-5:]) for sent in timeline.at(6 * MINUTE).sent if sent.kind != "digest"] == [
        *[(0, "first")] * 2,
        *[(300, "first")] * 2,
    ]
    for outcome in first:
        timeline.command("resolve", outcome.incident)
    assert sorted(sent.channel for sent in timeline.sent if sent.title.endswith("second")) == ["x", "y"]


def test_a_reload_begins_and_ends_it():
    timeline = Timeline({})
    timeline.emit("db_down", "cause")
    timeline.reload(FILE).emit("workflow_error", "effect")
    assert causes_told(timeline.at(MINUTE).reload({})) == [(0, "cause"), (MINUTE, "effect")]


def test_it_ends_when_the_record_of_its_cause_is_lost():
    timeline = Timeline(FILE)
    timeline.store.lose(timeline.emit("db_down", "cause")[0].incident)
    timeline.emit("workflow_error", "effect")
    assert causes_told(timeline.at(10 * MINUTE))[1:] == [(MINUTE, "effect")]


def test_a_cause_below_its_threshold_holds_nothing():
    timeline = Timeline({"inhibit": [RULE], "events": {"db_down": {"threshold": {"count": 2}}}})
    timeline.emit("db_down", "cause")
    timeline.emit("workflow_error", "effect")
    assert causes_told(timeline) == [(0, "effect")]
