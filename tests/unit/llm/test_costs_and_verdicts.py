"""Prices are those of genai-prices' data, worked out by hand from its rates."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from notif_router.llm.dialects.request import Asked
from notif_router.llm.judge import judge
from notif_router.llm.reporting import row_of
from notif_router.model.calls import Call
from notif_router.producer.call_record import seal_call
from notif_router.routing.llm_schema import Price
from notif_router.support.periods import period_at
from notif_router.telemetry.rows import priced

MILLION = {"prompt_tokens": 1_000_000, "completion_tokens": 0}
CHOICES = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}


def cost(model, body, *, host="api.example.com", headers=None, own=None):
    verdict = judge(200, headers or {}, json.dumps(CHOICES | {"usage": MILLION} | body).encode(), Asked())
    sealed = seal_call({"model": model, "success": True} | row_of(verdict, {}, host))
    return priced(Call.model_validate_json(sealed.payload), own or {}).cost


def test_what_has_a_price_of_its_own_is_counted():
    searches = {"input_tokens": 0, "output_tokens": 1000, "server_tool_use": {"web_search_requests": 100}}
    audio = MILLION | {"prompt_tokens_details": {"audio_tokens": 500_000}}
    assert cost("gpt-5", {"service_tier": "flex"}) == 0.625
    assert cost("claude-sonnet-4-5", {"usage": searches}) == 1.015
    assert cost("gpt-audio", {"usage": audio}) == 17.25


def test_the_model_that_answered_is_priced_and_a_figure_of_0_is_none():
    assert cost("alias", {"model": "gpt-4o-2024-08-06", "usage": MILLION | {"cost": 0}}) == 2.5
    assert cost("gpt-4o", {"model": "gpt-4o-2024-08-06"}, own={"gpt-4o": Price(input=1, output=1)}) == 1
    assert cost("alias", {}, host="127.0.0.1", headers={"x-litellm-response-cost": "0.75"}) == 0.75
    assert cost("alias", {}, host="127.0.0.1", headers={"x-litellm-response-cost": "0.0"}) is None


@pytest.mark.parametrize("host", ["localhost", "10.0.0.7", "ollama", "gpu.lan", "::1"])
def test_a_model_on_a_private_address_is_free_unless_it_is_priced_or_only_hosted(host):
    assert cost("gpt-oss-120b", {}, host=host) == cost("house-model", {}, host=host) == 0
    assert cost("house-model", {}, host=host, own={"house-*": Price(input=2, output=2)}) == 2
    assert cost("gpt-4o", {}, host=host) == 2.5


def test_a_week_begins_on_monday():
    zone = ZoneInfo("Europe/Paris")
    period = period_at(datetime(2027, 3, 28, 23, tzinfo=zone).timestamp(), "week", zone)
    assert period == (datetime(2027, 3, 22, tzinfo=zone).timestamp(), datetime(2027, 3, 29, tzinfo=zone).timestamp())


SAID = [{"type": "message", "content": [{"text": "Half of it"}]}]
SEARCH_THEN_CALL = [{"type": "server_tool_use"}, {"type": "tool_use", "id": "t", "name": "save", "input": {"a": 1}}]


@pytest.mark.parametrize(
    ("body", "max_tokens", "expected"),
    [
        (
            {"status": "incomplete", "output": SAID, "incomplete_details": {"reason": "max_messages"}},
            None,
            ("truncated", False),
        ),
        (
            {"status": "incomplete", "output": SAID, "incomplete_details": {"reason": "reasoning_deadline_exceeded"}},
            None,
            ("timeout", True),
        ),
        (
            {"status": "failed", "output": [], "error": {"code": "bio_policy", "message": "No."}},
            None,
            ("content_filter", False),
        ),
        (
            {"status": "failed", "output": [], "error": {"code": "misalignment_policy_violation", "message": "No."}},
            None,
            ("content_filter", False),
        ),
        (
            {"status": "failed", "output": [], "error": {"code": "invalid_prompt", "message": "No."}},
            None,
            ("bad_request", False),
        ),
        ({"stop_reason": "max_tokens", "content": [], "usage": {"output_tokens": 0}}, 0, None),
        ({"stop_reason": "tool_use", "content": SEARCH_THEN_CALL, "usage": {"output_tokens": 1500}}, 1024, None),
    ],
)
def test_verdicts_follow_the_clients_own_types(body, max_tokens, expected):
    error = judge(200, {}, json.dumps(body).encode(), Asked.by({"max_tokens": max_tokens})).error
    assert (error and (error.kind, error.retryable)) == expected
