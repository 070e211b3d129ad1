"""The latency that the gateway adds, beside LiteLLM's proxy, and its memory with many open streams."""

import asyncio
import contextlib
import json
import os
import sys

import aiohttp
import psutil
import requests
from aiohttp import web

from benchmarks.rig import medians, rig
from notif_workers.gateway.address import url_for
from tests.support.call_simulation import WEEKS, simulate
from tests.support.provider import USAGE, answer, stream
from tests.support.service import REPOSITORY, free_port
from tests.support.waiting import wait_until

_STREAMS = 500
_PROMPT = {"model": "deepseek-flash", "messages": [{"role": "user", "content": "A few words. " * 2500}]}
_TURNS = [
    message
    for number in range(200)
    for message in (
        {
            "role": "assistant",
            "tool_calls": [
                {
                    "id": f"c{number}",
                    "type": "function",
                    "function": {"name": "read", "arguments": f'{{"page": {number}}}'},
                }
            ],
        },
        {"role": "tool", "tool_call_id": f"c{number}", "content": f"Page {number}. " + "A few words. " * 385},
    )
]
_BODIES = {
    "a whole reply": _PROMPT,
    "a stream of 52 events": _PROMPT | {"stream": True},
    "a request with 200 tool calls and 1 MB": _PROMPT | {"messages": [{"role": "user", "content": "Go"}, *_TURNS]},
}
_WHOLE = answer()["body"]
_EVENTS = [stream(event)["body"].encode() for event in (*["word "] * 50, {"choices": [], "usage": USAGE}, "[DONE]")]


async def _answer(request):
    """The provider, in a process of its own. A stream for the model "slow" goes on until its client leaves."""
    asked = await request.json()
    if not asked.get("stream"):
        return web.json_response(text=_WHOLE)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for event in _EVENTS:
        await response.write(event)
        await asyncio.sleep(1 if asked["model"] == "slow" else 0)
    return response


def _start_litellm(service, upstream):
    model = {"model": "openai/deepseek-flash", "api_base": upstream, "api_key": "k"}
    config = {"model_list": [{"model_name": "deepseek-flash", "litellm_params": model}]}
    config |= {"litellm_settings": {"telemetry": False}, "general_settings": {"master_key": "sk-benchmark-only-0123"}}
    (service.folder / "litellm.yaml").write_text(json.dumps(config))
    port, program = free_port(), os.path.join(os.environ["LITELLM_FOLDER"], "bin", "litellm")
    quiet = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR", "LITELLM_MODE": "PRODUCTION"}
    service.launch(program, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port), **quiet)
    return f"http://127.0.0.1:{port}"


def _caller(url, body):
    session = requests.Session()

    def call():
        headers = {"Authorization": "Bearer sk-benchmark-only-0123"}
        session.post(url + "/chat/completions", json=body, headers=headers, timeout=30).raise_for_status()
        return True

    def answers():
        with contextlib.suppress(requests.ConnectionError):
            return call()

    wait_until(answers, 120)
    return call


async def _memory_with_open_streams(url, process):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        body = _PROMPT | {"model": "slow", "stream": True}
        replies = await asyncio.gather(*(session.post(url + "/chat/completions", json=body) for _ in range(_STREAMS)))
        for _ in range(5):
            assert all(await asyncio.gather(*(reply.content.readuntil(b"\n\n") for reply in replies)))
        return psutil.Process(process.pid).memory_info().rss / 1e6


def gateway():
    with rig() as (service, mattermost):
        port = free_port()
        upstream = f"http://127.0.0.1:{port}"
        service.launch(sys.executable, "-m", __name__, str(port), PYTHONPATH=str(REPOSITORY))
        service.start(mattermost.as_webhook, {"gateway": {"upstreams": {"main": upstream}}})
        service.spawn("worker", "record")
        process, url = service.start_gateway()
        litellm = _start_litellm(service, upstream)
        for name, body in _BODIES.items():
            direct, *others = medians(300, *(_caller(it, body) for it in (upstream, url, litellm)))
            ours, theirs = (1000 * (seconds - direct) for seconds in others)
            result = f"{ours:.2f} ms; LiteLLM's proxy {theirs:.2f} ms ({ours / theirs:.2f}×)"
            yield f"Latency that the gateway adds to {name}", result, "0.1× at most", ours <= theirs / 10
        size = asyncio.run(_memory_with_open_streams(url, process))
    yield f"The gateway with {_STREAMS} open streams", f"{size:.0f} MB", "under 200 MB", size < 200


def many_sources():
    call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    turn = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": "x" * 5000}]
    with rig() as (service, mattermost), requests.Session() as session:
        port = free_port()
        service.launch(sys.executable, "-m", __name__, str(port), PYTHONPATH=str(REPOSITORY))
        service.start(mattermost.as_webhook, {"gateway": {"upstreams": {"main": f"http://127.0.0.1:{port}"}}})
        processes, sizes = (service.spawn("worker", "record"), service.start_gateway()[0]), []
        for _ in range(4):
            for number in range(1000):
                url = url_for(service.variables, "main", f"agent-{number}") + "/chat/completions"
                session.post(url, json=_PROMPT | {"messages": turn * 5}, timeout=30).raise_for_status()
            sizes.append([psutil.Process(process.pid).memory_info().rss / 1e6 for process in processes])
    for name, its in zip(("The record worker", "The gateway"), zip(*sizes, strict=True), strict=True):
        result = ", ".join(f"{size:.0f}" for size in its) + " MB"
        yield f"{name}, after each round of 1,000 looping sources", result, "levels off", its[-1] < 1.1 * its[1]


def drift():
    """Other seeds than those of the tests."""
    weekly = [len(simulate(seed)[1]) / WEEKS for seed in range(11, 21)]
    mean = sum(weekly) / len(weekly)
    yield (
        "Drift warnings a week, for ten healthy sources",
        f"{mean:.2f} ({min(weekly):.2f} to {max(weekly):.2f} by seed)",
        "under 1",
        mean < 1,
    )


ALL = (gateway, many_sources, drift)

if __name__ == "__main__":
    app = web.Application(client_max_size=2**24)
    app.router.add_post("/{path:.*}", _answer)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=1024, handler_cancellation=True, access_log=None)
