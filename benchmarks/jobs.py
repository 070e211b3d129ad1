import itertools
import time

import requests

from benchmarks.rig import medians, rig
from notif_router import error_handler
from notif_router.producer.dispatch import dispatch_runs
from notif_router.producer.runs.reports import seal_report
from notif_router.routing.llm_schema import Telemetry
from notif_router.store import keys
from notif_router.support.digests import job_key
from notif_router.telemetry.past_runs import PastRun, PastRuns
from tests.support.job_simulation import WEEKS, simulate
from tests.support.traces import n8n_runs
from tests.support.waiting import wait_until

_SEEDS = range(11, 21)


def guesses():
    """The detectors were tuned on seeds 1 to 4, so these are others."""
    all_figures = [simulate(seed) for seed in _SEEDS]
    false = [len(figures.false_warnings) / WEEKS for figures in all_figures]
    found, missed = sum(it.found for it in all_figures), sum(len(it.missed) for it in all_figures)
    result = f"{sum(false) / len(false):.2f} ({min(false):.2f} to {max(false):.2f} by seed)"
    yield "False warnings a week, for 30 jobs", result, "under 1", sum(false) / len(false) < 1
    yield "Planted faults found", f"{found} of {found + missed}", "9 in 10", found >= 9 * missed


def spans():
    now, nodes = time.time(), {"Fetch": 5, "Save": 5}
    runs = [(f"workflow {number % 50}", now, now + 1, nodes) for number in range(128)]
    bodies = [n8n_runs(runs) for _ in range(200)]
    with rig() as (service, mattermost), requests.Session() as session:
        service.start(mattermost.as_webhook).start_web()
        service.spawn("worker", "record")
        url, start = service.json("connect", "otlp")["url"] + "/v1/traces", time.time()
        for body in bodies:
            session.post(url, body).raise_for_status()
        taken = 512 * len(bodies) / (time.time() - start)
        wait_until(lambda: not service.redis.xlen(keys.REPORTS) + service.redis.xlen(keys.UNRECORDED_RUNS), 120)
        recorded = 512 * len(bodies) / (time.time() - start)
    result = f"{taken:,.0f} spans/s, and {recorded:,.0f} through to SQL"
    yield "Taken by one web process, 512 a request", result, "5,000 at least", taken >= 5000


def handler_cost():
    def work():
        pass

    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook)
        for name, schedule in (("error_handler", {}), ("error_handler with a schedule", {"every": "1h"})):
            wrapped, start = error_handler("benchmark", **schedule)(work), time.perf_counter()
            for _ in range(10_000):
                wrapped()
            mean = (time.perf_counter() - start) / 10_000
            yield f"{name}, mean of calls in a loop", f"{mean * 1e3:.3f} ms", "under 0.3 ms", mean < 0.0003
        names = itertools.count()
        (alone,) = medians(400, lambda: error_handler(f"job {next(names)}")(work)())
    yield "error_handler, median of calls that each go at once", f"{alone * 1e3:.3f} ms", "under 0.3 ms", alone < 0.0003


def job_pages():
    names, now = [f"workflow {number}" for number in range(2000)], time.time()
    with rig() as (service, mattermost), PastRuns({}, Telemetry()) as table:
        service.start(mattermost.as_webhook).start_web()
        dispatch_runs([seal_report(name, "n8n", "ok", schedule={"every": 3600}) for name in names for _ in range(12)])
        for key in (job_key(name, "n8n") for name in names):
            table.save(
                [PastRun(key, f"{key}{n}", str(n), now - 3600 * n, "ok", 2, 5, None, 1, 0.01) for n in range(500)]
            )
        wait_until(lambda: not service.redis.xlen(keys.REPORTS), 120)
        paths = ("/jobs", "/jobs?page=40", f"/jobs/{job_key(names[0], 'n8n')}", "/", "/sources")
        times = medians(5, *(lambda path=path: service.get(path).raise_for_status() for path in paths))
    result = ", ".join(f"{path[:14]} {seconds:.2f} s" for path, seconds in zip(paths, times, strict=True))
    yield "Pages with 2,000 jobs and a million runs", result, "0.5 s at most", max(times) <= 0.5


ALL = (guesses, spans, handler_cost, job_pages)
