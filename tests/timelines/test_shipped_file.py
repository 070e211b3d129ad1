"""The shipped routing file, and a private route that is added to it."""

import json

import pytest

from notif_router.routing.loading import PACKAGED_FILE
from notif_router.routing.verdicts import verdicts_on
from tests.support.timeline import HOUR, MINUTE, Timeline, event, table

PRIVATE = {"name": "personal", "match": {"source": "hermes-perso*"}, "channel": "perso", "details": False}


def shipped_with(*routes):
    file = json.loads(PACKAGED_FILE.read_text())
    del file["$schema"]
    return file | {"routes": [*file["routes"], *routes]}


@pytest.mark.parametrize(
    ("name", "fields", "times", "first_ping"),
    [
        ("workflow_error", {"kind": "stalled", "step": "PLANTED", "ongoing": True}, 1, 15 * MINUTE),
        ("llm_error", {"times_cut": 3}, 1, 0),
        ("anything", {"severity": "critical"}, 1, 0),
        ("llm_error", {}, 3, 0),
        ("monitor_down", {"monitor": "PLANTED", "ongoing": True}, 1, 15 * MINUTE),
    ],
)
def test_a_private_route_below_the_shipped_ones_takes_its_events_and_keeps_their_pings(name, fields, times, first_ping):
    timeline = Timeline(shipped_with(PRIVATE))
    for _ in range(times):
        timeline.emit(name, "PLANTED", source="hermes-perso", **fields)
    assert timeline.at(HOUR).pings[0] == (first_ping, "@channel")
    assert {(sent.channel, "PLANTED" in sent.everything) for sent in timeline.sent} == {("perso", False)}


def test_the_earlier_route_wins_a_key_and_each_says_what_it_has_set():
    routing = table(shipped_with(PRIVATE | {"mention": "@me"}))
    sent = event(source="hermes-perso", times_cut=3, severity="critical")
    assert routing.route(sent).destinations[0].rule.mention == "@channel"
    assert {it["route"]: tuple(it["sets"]) for it in verdicts_on(routing, sent) if it["matched"]} == {
        "critical": ("mention",),
        "loop": ("severity",),
        "repeats": ("escalate",),
        "personal": ("channel", "details"),
    }


@pytest.mark.parametrize(
    "file",
    [
        shipped_with(PRIVATE | {"severity": "critical"}),
        shipped_with() | {"events": {"anything": {"severity": "critical"}}},
    ],
)
def test_what_the_file_makes_critical_pings_at_once(file):
    timeline = Timeline(file)
    timeline.emit("anything", "It broke", source="hermes-perso")
    assert timeline.pings == [(0, "@channel")]
    assert verdicts_on(table(file), event("anything", source="hermes-perso"))[1]["sets"] == ["mention"]


def test_a_route_that_says_not_to_continue_ends_the_search_without_a_channel():
    routing = table({"routes": [{"match": {"source": "keep"}, "continue": False}, {"drop": True}]})
    assert [routing.route(event(source=source)).channels for source in ("keep", "other")] == [["system-errors"], []]
