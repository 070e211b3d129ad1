import json
import time

import requests

from benchmarks.rig import rig
from benchmarks.storms import ten_faults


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


ALL = (http_intake,)
