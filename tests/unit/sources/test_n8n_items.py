"""Items of the Error Trigger, as the router reads them."""

import json
import time

import pytest

from notif_router.llm.dialects.request import Asked
from notif_router.llm.judge import judge
from notif_router.sources.n8n.items import n8n_event
from tests.support.cases import cases

LANGCHAIN = "@n8n/n8n-nodes-langchain."
MEGABYTES = 30


def item(node_type="n8n-nodes-base.httpRequest", *, request=None, parameters=None, **error):
    node = {"name": "Step", "type": node_type, "parameters": parameters or {}}
    error = {"message": "It failed", "node": node, "context": {"request": request}} | error
    return {"execution": {"id": "7", "error": error, "mode": "trigger"}, "workflow": {"id": "w", "name": "Shop"}}


@pytest.mark.parametrize("case", cases("n8n_agent_failures"), ids=lambda case: case["id"])
def test_an_agents_failure_has_the_kind_that_the_library_gives_the_same_reply(case):
    ours = judge(case["reply"]["status"], {}, case["reply"]["body"].encode(), Asked()).error
    assert n8n_event(case["payload"])["fields"]["kind"] == ours.kind


def test_the_providers_words_come_before_the_stock_sentence():
    (case,) = (it for it in cases("n8n_agent_failures") if it["id"] == "402-insufficient-balance")
    assert n8n_event(case["payload"])["message"].startswith("Insufficient Balance — Payment required")


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        (item(LANGCHAIN + "agent", message="402 Insufficient Balance"), "quota"),
        (item(LANGCHAIN + "agent", message="Insufficient Balance"), "quota"),
        (item(LANGCHAIN + "chainLlm", message="Error fetching: [503 Service Unavailable] Try later"), "provider_error"),
        (item(LANGCHAIN + "agent", message="Authorization failed - please check your credentials"), "auth"),
        (item(LANGCHAIN + "agent", message="terminated", description="other side closed"), "network"),
        (item(LANGCHAIN + "lmChatOllama", message="fetch failed"), "network"),
        (item(LANGCHAIN + "lmChatGroq", message="Request timed out."), "timeout"),
        (item(LANGCHAIN + "openAi", httpCode="429", description="Too many requests. Try again in 2h."), "quota"),
        (item(httpCode="402", request={"uri": "https://api.deepseek.com/chat/completions"}), "quota"),
        (item(httpCode="401", request={"uri": "https://example.com/v1/messages", "body": {"model": "m"}}), "auth"),
        (item(httpCode="401", request={"uri": "https://example.com/v1/messages", "body": {"to": "me"}}), None),
        (item("n8n-nodes-base.stripe", httpCode="402", description="Insufficient Balance"), None),
        (item(LANGCHAIN + "vectorStorePinecone", httpCode="401"), None),
        (item(LANGCHAIN + "toolHttpRequest", httpCode="429"), None),
        (item(LANGCHAIN + "agent", message="No prompt specified"), None),
        (item(LANGCHAIN + "lmChatOpenAi", message="Could not get parameter"), None),
    ],
)
def test_only_a_failure_of_a_model_has_a_kind(given, kind):
    assert n8n_event(given)["fields"].get("kind") == kind


@pytest.mark.parametrize(
    "make_value",
    [
        lambda: "iVBOR/w0+K" * (MEGABYTES * 100_000),
        lambda: "some word " * (MEGABYTES * 100_000),
        lambda: "one line\n" * (MEGABYTES * 100_000),
        lambda: [{"note": "a b"}] * (MEGABYTES * 60_000),
        lambda: {"type": "Buffer", "data": [137] * (MEGABYTES * 250_000)},
    ],
    ids=["image", "prose", "lines", "rows", "bytes"],
)
def test_a_huge_item_is_read_quickly_wherever_its_bulk_is(make_value):
    value = make_value()
    reason = "The service could not read the file. " * 20
    in_the_request = item(description=reason, request={"body": value}, parameters={"body": value})
    in_the_error = item(LANGCHAIN + "agent", message=value, description=value, messages=[value], cause=value)
    started = time.process_time()
    events = [n8n_event(in_the_request), n8n_event(in_the_error)]
    assert time.process_time() - started < 1
    assert "could not read the file" in events[0]["message"]
    assert len(json.dumps(events)) < 50_000


def test_a_quotation_from_the_clipped_part_of_a_request_is_masked():
    filler = "some word " * 100_000
    prompt = f"{filler} the salary of PLANTED Dupont, account PLANTED-4711 {filler}"
    reason = 'Cannot read "salary of PLANTED Dupont" near PLANTED-4711 in the input, after PLANTED Dupont'
    message = n8n_event(item(description=reason, request={"body": {"prompt": prompt}}))["message"]
    assert "PLANTED" not in message
    assert "Cannot read" in message


def test_a_clipped_request_that_never_arrived_keeps_its_cause():
    cause, body = "connect ECONNREFUSED 10.0.0.5:8443", {"prompt": "some word " * 100_000}
    assert cause in n8n_event(item(description=cause, request={"body": body}))["message"]


def test_a_prompt_after_a_large_image_is_still_masked():
    body = {"image": "iVBOR/w0+K" * 200_000, "prompt": "describe the house of Jean Dupont"}
    reason = "Invalid 'image_url.url' for the house of Jean Dupont"
    message = n8n_event(item(description=reason, request={"body": body}))["message"]
    assert message == "It failed — Invalid 'image_url.url' for [masked]"


def test_a_crash_has_a_cause_and_counts_once_though_n8n_sends_it_again():
    errors = [{"name": "WorkflowCrashedError"}, {"name": "WorkflowCrashedError", "message": "Workflow did not finish"}]
    first, again = (n8n_event({"execution": {"id": "7", "error": it}, "workflow": {"name": "w"}}) for it in errors)
    assert (first, first["message"]) == (again, "n8n stopped during this run, perhaps for lack of memory")
