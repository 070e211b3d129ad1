import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.routing.matching import compile_test
from tests.support.timeline import event, table


def places(routing, sent):
    return [(it.channel, it.rule.severity) for it in table(routing).route(sent).destinations]


@pytest.mark.parametrize(
    ("wanted", "passing", "failing"),
    [
        ("quota", ["quota", "QUOTA", ["auth", "quota"]], ["quotas", None, ""]),
        (429, [429, "429", 429.0], [4290, True]),
        ("429", [429], [42]),
        (True, [True, "true"], [1, False]),
        ("hermes-*", ["Hermes-perso", "hermes-"], ["my-hermes-perso", None]),
        ("5??", [503], [50, 5030]),
        ("[a]*", ["[a] x"], ["a x"]),
        ("*", ["", "two\nlines", 0], [None]),
        (["a", {"min": 5}], ["a", 6], ["b", None]),
        ({"regex": "^health"}, ["healthcheck"], ["unhealthy", "Health", None]),
        ({"not": ["a", "b"]}, ["c", None], ["A"]),
        ({"min": 500, "max": "599"}, [500, "503", 599], [499, 600, "soon", None, True, "nan"]),
        ({"min": "error"}, ["error", "critical"], ["warning", None]),
        ({"exists": True}, [0, "", False], [None]),
        ({"exists": "false"}, [None], [0]),
    ],
)
def test_tests(wanted, passing, failing):
    test = compile_test(wanted)
    assert [value for value in passing + failing if test(value)] == passing


@given(st.text("ab*?.[]\\", min_size=1, max_size=6), st.text("abAB.[]\\", max_size=6))
def test_a_glob_agrees_with_its_plain_meaning(glob, value):
    pattern = "".join({"*": ".*", "?": "."}.get(char, re.escape(char)) for char in glob)
    assert compile_test(glob)(value) == bool(re.fullmatch(pattern, value, re.IGNORECASE))


literals = st.integers() | st.booleans() | st.text(max_size=5)


@given(st.lists(literals, max_size=3), st.none() | literals)
def test_a_list_is_any_of_its_items_and_not_is_its_opposite(items, value):
    expected = any(compile_test(item)(value) for item in items)
    assert (compile_test(items)(value), compile_test({"not": items})(value)) == (expected, not expected)


def test_patterns_that_would_backtrack_for_ever_finish():
    assert not compile_test({"regex": "^(a+)+$"})("a" * 60_000 + "!")
    assert not compile_test("*a" * 30 + "b")("a" * 60_000)


def test_keys_reach_fields_and_their_insides():
    sent = event(kind="quota", usage={"tokens": [5]}, **{"http.status": 429})
    keys = ("source", "kind", "fields.kind", "usage.tokens.0", "http.status", "fields.source", "kind.deeper")
    assert [sent.value_of(key) for key in keys] == ["app", "quota", "quota", 5, 429, None, None]


def test_the_shipped_file():
    assert places(None, event("llm_error")) == places(None, event("workflow_error")) == [("system-errors", "error")]
    (business,) = table().route(event("invoice_paid", audience="business")).destinations
    assert (business.channel, business.rule.severity, business.rule.fold) == ("business", "info", False)
    assert not business.undeclared


def test_a_match_ends_the_search_unless_it_continues():
    routes = [{"channel": "a", "continue": True}, {"match": {"kind": "quota"}, "channel": "b"}]
    assert table({"routes": routes}).route(event(kind="quota")).channels == ["a", "b"]
    assert table({"routes": routes}).route(event()).channels == ["a", "system-errors"]


def test_drop_keeps_earlier_destinations():
    routes = [{"channel": "a", "continue": True}, {"name": "noise", "drop": True, "continue": True}, {"channel": "b"}]
    routing = table({"routes": routes}).route(event())
    assert (routing.channels, routing.dropped_by) == (["a"], "noise")


def test_severity_comes_from_route_then_producer_then_event_then_defaults():
    routing = {
        "defaults": {"severity": "info"},
        "events": {"declared": {"severity": "warning", "channel": "ops"}},
        "routes": [{"match": {"kind": "quota"}, "severity": "critical"}],
    }
    assert places(routing, event("other")) == [("system-errors", "info")]
    assert places(routing, event("declared")) == [("ops", "warning")]
    assert places(routing, event("declared", severity="error")) == [("ops", "error")]
    assert places(routing, event("declared", severity="error", kind="quota")) == [("ops", "critical")]


def test_routes_see_the_event_as_sent_and_the_first_destination_for_a_channel_wins():
    routes = [
        {"severity": "critical", "channel": ["system-errors", "a"], "continue": True},
        {"match": {"severity": "critical"}, "channel": "never"},
    ]
    assert places({"routes": routes}, event()) == [("system-errors", "critical"), ("a", "critical")]


