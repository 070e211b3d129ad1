import json
import time

import requests

from benchmarks.rig import EVENT, medians, rig
from benchmarks.storms import ten_faults, word
from notif_router import emit_many, log_llm_call


def lists_of_500(events):
    return [json.dumps(events[start : start + 500]).encode() for start in range(0, len(events), 500)]


def http_intake():
    with rig() as (service, _), requests.Session() as session:
        service.start_web()
        bodies, start = lists_of_500(list(ten_faults(50_000))), time.time()
        for body in bodies:
            session.post(
                service.url + "/v1/events", body, headers={"Authorization": "Bearer send-token"}
            ).raise_for_status()
        rate = service.status()["accepted"] / (time.time() - start)
    yield "Accepted by one web process, in lists of 500", f"{rate:,.0f} events/s", "8,000 at least", rate >= 8000


def console():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook).start_web()
        service.spawn("worker", "record")
        emit_many(EVENT | {"message": word(number)} for number in range(10_000))
        for number in range(5000):
            log_llm_call(model="m", success=number % 9 > 0, latency_ms=number)
        service.wait_for(lambda it: it["incidents"] == 10_000 and not it["outbox"] + it["telemetry"]["waiting"], 90)
        incident = service.get("/v1/incidents").json()[0]["id"]
        paths = (
            "/",
            "/?page=400",
            f"/?q={word(123)}",
            f"/incidents/{incident}",
            "/playground",
            "/dead",
            "/llm",
            "/metrics",
        )
        times = medians(15, *(lambda path=path: service.get(path).raise_for_status() for path in paths))
    result = ", ".join(
        f"{path.partition('inc-')[0]} {seconds * 1e3:.0f} ms" for path, seconds in zip(paths, times, strict=True)
    )
    yield "Pages with 10,000 open incidents, median", result, "under 200 ms", max(times) < 0.2


ALL = (http_intake, console)
