"""Loops, stalls and caps, alike through the gateway, `guard` and `agent_call`."""

import contextlib
import json
import sys
import time

import openai
import pytest
import requests

from notif_router import agent_call, guard, log_llm_call
from notif_router.llm import stalls
from notif_router.store import keys
from notif_router.testing import capture
from tests.service.gateway.test_gateway import HELLO, gateway  # noqa: F401
from tests.support.provider import answer, failure, reply, stream
from tests.support.waiting import wait_until

# The imported fixture is asked for by name.
# ruff: noqa: F811

PRICED = {"prompt_tokens": 100_000, "completion_tokens": 0}


def looping(times, result="403 Forbidden for PLANTED"):
    call = {"id": "c", "type": "function", "function": {"name": "fetch", "arguments": '{"url": "PLANTED"}'}}
    turn = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": result}]
    return HELLO["messages"] + turn * times


def a_word_then_empty_deltas(seconds):
    def events():
        yield stream("Let me")["body"]
        for _ in range(int(seconds * 10)):
            time.sleep(0.1)
            yield stream("")["body"]

    return {"body": events(), "status": 200, "headers": {"content-type": "text/event-stream"}}


def test_a_tool_loop_is_told_once_with_its_cost_and_then_stopped(gateway, provider):
    provider.will(answer(usage=PRICED))
    gateway.configure(stop_loops=True)
    wait_until(lambda: len(gateway.service.logged("upstreams_loaded")) == 2)
    replies = [gateway.post({"model": "gpt-4o", "messages": looping(times)}) for times in range(15)]
    assert [it.status_code for it in replies] == [200] * 12 + [400] * 3
    assert "fetch has failed the same way 12 times. Calling it again would not help" in replies[12].text
    asked_anew = [*looping(14), {"role": "user", "content": "Try the mirror"}]
    assert gateway.post({"model": "gpt-4o", "messages": asked_anew}).ok
    (event,), _ = gateway.stop()
    assert event["message"] == "fetch has failed the same way 4 times, for about 1.00 USD so far"
    assert (event["event"], event["fields"]["kind"], event["fields"]["tool"]) == ("llm_error", "tool_loop", "fetch")


@pytest.mark.parametrize("way", ["guard", "agent_call"])
def test_the_library_tells_of_a_tool_loop_once(provider, way):
    client = guard(openai.OpenAI(base_url=provider.url, api_key="k"), source=way)
    with capture() as events:
        for times in range(9):
            if way == "guard":
                client.chat.completions.create(model="m", messages=looping(times))
            else:
                assert agent_call(looping(times), model="m", source=way).success
    assert [(event.fields["kind"], event.fields["times"]) for event in events] == [("tool_loop", 4)]


def test_the_gateway_tells_of_a_stall_while_the_stream_is_open_and_once(service, provider, told):
    service.configure({"gateway": {"upstreams": {"main": provider.url}}})
    url = service.json("connect", "llm", "--source", "agent")["url"] + "/chat/completions"
    on_a_shorter_clock = "from notif_router.llm import stalls; stalls.WITHIN_AN_ANSWER = stalls.GIVEN_UP_AFTER = 1"
    service.launch(sys.executable, "-c", f"{on_a_shorter_clock}; from notif_workers.cli import main; main()", "gateway")
    wait_until(lambda: service.logged("listening"), 30)
    provider.will(lambda _: a_word_then_empty_deltas(60))
    with requests.post(url, json=HELLO, stream=True, timeout=30):
        (event,) = wait_until(lambda: told()[0])
    assert event["message"].startswith("The stream is still open, and has made no progress for")
    (row,) = wait_until(lambda: told()[1])
    assert (row["success"], row["error_kind"], len(told()[0])) == (False, "timeout", 1)


@pytest.mark.parametrize("way", ["guard", "agent_call"])
def test_the_library_tells_of_a_stall(provider, monkeypatch, way):
    monkeypatch.setattr(stalls, "WITHIN_AN_ANSWER", 0.3)
    provider.will(lambda _: a_word_then_empty_deltas(1))
    with capture() as events:
        if way == "guard":
            list(guard(openai.OpenAI(base_url=provider.url, api_key="k")).chat.completions.create(**HELLO, stream=True))
        else:
            agent_call("Hello", model="m", stream=True, deadline="1h", retries=0)
    assert events[0].message.startswith("The stream is still open")