def test_null_switches_off_what_an_earlier_level_set():
    routing = {"defaults": {"escalate": {"after": 2}, "mention": "here"}, "routes": [{"escalate": None}]}
    rule = table(routing).route(event()).destinations[0].rule
    assert (rule.escalate, rule.mention) == (None, "@here")


def test_an_event_is_undeclared_unless_listed_or_matched():
    assert [table().route(event(name)).destinations[0].undeclared for name in ("llm_error", "odd")] == [False, True]


@pytest.mark.parametrize(
    "workflow",
    ["notify_system", "notify_business", "mattermost_post_message", "error_handler", "notify_system1",
     "notify_system (2)", "Notify System copy", "error-handler-1"],
)  # fmt: skip
def test_e5_a_failure_of_the_delivery_chain_goes_nowhere(workflow):
    routing = table().route(event("workflow_error", workflow=workflow))
    assert routing.channels == []
    assert "E5" in routing.suppressed


@pytest.mark.parametrize("workflow", ["notify_system_admins", "error_handler_report", "my_notify_system"])
def test_e5_spares_workflows_that_only_resemble_the_chain(workflow):
    assert table().route(event("workflow_error", workflow=workflow)).channels == ["system-errors"]


def test_e6_only_a_manual_run_is_suppressed():
    assert "E6" in table().route(event(mode="manual")).suppressed
    assert table().route(event(mode="test")).channels == ["system-errors"]


def test_what_may_escalate_to_critical_has_the_steps_of_a_critical_and_keeps_its_lesser_ones():
    routes = [
        {
            "match": {"severity": "critical"},
            "unacknowledged": [{"after": "5m", "mention": "@duty", "severity": "error"}],
        },
        {"match": {"kind": "stalled"}, "unacknowledged": [{"after": "1h", "mention": "@bob", "severity": "error"}]},
    ]
    defaults = {"escalate": {"after": 3}, "unacknowledged": [{"after": "15m", "mention": "@channel"}]}
    routing = table({"defaults": defaults, "routes": routes})

    def steps(**fields):
        (destination,) = routing.route(event(**fields)).destinations
        return [(step.mention, step.severity) for step in destination.rule.steps]

    assert steps() == [("@duty", "critical")]
    assert steps(kind="stalled") == [("@bob", "error"), ("@duty", "critical")]


_FOR_CRITICALS = {
    "match": {"severity": "critical"},
    "mention": "@alice",
    "unacknowledged": [{"after": "5m", "channel": "phone"}],
}
_ESCALATES = {"escalate": {"after": 3, "mention": "@here"}, "channel": ["errors", "audit"]}


def _called_by(rule):
    return [step.mention or step.channel[0] for step in rule.steps]


@pytest.mark.parametrize("channel", [{}, {"channel": ["ops", "automation"]}, {"channel": "ops", "continue": True}])
def test_an_escalation_calls_whoever_the_route_for_criticals_does_and_the_phone_only_once(channel):
    routing = table({"defaults": _ESCALATES, "routes": [_FOR_CRITICALS | channel]}).route(event())
    assert routing.channels == ["errors", "audit"]
    assert [_called_by(it.rule) for it in routing.destinations] == [["phone"], []]
    assert {(it.rule.mention, it.rule.escalate.mention) for it in routing.destinations} == {(None, "@here @alice")}


def test_what_a_route_makes_critical_keeps_its_own_calls_beside_those_of_a_route_with_other_channels():
    steps = [{"after": "1m", "mention": "@bob"}]
    billing = {"match": {"kind": "quota"}, "channel": "billing", "severity": "critical", "unacknowledged": steps}
    routing = table({"routes": [_FOR_CRITICALS | {"channel": "ops"}, billing]})
    (place,) = routing.route(event(kind="quota")).destinations
    assert (place.channel, place.rule.mention, _called_by(place.rule)) == ("billing", "@alice", ["@bob", "phone"])
    (place,) = routing.route(event()).destinations
    assert (place.rule.mention, place.rule.steps) == (None, ())


@pytest.mark.parametrize(("match", "called"), [({"kind": "private"}, []), ({"severity": "error"}, ["phone"])])
def test_an_escalation_calls_nobody_whom_the_search_would_not_have_reached_for_a_critical(match, called):
    routes = [{"match": match, "channel": "first"}, _FOR_CRITICALS | {"channel": "ops"}]
    sent = event(kind="private").model_copy(update={"severity": "error"})
    (place,) = table({"defaults": _ESCALATES, "routes": routes}).route(sent).destinations
    assert (place.channel, _called_by(place.rule)) == ("first", called)
