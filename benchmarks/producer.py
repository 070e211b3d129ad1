import socket
import statistics

import requests

from benchmarks.rig import EVENT, medians, rig
from notif_router import agent_call, emit
from notif_router.producer.envelope import seal
from tests.support.provider import Provider


def emit_cost():
    with rig() as (service, _):
        entry = {"event": seal(EVENT).payload}
        ours, bare = medians(5000, lambda: emit(**EVENT), lambda: service.redis.xadd("bare", entry))
    result = f"{ours * 1e6:.0f} µs, {ours / bare:.2f}× a bare XADD ({bare * 1e6:.0f} µs)"
    yield "emit(), median", result, "2× at most", ours <= 2 * bare


def import_cost():
    code = "import time; t = time.perf_counter(); from notif_router import emit; print(time.perf_counter() - t)"
    with rig() as (service, _):
        seconds = statistics.median(float(service.execute("python", "-c", code).stdout) for _ in range(15))
    yield "import notif_router, median", f"{seconds * 1e3:.1f} ms", "under 30 ms", seconds < 0.030


def shell_emit():
    with rig() as (service, _):
        ours, bare = medians(
            15,
            lambda: service.json("emit", "llm_error", "HTTP 503"),
            lambda: service.execute("python", "-c", "import redis"),
        )
    result = f"{ours * 1e3:.0f} ms, {ours / bare:.2f}× a Python that imports redis ({bare * 1e3:.0f} ms)"
    yield "`notif-router emit`, start to exit, median", result, "2× at most", ours <= 2 * bare


def hung_redis():
    code = "import redis, time; t = time.time(); [emit('x') for _ in range(1000)]; print(time.time() - t)"
    with rig() as (service, _), socket.create_server(("127.0.0.1", 0)) as silent:
        seconds = float(service.python(code, ROUTER_REDIS_URL=f"redis://127.0.0.1:{silent.getsockname()[1]}").stdout)
    yield "1,000 emit() calls to a Redis that never answers", f"{seconds:.2f} s", "under 2 s", seconds < 2


def agent_call_cost():
    provider, body = Provider(), {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    with rig() as (service, _), requests.Session() as session:
        for state in ("up", "down"):
            ours, bare = medians(
                1000,
                lambda: agent_call("Hello", model="m", base_url=provider.url),
                lambda: session.post(provider.url + "/chat/completions", json=body).json(),
            )
            result = f"{(ours - bare) * 1e3:+.2f} ms on a kept-alive requests call ({bare * 1e3:.2f} ms)"
            yield f"agent_call, median, Redis {state}", result, "2 ms at most", ours - bare <= 0.002
            service.kill(service.server)
        # Nothing is left for the exit to warn of.
        service.start_redis()
        service.run("flush")
    provider.close()


ALL = (emit_cost, import_cost, shell_emit, hung_redis, agent_call_cost)
