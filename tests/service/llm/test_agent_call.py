import asyncio
import json
import signal
import threading
from functools import partial

import openai
import pytest

from notif_router import (
    CallFailedError,
    agent_call,
    agent_call_async,
    error_handler,
    generate_in_parts,
    guard,
    log_llm_call,
)
from notif_router.producer import api, call_record
from tests.support.provider import USAGE, answer, failure, reply, stream
from tests.support.service import free_port
from tests.support.waiting import wait_until

SOON = {"retry-after-ms": "1"}
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def test_e1_a_failure_is_one_result_one_row_and_one_alert(provider, told):
    provider.will(failure(503, "No capacity.", SOON))
    with error_handler("report"):
        result = agent_call("Hello", model="m", source="agent")
    (event,), (row,) = told()
    assert (result.success, result.attempts, len(provider.requests)) == (False, 3, 3)
    assert (event["event"], event["source"], event["message"]) == ("llm_error", "agent", "No capacity.")
    expected = {"kind": "provider_error", "model": "m", "status": 503, "latency_ms": result.latency_ms, "attempts": 3}
    assert event["fields"] == expected
    assert (row["success"], row["error_kind"], "total_tokens" in row) == (False, "provider_error", False)


def test_e1_a_failure_that_is_then_raised_is_not_reported_again(provider, alerts):
    provider.will(failure(401))
    with pytest.raises(CallFailedError, match="auth: It failed"), error_handler("outer"), error_handler("inner"):
        agent_call("Hello", model="m").raise_for_error()
    assert [alert.event for alert in alerts] == ["llm_error"]


def test_e3_failure_and_success_have_the_same_shape(provider, alerts):
    provider.will(answer("Hi"), answer("cut", "length"))
    success, cut = agent_call("Hello", model="m", max_tokens=50), agent_call("Hello", model="m")
    assert vars(success).keys() == vars(cut).keys()
    assert (success.success, success.content, success.usage, success.error) == (
        True,
        "Hi",
        USAGE | {"cost": 0},
        None,
    )
    assert (cut.success, cut.content, cut.usage, cut.error.kind, cut.attempts) == (False, None, None, "truncated", 1)
    assert "write the output in parts" in alerts[0].message
    sent = {"max_tokens": 50, "path": "/v1/chat/completions", "authorization": "Bearer PLANTED-key"}
    assert provider.requests[0] == HELLO | sent


def test_e4_a_failure_to_log_or_notify_never_hides_the_result(provider, monkeypatch, swallowed):
    monkeypatch.setenv("ROUTER_HOME", "/dev/null/home")
    provider.will(answer(), failure(401), answer(), failure(401))
    assert [agent_call("Hello", model="m").success for _ in range(2)] == [True, False]
    assert swallowed == []
    monkeypatch.setattr(api, "emit", None)
    monkeypatch.setattr(call_record, "record_call", None)
    assert [agent_call("Hello", model="m").success for _ in range(2)] == [True, False]


def test_e7_a_weak_answer_moves_to_a_better_model_and_alerts_nobody(provider, told):
    provider.will(lambda request: answer({"small": "no", "medium": "{", "large": '{"a": 1}'}[request["model"]]))
    result = agent_call("Hello", model="small", accept=json.loads, better_models=["medium", "large", "unused"])
    assert (result.model, result.accepted, result.attempts) == ("large", True, 3)
    last = agent_call("Hello", model="small", accept=lambda it: len(it.content) > 5, better_models=["medium"])
    assert (last.success, last.accepted, last.content) == (True, False, "{")
    events, rows = told()
    assert events == []
    assert [(row["success"], row["accepted"]) for row in rows] == [(True, False)] * 2 + [(True, True)] + [
        (True, False)
    ] * 2


def test_e8_latency_runs_from_the_start_of_the_call_and_retry_after_is_honoured(provider, told):
    provider.will(failure(429, headers={"retry-after": "0.7"}), failure(400))
    result = agent_call("Hello", model="m")
    assert result.latency_ms >= 700
    assert told()[1][0]["latency_ms"] >= 700


def test_a_retry_that_works_is_one_successful_row(provider, told):
    provider.will(failure(500, headers=SOON), answer())
    assert agent_call("Hello", model="m").attempts == 2
    events, rows = told()
    assert (events, [row["success"] for row in rows]) == ([], [True])


def test_a_wait_beyond_the_deadline_gives_the_real_reason_at_once(provider, alerts):
    provider.will(failure(429, headers={"retry-after": "3600"}))
    result = agent_call("Hello", model="m")
    assert (result.error.kind, result.attempts) == ("rate_limited", 1)


