"""The bodies in hermes_turns.jsonl were recorded from Hermes 0.19.0. Their requests keep only roles and the prompt."""

import json

import pytest

from notif_router.sources.hermes.hook import hermes_event
from tests.hermes.reading import hook_events, kinds, log_events
from tests.support.cases import cases

TURNS = {case["id"]: case for case in cases("hermes_turns")}
RETRIED = "Hermes will try again"
QUESTION = {"role": "user", "content": "PLANTED is my name"}


def answer_to(**extra):
    defaults = {"retry_count": 0, "max_retries": 3, "retryable": True, "request": {"body": {"messages": [QUESTION]}}}
    return hermes_event({"hook_event_name": "api_request_error", "extra": defaults | extra})


def what_routes_match_on(event):
    return [event["event"], *map(event["fields"].get, ("kind", "model", "status"))]


@pytest.mark.parametrize("name", TURNS)
def test_a_recorded_turn_gives_its_one_event_or_none(name):
    expected = TURNS[name]["kinds"]["hook"]
    events = hook_events(TURNS[name]["hook"])
    assert kinds(events) == ([expected] if expected else [])
    assert "PLANTED" not in json.dumps(events)


@pytest.mark.parametrize("place", ["console", "agent.log"])
@pytest.mark.parametrize("name", ["overflow", "413", "output cap", "400", "401", "402", "429", "503", "stale stream"])
def test_the_hook_and_the_log_describe_a_failure_alike(name, place):
    (from_the_hook,) = hook_events(TURNS[name]["hook"])
    (from_the_log,) = log_events(TURNS[name][place])
    assert what_routes_match_on(from_the_hook) == what_routes_match_on(from_the_log)


@pytest.mark.parametrize(("length", "is_retried"), [(7, False), (8, True)])
def test_an_overflow_is_final_when_there_is_nothing_to_summarise(length, is_retried):
    whole = {"body": {"messages": [{"role": "system", "content": '"role": "user"'}, *[QUESTION] * length]}}
    cut = {"_truncated": True, "preview": json.dumps(whole)}
    answers = [answer_to(reason="context_overflow", request=request) for request in (whole, cut)]
    assert [answer == RETRIED for answer in answers] == [is_retried] * 2


def test_a_413_with_an_image_is_retried_without_it():
    screenshot = {"role": "tool", "content": [{"type": "image_url", "image_url": {"url": "data:"}}]}
    assert answer_to(reason="payload_too_large", request={"body": {"messages": [screenshot]}}) == RETRIED


def test_an_output_cap_is_final_however_long_the_conversation_is():
    error = {"message": "max_tokens must be at most 8192"}
    event = answer_to(reason="context_overflow", error=error, request={"body": {"messages": [QUESTION] * 20}})
    assert event["fields"]["kind"] == "bad_request"


def test_a_mistake_in_hermess_own_request_is_final_at_the_first_attempt():
    assert answer_to(reason="unknown", error={"type": "ValueError", "message": "no"})["fields"]["kind"] == "bad_request"
    assert answer_to(error={"type": "TypeError", "message": "'NoneType' object is not iterable"}) == RETRIED


def test_the_providers_words_are_kept_only_when_the_whole_prompt_can_be_masked():
    failed = {"retryable": False, "status_code": 400, "error": {"message": "Bad value: PLANTED is my name"}}
    assert answer_to(**failed)["message"] == "Bad value: [masked]"
    cut = {"body": {"messages": [{"role": "user", "content": "Hello...[truncated 9000 chars]"}]}}
    assert "Bad value" not in answer_to(**failed, request=cut)["message"]