def test_the_library_pointed_at_the_gateway_counts_each_call_once(gateway, provider):
    provider.will(answer(), answer(), failure(401))
    client = guard(openai.OpenAI(base_url=gateway.url, api_key="k"))
    for _ in range(2):
        agent_call("Hello", model="m", base_url=gateway.url)
        with contextlib.suppress(openai.AuthenticationError):
            client.chat.completions.create(**HELLO)
    locked_out = gateway.url[:-4] + "0000"
    assert agent_call("Hello", model="m", base_url=locked_out).error.status == 401
    events, rows = gateway.stop()
    assert (len(events), [row["success"] for row in rows]) == (3, [True, True, False, False, False])
    assert not [headers for _, _, headers, _ in provider.raw if "x-notif-router-deadline" in headers]
    (refused,) = gateway.service.status()["refused"]
    assert (refused["source"], refused["status"]) == ("agent", 401)


def test_an_alert_that_waits_for_a_retry_survives_kill_9(gateway, provider):
    provider.will(failure(503, "Overloaded"))
    gateway.post()
    wait_until(lambda: list((gateway.service.home / "gateway-held").glob("*.json")))
    gateway.service.kill(gateway.process)
    gateway.start()
    (event,), _ = gateway.stop()
    assert event["message"] == "Overloaded"


@pytest.mark.parametrize("over_http", [False, True])
def test_agent_call_stops_at_a_spent_budget_until_it_is_raised(service, mattermost, provider, monkeypatch, over_http):
    budget = {"name": "agents", "match": {"source": "agent-*"}, "by": "source", "calls": 2, "per": "week", "stop": True}
    service.start(mattermost.as_webhook, {"budgets": [budget]}).spawn("worker", "record")
    if over_http:
        service.start_web()
        monkeypatch.setenv("ROUTER_URL", service.url)
        monkeypatch.setenv("ROUTER_TOKEN", "send-token")
    assert all(agent_call("Hello", model="m", source="agent-1").success for _ in range(2))
    wait_until(lambda: service.redis.get(keys.STOPS))
    assert agent_call("Hello", model="m", source="agent-2").success
    error = agent_call("Hello", model="m", source="agent-1").error
    assert (error.kind, "“agents” is spent" in error.message, len(provider.requests)) == ("quota", True, 3)
    in_a_new_process = (
        "from notif_router import agent_call; print(agent_call('Hi', model='m', source='agent-1').error.kind)"
    )
    assert service.python(in_a_new_process).stdout == "quota\n"
    service.settle()
    assert not [post for post in mattermost.posts if "LLM call failed" in post.title]

    service.configure({"budgets": [budget | {"calls": 50}]})
    wait_until(lambda: not service.redis.get(keys.STOPS))
    assert agent_call("Hello", model="m", source="agent-1").success


def test_a_budget_says_what_it_can_neither_price_nor_stop(service, mattermost):
    service.start(mattermost.as_webhook, {"budgets": [{"cost": 1, "per": "day", "stop": True}]}).spawn(
        "worker", "record"
    )
    for _ in range(3):
        log_llm_call(model="house-model", success=True, usage=PRICED | {"cost": 0})
    log_llm_call(model="m", success=True, usage={"cost": 2})
    texts = "".join(post.everything for post in mattermost.wait_for_posts(2))
    assert (texts.count("Give that model a price"), "refuse" in texts, "some use neither" in texts) == (1, False, True)
    assert [budget["stops"] for budget in service.json("report")["budgets"]] == [False]


def test_gemini_and_ollama_leave_rows_with_their_usage(gateway, provider):
    counts = {"promptTokenCount": 90, "candidatesTokenCount": 5, "thoughtsTokenCount": 7}
    last = {"candidates": [{"content": {"parts": [{"text": "b"}]}, "finishReason": "STOP"}], "usageMetadata": counts}
    first, cut = (
        {"candidates": [{"content": {"parts": [{"text": "a"}]}}]},
        {"candidates": [{"finishReason": "MAX_TOKENS"}]},
    )
    lines = [
        {"model": "qwen3", "response": "a", "done": False},
        {"done": True, "prompt_eval_count": 3, "eval_count": 1},
    ]
    provider.will(reply(last), stream(first, last), reply([first, last]), reply(cut))
    for method in ("generateContent", "streamGenerateContent?alt=sse", "streamGenerateContent", "generateContent"):
        gateway.post({"contents": "PLANTED"}, f"/models/gemini-2.5-pro:{method}")
    for body in (lines, lines[:1], [lines[0], {"error": "out of memory"}]):
        provider.will(reply("".join(json.dumps(line) + "\n" for line in body)))
        gateway.post({"model": "qwen3", "prompt": f"PLANTED {len(provider.requests)}"}, "/api/generate")
    _, rows = gateway.stop()
    assert [(row["model"], row.get("total_tokens"), row.get("error_kind")) for row in rows] == [
        *[("gemini-2.5-pro", 102, None)] * 3,
        ("gemini-2.5-pro", None, "truncated"),
        ("qwen3", 4, None),
        ("qwen3", None, "truncated"),
        ("qwen3", None, "provider_error"),
    ]