@pytest.mark.parametrize("planned", [reply("", then="drip"), stream("a", then="drip")])
def test_the_deadline_holds_against_keep_alive_bytes(provider, alerts, planned):
    provider.will(planned)
    assert agent_call("Hello", model="m", deadline=0.5).error.kind == "timeout"
    wait_until(lambda: provider.hang_ups == 1)


def test_bad_arguments_and_a_closed_port_are_failures_too(provider, alerts):
    calls = [
        {"base_url": f"http://127.0.0.1:{free_port()}", "retries": 0},
        {"base_url": "localhost"},
        {"tools": [object()]},
    ]
    kinds = [agent_call("Hello", model="m", **keywords).error.kind for keywords in [*calls, {"api_key": "a\nb"}]]
    assert kinds == ["network", "bad_request", "bad_request", "auth"]
    assert len(alerts) == 4


class Undumpable:
    def model_dump(self, **_):
        raise RuntimeError("no")


@pytest.mark.parametrize(
    "mistake",
    [
        {"prompt": None},
        {"model": ""},
        {"prompt": [Undumpable()]},
        {"extra_body": {"temperature": float("nan")}},
        {"extra_body": 7},
        {"deadline": "soon"},
        {"retries": "two"},
        {"base_url": "http://[::1"},
        {"base_url": "http://127.0.0.1:port"},
    ],
)
def test_a_mistake_of_the_caller_is_a_bad_request(provider, alerts, mistake):
    provider.will(failure(503, headers=SOON))
    assert agent_call(**{"prompt": "Hello", "model": "m"} | mistake).error.kind == "bad_request"
    assert len(alerts) == 1


@pytest.mark.parametrize("broken", ["endpoint.judge", "call.without_prompt"])
@pytest.mark.parametrize("call", [agent_call, lambda *args, **kwargs: asyncio.run(agent_call_async(*args, **kwargs))])
def test_e1_a_bug_of_ours_is_an_internal_failure(provider, told, swallowed, monkeypatch, broken, call):
    provider.will(failure(401))
    monkeypatch.setattr(f"notif_router.llm.{broken}", lambda *_: int("PLANTED"))
    result = call("Hello", model="m")
    assert (result.success, result.error.kind, result.error.retryable, result.attempts) == (False, "internal", False, 1)
    assert result.error.message.startswith("notif-router failed (ValueError)")
    (event,), (row,) = told()
    (record,) = swallowed
    assert event["fields"]["kind"] == row["error_kind"] == "internal"
    assert "PLANTED" not in f"{event}{row}{record.getMessage()}"


@pytest.mark.parametrize("raised", [RuntimeError, ValueError, TimeoutError])
@pytest.mark.parametrize("during", ["request", "accept", "parts"])
def test_an_exception_from_the_hosts_signal_handler_reaches_the_host(provider, told, raised, during):
    def time_limit(*_):
        raise raised("the host's own limit")

    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return reply("", then="drip")

    provider.will(answer() if during == "accept" else interrupt)
    call = partial(agent_call, "Hello", accept=interrupt)
    if during == "parts":
        call = partial(generate_in_parts, "Brief", ["One"])
    earlier = signal.signal(signal.SIGUSR1, time_limit)
    try:
        with pytest.raises(raised, match="own limit"):
            call(model="m", deadline=10)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert told() == [[], []]


@pytest.mark.parametrize(
    "echo",
    [
        "Invalid content: {prompt} (key PLANTED-key)",
        "Invalid content near 'Dupont owes'",
        "Invalid content: ...that Mrs Dupont owes us...",
        "Invalid content: PLANTED-4021",
        r'Invalid content: "Mrs \u0044upont owes"',
        "Invalid content [{{'loc': ('body',), 'input': {{'content': 'Dupont",
    ],
)
def test_an_error_that_quotes_the_prompt_or_the_key_is_cleaned(provider, told, echo):
    prompt = "Write that Mrs Dupont owes us\nfor invoice PLANTED-4021, politely."
    provider.will(failure(400, echo.format(prompt=prompt)))
    assert agent_call(prompt, model="m").error.message.startswith("Invalid content")
    assert not [word for word in ("PLANTED", "Dupont") if word in json.dumps(told())]


def test_async_calls_run_side_by_side_and_a_cancelled_one_is_quiet(provider, told):
    everyone = threading.Barrier(20)

    async def accept(text):
        return text == "Done."

    async def main():
        provider.will(lambda _: (everyone.wait(20), answer())[1])
        results = await asyncio.gather(*(agent_call_async("Hello", model="m", accept=accept) for _ in range(20)))
        provider.will(reply("", then="drip"))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(agent_call_async("Hello", model="m"), 1)
        return results

    assert all(result.accepted for result in asyncio.run(main()))
    wait_until(lambda: provider.hang_ups == 1)
    assert [len(stream) for stream in told()] == [0, 20]


