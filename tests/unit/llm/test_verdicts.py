"""Replies as providers send them, over real HTTP. The cases here are model-written and model-labelled."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router import agent_call
from notif_router.llm.dialects.reader import ReplyReader
from notif_router.llm.dialects.request import Asked
from notif_router.llm.faults import stops_short
from notif_router.llm.judge import judge, judge_read
from tests.support import dialects
from tests.support.cases import cases
from tests.support.provider import answer, failure, reply, stream
from tests.support.service import REPOSITORY

CASES = [json.loads(line) for line in (REPOSITORY / "tests/cases/llm_replies.jsonl").read_text("utf-8").splitlines()]


def tool(arguments, name="write"):
    return [{"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}]


def delta(finish_reason=None, **parts):
    return {"choices": [{"index": 0, "delta": parts, "finish_reason": finish_reason}]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_e2_each_case_gets_its_verdict(provider, alerts, case):
    provider.will(case)
    result, expected = agent_call("Hello", model="m", stream=case["stream"], retries=0), case["expect"]
    assert (result.success, result.content) == (expected["success"], expected.get("content"))
    if not result.success:
        assert (result.error.kind, result.error.retryable) == (expected["kind"], expected["retryable"])
    assert [alert.fields["kind"] for alert in alerts] == ([] if result.success else [expected["kind"]])
    assert "sample prompt excerpt" not in json.dumps(alerts)


@pytest.mark.parametrize(
    ("planned", "kind", "retryable"),
    [
        (
            failure(429, "You exceeded your current quota, check your billing.", code="insufficient_quota"),
            "quota",
            False,
        ),
        (failure(403, "Key limit exceeded (monthly limit)."), "quota", False),
        (failure(403, "Your team has used all available credits or reached its spending limit."), "quota", False),
        (failure(400, "Your credit balance is too low to access the API."), "quota", False),
        (failure(429, "Rate limit reached on tokens per day (TPD). Try again in 7m."), "quota", False),
        (failure(429, "Rate limit reached on requests per min (RPM). Add a payment method."), "rate_limited", True),
        (failure(429, "Too many tokens, please wait before trying again."), "rate_limited", True),
        (failure(429, "Rate limit exceeded. Add 10 credits to unlock more."), "rate_limited", True),
        (
            failure(413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9,100"),
            "rate_limited",
            False,
        ),
        (failure(403, "Your organization has reached its monthly limit of $100."), "quota", False),
        (failure(429, "Project budget limit reached."), "quota", False),
        (failure(429, "A Trial key is limited to 1000 API calls / month. See higher rate limits."), "quota", False),
        (failure(400, "Your account balance is zero."), "quota", False),
        (failure(400, "The API key you provided is incorrect."), "auth", False),
        (failure(500, "Requested tokens (5000) exceed the model's limit of 4096"), "context_length", False),
        (failure(429, "You exceeded your current quota, limit: 10. Please retry in 34.2s."), "rate_limited", True),
        (failure(429, "Requests per hour limit exceeded", code="request_quota_exceeded"), "rate_limited", True),
        (failure(503, "no available balancer backends"), "provider_error", True),
        (failure(500, "The moderation service is temporarily unavailable."), "provider_error", True),
        (failure(400, "Unknown parameter: 'safety_settings'"), "bad_request", False),
        (failure(500, "error parsing tool call: raw='{PLANTED', err=unexpected end of JSON input"), "truncated", False),
        (failure(500, "Failed to parse input at pos 12: PLANTED"), "provider_error", True),
        (reply('{"choices": [{"message": {"content": "PLANTED', 502), "provider_error", True),
        (reply({"code": 200, "success": False, "msg": "Insufficient balance"}), "quota", False),
        (reply({"candidates": [{"finishReason": "MAX_TOKENS"}]}), "truncated", False),
        (reply("", 429), "rate_limited", True),
        (failure(400, "Incorrect API key provided: xa***9z."), "auth", False),
        (failure(500, "AuthenticationError: invalid x-api-key"), "auth", False),
        (reply({"detail": "Not authenticated"}, 401), "auth", False),
        (reply("<html><title>Just a moment...</title></html>", 403), "auth", False),
        (failure(400, "prompt is too long: 210000 tokens > 200000 maximum"), "context_length", False),
        (
            reply({"object": "error", "message": "This model's maximum context length is 4096."}, 400),
            "context_length",
            False,
        ),
        (failure(400, "The input token count (1200000) exceeds the maximum allowed."), "context_length", False),
        (
            failure(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
            "content_filter",
            False,
        ),
        (failure(400, "max_tokens is too large: 99999."), "bad_request", False),
        (failure(404, "The model `m` does not exist."), "bad_request", False),
        (reply("", 301, {"location": "/elsewhere"}), "bad_request", False),
        (failure(400, "Failed to call a function.", code="tool_use_failed"), "malformed", True),
        (reply("<html><h1>502 Bad Gateway</h1></html>", 502), "provider_error", True),
        (reply("upstream request timeout", 504), "timeout", True),
        (reply([{"error": {"code": 503, "message": "The model is overloaded."}}]), "provider_error", True),
        (reply({"code": 401, "msg": "token expired"}), "auth", False),
        (reply("<!doctype html><title>Sign in</title>"), "malformed", True),
        (reply('{"choices": [{"message": {"content": "PLANTED'), "malformed", True),
        (reply({"choices": None}), "empty", True),
        (answer(" \n"), "empty", True),
        (answer("PLANTED", "MAX_TOKENS"), "truncated", False),
        (answer("PLANTED", "model_length"), "context_length", False),
        (answer(None, "SAFETY"), "content_filter", False),
        (answer(None, "tool_calls", tool_calls=tool('{"a": [1, tru')), "truncated", False),
        (answer(None, "tool_calls", {"completion_tokens": 100}, tool_calls=tool("{}")), "truncated", False),
        (stream("PLANTED", {"error": {"message": "Rate limit exceeded", "code": 429}}, "[DONE]"), "rate_limited", True),
        (
            reply('event: error\ndata: {"type": "overloaded_error", "message": "Overloaded"}\n\n'),
            "provider_error",
            True,
        ),
        (stream("PLANTED", then="cut"), "truncated", True),
        (stream("[DONE]"), "empty", True),
        (reply('{"choices', then="cut"), "network", True),
        (reply("", then="flood"), "malformed", False),
    ],
)
def test_other_faults_of_the_same_kinds(provider, alerts, planned, kind, retryable):
    provider.will(planned)
    error = agent_call("Hello", model="m", max_tokens=100, retries=0).error
    assert (error.kind, error.retryable) == (kind, retryable)
    assert error.message
    assert "PLANTED" not in json.dumps(alerts)


def test_the_real_reason_is_dug_out(provider, alerts):
    expected = {
        "openrouter-200-rate-limited": "This model is rate-limited upstream for now.",
        "openrouter-400-nested-raw": "The requested output format cannot be used with these messages.",
        "mistral-422-message-object": "body.max_completion_tokens: This field is not accepted.",
        "cloudflare-524-html": "llm.example.com | 524: A timeout occurred",
        "minimax-200-base-resp": "insufficient balance",
    }
    for case in (case for case in CASES if case["id"] in expected):
        provider.will(case)
        assert agent_call("Hello", model="m", retries=0).error.message == alerts[-1].message == expected.pop(case["id"])
    assert not expected


def test_streamed_tool_calls_are_joined_with_or_without_an_index(provider, alerts):
    def piece(**call):
        return delta(
            tool_calls=[call | {"function": {key: call.pop(key) for key in ("name", "arguments") if key in call}}]
        )

    indexed = [
        piece(index=0, id="a", name="f"),
        piece(index=1, id="b", name="g", arguments="{}"),
        piece(index=0, arguments="[1]"),
    ]
    bare = [piece(id="a", name="f", arguments="["), piece(arguments="1]"), piece(id="b", name="g")]
    for pieces in (indexed, bare):
        provider.will(stream(*pieces, delta("tool_calls"), "[DONE]"))
        calls = agent_call("Hello", model="m", stream=True).tool_calls
        assert [(it.id, it.function.name, it["function"]["arguments"]) for it in calls] == [
            ("a", "f", "[1]"),
            ("b", "g", "{}"),
        ]


def test_a_stream_left_open_after_its_end_and_text_at_the_cap_are_successes(provider, alerts):
    provider.will(stream("a\u2028", "é", "[DONE]", then="hold"), answer(usage={"completion_tokens": 9}))
    assert agent_call("Hello", model="m", stream=True).content == "a\u2028é"
    assert agent_call("Hello", model="m", max_tokens=9).success


@pytest.mark.parametrize(
    ("planned", "content"),
    [
        (answer(None, tool_calls=[{"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}}]), None),
        (answer(None, audio={"id": "a"}), None),
        (
            reply({"choices": [{"index": 1, "message": {"content": "a"}}], "error": {"code": 0, "message": "success"}}),
            "a",
        ),
        (
            stream(*({"choices": [{"index": at, "delta": {"content": it}}]} for at, it in enumerate("abc")), "[DONE]"),
            "abc",
        ),
    ],
)
def test_unusual_replies_that_are_good(provider, alerts, planned, content):
    provider.will(planned)
    result = agent_call("Hello", model="m", retries=0)
    assert (result.success, result.content) == (True, content)


def test_every_beginning_of_valid_json_stops_short():
    whole = json.dumps({"a": [1.5e-30, -2, True, False, None], "é😀": {"b": 'x"\\\n'}})
    assert [size for size in range(1, len(whole)) if not stops_short(whole[:size])] == []


KEYS = ["choices", "message", "delta", "content", "tool_calls", "function", "arguments", "error", "usage"]
KEYS += ["finish_reason", "index", "type", "text", "code"]
shapes = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "text", "error", "length", "{"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@given(st.sampled_from([200, 400]), shapes, st.sampled_from(["{}", '{{"choices": [{}]}}', "data: {}\n\n"]))
def test_any_shape_of_reply_gets_a_verdict(status, shape, frame):
    verdict = judge(status, {}, frame.format(json.dumps(shape)).encode(), Asked(5, frozenset(["lookup"])))
    assert bool(verdict.error) != bool(verdict.content or verdict.tool_calls)


LOOKUP = [{"type": "function", "function": {"name": "lookup"}}]
THOUGHT = {"prompt_tokens": 20, "completion_tokens": 500, "completion_tokens_details": {"reasoning_tokens": 500}}


@pytest.mark.parametrize("case", cases("llm_replies_with_tools"), ids=lambda case: case["id"])
def test_each_reply_to_a_request_with_tools_gets_its_verdict(provider, alerts, case):
    provider.will(case)
    error = agent_call("Hello", model="m", tools=LOOKUP, retries=0).error
    assert (error and error.kind) in (case["expect"]["kind"] or [None])


@pytest.mark.parametrize(
    ("text", "is_leaked"),
    [
        ('I will check.\n<tool_call>\n{"name": "lookup", "arguments": {}}\n</tool_call>', True),
        ("<tool_call><function=lookup><parameter=q>a</parameter></function></tool_call>", True),
        ('[TOOL_CALLS][{"name": "lookup", "arguments": {}}]', True),
        ('<|python_tag|>{"name": "lookup", "parameters": {}}', True),
        ('{"name": "lookup", "arguments": {"q": "a"}}', True),
        ('{"name": "Alice", "arguments": 3}', False),
        ('It looks like this:\n```\n<tool_call>{"name": "lookup"}</tool_call>\n```', False),
        ('Qwen writes <tool_call>{"name": "lookup"}</tool_call> for each call.', False),
        ("A call ends with </tool_call>", False),
        ('<tool_call>\n{"name": "lookup", "arguments": {}}\n</tool_call>\nI have looked it up.', True),
        ("<function=lookup>\n<parameter=q>a", True),
        ('[{"name": "lookup", "arguments": {}}]', True),
        ('<tool_call>{"name": "lookup"}</tool_call> is what Qwen writes.', False),
        ('The model wrote <tool_call>{"name": "lookup"} and no closing tag. See [1]', False),
        ('An example:\n\n<tool_call>{"name": "get_weather", "arguments": {}}</tool_call>', False),
        ("The reasoning ends at the tag </think>", False),
        ("<think> is the tag that opens a reasoning block.", False),
    ],
)
def test_a_leaked_tool_call_fails_only_when_tools_were_offered(provider, alerts, text, is_leaked):
    provider.will(answer(text))
    results = [agent_call("Hello", model="m", tools=tools, retries=0).success for tools in (LOOKUP, None)]
    assert results == [not is_leaked, True]


@pytest.mark.parametrize(
    ("planned", "kind", "advice"),
    [
        (answer("<think>a</think>\n<think>b</think>"), "empty", "only reasoning"),
        (answer("So", "length", {"prompt_tokens": 7168, "completion_tokens": 1024}), "context_length", "Shorten"),
        (answer("So", "length", {"prompt_tokens": 2500, "completion_tokens": 1500}), "truncated", "in parts"),
        (answer("a a a a", "repetition"), "malformed", "repetition"),
        (answer("", "length", THOUGHT), "truncated", "reasoning effort"),
        (answer("<think>So", "length"), "truncated", "reasoning effort"),
        (answer("So", "length", {"prompt_tokens": 499, "completion_tokens": 13}), "context_length", "Shorten"),
        (answer("So", "length", {"prompt_tokens": 8192, "completion_tokens": 8192}), "truncated", "in parts"),
        (answer("", "length", tool_calls=tool("{", "write_file")), "truncated", "call to write_file at 9 tokens"),
        (failure(429, "Too many requests. Try again in 2h 5m."), "quota", "2h"),
    ],
)
def test_the_kind_and_the_advice_fit_the_cause(provider, alerts, planned, kind, advice):
    provider.will(planned)
    error = agent_call("Hello", model="m", max_tokens=16_384, retries=0).error
    assert (error.kind, advice in error.message) == (kind, True), error


@pytest.mark.parametrize(("said", "seconds"), [("4.2s", 4.2), ("1m3.5s", 63.5), ("250ms", 0.25), ("20 seconds", 20)])
def test_a_wait_that_the_body_asks_for_is_read(said, seconds):
    planned = failure(429, f"Rate limit reached. Please try again in {said}.")
    assert judge(429, {}, planned["body"].encode(), Asked()).retry_after == seconds


@pytest.mark.parametrize("name", dialects.REPLIES)
def test_each_dialect_gets_its_verdict(name):
    _, planned, _, kind = dialects.REPLIES[name]
    verdict = judge(planned["status"], {}, planned["body"].encode(), Asked())
    assert (verdict.error and verdict.error.kind, verdict.content) == (kind, None if kind else "Done.")
    assert verdict.facts == ({"tool": "write_file", "tokens": 9} if name.endswith("cut") else {})


ALL_REPLIES = [*CASES, *(planned for _, planned, _, _ in dialects.REPLIES.values())]


@given(st.sampled_from(ALL_REPLIES), st.integers(1, 40), st.sampled_from(["\n", "\r\n"]))
def test_a_reply_reads_the_same_however_its_bytes_come(planned, size, line_end):
    body, reader = planned["body"].replace("\r\n", "\n").replace("\n", line_end).encode(), ReplyReader()
    for start in range(0, len(body), size):
        reader.feed(body[start : start + size])
    assert judge_read(planned["status"], {}, reader, Asked()) == judge(planned["status"], {}, body, Asked())
