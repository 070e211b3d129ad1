"""What real programs sent over OTLP, from the request to the posts."""

import base64
import json

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from notif_router import limits
from notif_router.intake import records, senders
from notif_router.sources.traces.runs import runs_in
from notif_router.sources.traces.spans import read_spans
from notif_router.sources.traces.waiting import Waiting
from tests.support.jobs import JobTimeline
from tests.support.timeline import MINUTE
from tests.support.traces import CAPTURED, PROTOBUF, bodies_of, n8n_runs

FROM_SPANS = {
    "n8n_http_node_fails": "too many requests",
    "n8n_code_throws_quoting_data": "is not valid JSON",
    "n8n_code_throws": "Invoice total is missing",
    "n8n_sub_workflow_fails": "Child code failed",
    "n8n_workflow_timeout": "cancelled, by its timeout",
    "n8n_agent_model_402": "Payment required",
    "python_exception": "ValueError",
    "pydantic_ai_tool_fails": "is down",
    "pydantic_ai_without_content": "RuntimeError",
}
FROM_ITEMS = {"n8n_http_node_fails": "Rate limit reached", "n8n_agent_model_402": "Insufficient Balance"}


def runs_of(name):
    waiting = Waiting()
    return [run for body in bodies_of(name) for run in runs_in(read_spans(body, is_json=False), "traced", waiting)]


def send_items(timeline, name):
    """Under another source than the spans, as happens when `connect otlp` was given one."""
    items = [it["item"] for it in CAPTURED[name]["error_items"]]
    events = [records.seal_n8n_item(item, None, "n8n") for item in items]
    timeline.take_sealed(events, records.seal_as_told(items, events))


@pytest.mark.parametrize("name", CAPTURED)
def test_a_failure_is_told_once_and_nothing_else_is_and_no_prompt_is_kept(name):
    timeline, runs = JobTimeline(), runs_of(name)
    timeline.take(runs, "traced")
    posts = [sent.everything for sent in timeline.wait(MINUTE).sent]
    assert [FROM_SPANS[name] in post for post in posts] == [True] * (name in FROM_SPANS), posts
    assert not [it for sealed in senders.seal_items(runs, "traced") for it in sealed if b"PLANTED" in it.payload]


@pytest.mark.parametrize("item_comes_first", [True, False])
@pytest.mark.parametrize("name", [name for name, case in CAPTURED.items() if case["error_items"]])
def test_the_error_item_wins(name, item_comes_first):
    timeline = JobTimeline()
    steps = [lambda: send_items(timeline, name), lambda: timeline.take(runs_of(name), "traced")]
    for step in steps if item_comes_first else reversed(steps):
        step()
        timeline.wait(5)
    (sent,) = timeline.wait(MINUTE).sent
    assert (timeline.incident.event.source, timeline.incident.count) == ("n8n", 1)
    assert FROM_ITEMS.get(name, "") in sent.title
    assert "PLANTED" not in sent.everything


def test_a_run_has_its_items_its_length_and_its_calls():
    def facts(name, *keys):
        return [tuple(run.details[key] for key in keys) for run in runs_of(name)]

    assert facts("n8n_success_5_items", "items", "nodes", "trigger") == [(5, ["Webhook", "Fetch", "Save"], "demand")]
    assert facts("n8n_success_0_items", "items") == [(0,)]
    assert facts("n8n_schedule", "trigger") == [("schedule",)] * 2
    assert [round(seconds) for (seconds,) in facts("n8n_wait_7_seconds", "seconds")] == [7]
    assert [[used[1] for used in usage] for (usage,) in facts("pydantic_ai_cut_off", "usage")] == [[1]]
    assert runs_of("n8n_test_trace") == []


@pytest.mark.parametrize("name", ["n8n_sub_workflow_fails", "pydantic_ai_tool_fails"])
def test_json_with_hexadecimal_ids_says_what_protobuf_says(name):
    (body,) = bodies_of(name)
    request = json_format.MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for span in (it for one in request["resourceSpans"] for scope in one["scopeSpans"] for it in scope["spans"]):
        span |= {key: base64.b64decode(span[key]).hex() for key in ("traceId", "spanId", "parentSpanId") if key in span}
    assert runs_in(read_spans(json.dumps(request).encode(), is_json=True), "traced", Waiting()) == runs_of(name)


@pytest.mark.parametrize(
    ("body", "kind"), [(b"\xff\xff", PROTOBUF), (b"[1]", "application/json"), (b'{"a": 1}', "json")]
)
def test_another_body_is_refused(body, kind):
    with pytest.raises(ValueError, match="expected OTLP traces"):
        read_spans(body, is_json="json" in kind)


def test_one_sources_orphans_push_out_only_its_own(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_SPANS_OF_A_SOURCE", 3)
    waiting = Waiting()
    *nodes, workflow = read_spans(n8n_runs([("Sync", 1, 2, {"Fetch": 4})]), is_json=False)
    orphans = [it for it in read_spans(n8n_runs([("Killed", 1, 2, {})] * 9), is_json=False) if it.sent.parent_span_id]
    for source in ("calm", "noisy"):
        runs_in(nodes, source, waiting)
    runs_in(orphans, "noisy", waiting)
    assert [runs_in([workflow], source, waiting)[0].details["items"] for source in ("calm", "noisy")] == [4, None]


@pytest.mark.parametrize("attribute", ["gen_ai.tool.call.arguments", "gen_ai.tool.name"])
def test_a_tools_error_does_not_give_its_arguments_away(attribute):
    said = {"key": attribute, "value": {"stringValue": '{"who": "Marguerite Dupont"}'}}
    span = {"name": "execute_tool", "attributes": [said], "status": {"code": 2, "message": "no Marguerite Dupont"}}
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
    (run,) = runs_in(read_spans(body, is_json=True), "agent", Waiting())
    assert run.failure["message"] == "no [masked]"