def test_log_llm_call_is_a_row_and_no_alert(told):
    log_llm_call(model="m", success=True, latency_ms=1.6, usage=openai.types.CompletionUsage(**USAGE))
    log_llm_call(model="m\0", success=False, latency_ms="soon", usage=USAGE, error=ValueError("password=x1"))
    events, (good, bad) = told()
    assert (events, good["latency_ms"], good["total_tokens"]) == ([], 2, 33)
    assert (bad["error_message"], bad["billed_prompt_tokens"]) == ("ValueError: password=[masked]", 24)
    assert "prompt_tokens" not in bad


def use_sync(client, streamed):
    result = client.chat.completions.create(**HELLO, stream=streamed)
    return [chunk.model_dump() for chunk in result] if streamed else result.model_dump()


def use_async(client, streamed):
    async def main():
        async with client:
            result = await client.chat.completions.create(**HELLO, stream=streamed)
            return [chunk.model_dump() async for chunk in result] if streamed else result.model_dump()

    return asyncio.run(main())


@pytest.mark.parametrize(("kind_of_client", "use"), [(openai.OpenAI, use_sync), (openai.AsyncOpenAI, use_async)])
@pytest.mark.parametrize(
    ("planned", "streamed", "kind"),
    [
        (answer(), False, None),
        (answer("cut", "length"), False, "truncated"),
        (failure(200, code=429), False, "rate_limited"),
        (failure(503, headers=SOON), False, "provider_error"),
        (stream("a", {"choices": [], "usage": USAGE}, "[DONE]"), True, None),
        (stream("a"), True, "truncated"),
        (stream("a", then="cut"), True, "truncated"),
        (stream("a", {"error": {"message": "Overloaded"}}), True, "provider_error"),
    ],
)
def test_guard_gives_the_same_rows_and_alerts_and_changes_nothing(
    provider, told, kind_of_client, use, planned, streamed, kind
):
    def outcome(client, mode):
        try:
            with error_handler("agent", mode=mode):
                return use(client, streamed)
        except Exception as error:
            return type(error), str(error)

    provider.will(planned)
    guarded = guard(guard(kind_of_client()), source="sdk").with_options(max_retries=1)
    assert outcome(guarded, "production") == outcome(kind_of_client(max_retries=1), "manual")
    events, (row,) = told()
    assert [(event["source"], event["fields"].get("kind")) for event in events] == ([("sdk", kind)] if kind else [])
    assert (row.get("error_kind"), row.get("total_tokens")) == (kind, None if kind else 33)


def test_guard_covers_helpers_a_reader_who_leaves_and_a_closed_port(provider, told):
    client = guard(openai.OpenAI(max_retries=0))
    provider.will(answer(), stream("a", "b", then="hold"))
    assert client.chat.completions.with_raw_response.create(**HELLO).parse().choices[0].message.content == "Done."
    with client.chat.completions.create(**HELLO, stream=True) as chunks:
        next(chunks)
    with pytest.raises(openai.APIConnectionError):
        client.with_options(base_url=f"http://127.0.0.1:{free_port()}").chat.completions.create(**HELLO)
    events, rows = told()
    assert ([row["success"] for row in rows], events[0]["fields"]["kind"]) == ([True, True, False], "network")


@pytest.mark.parametrize("streamed", [False, True])
def test_the_assistants_turn_goes_back_with_its_reasoning(provider, alerts, streamed):
    call = {"id": "c", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    deltas = [{"reasoning_content": "I should "}, {"reasoning_content": "look."}, {"tool_calls": [call | {"index": 0}]}]
    in_pieces = stream(*({"choices": [{"delta": delta}]} for delta in deltas), "[DONE]")
    provider.will(in_pieces if streamed else answer(None, tool_calls=[call], reasoning_content="I should look."))
    turn = agent_call("Hello", model="m", temperature=0.2).message
    agent_call([turn], model="m")
    expected = {"role": "assistant", "content": None, "reasoning_content": "I should look.", "tool_calls": [call]}
    assert (provider.requests[0]["temperature"], provider.requests[1]["messages"]) == (0.2, [expected])


@pytest.mark.parametrize(("model", "requests"), [("gpt-5-mini", 1), ("o3", 1), ("my-deployment", 2)])
def test_a_reasoning_model_gets_the_newer_name_for_max_tokens(provider, alerts, model, requests):
    refusal = failure(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    provider.will(lambda request: refusal if "max_tokens" in request else answer())
    assert agent_call("Hello", model=model, max_tokens=50, retries=0).success
    assert (len(provider.requests), provider.requests[-1]["max_completion_tokens"]) == (requests, 50)
