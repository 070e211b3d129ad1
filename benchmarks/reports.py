"""The console and the reports, at ten times the usual size."""

import sqlite3
import statistics
import time

from benchmarks.rig import rig
from notif_router import emit_many
from notif_router.store import keys
from tests.support.waiting import wait_until

CALLS, INCIDENTS, EVENTS = 2_000_000, 21_000, 200_000
_ADD_CALLS = f"""
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {CALLS})
    INSERT INTO appels_llm (call_id, called_at, source, model, success, latency_ms, cost, error_kind)
    SELECT i, strftime('%Y-%m-%dT%H:%M:%f+00:00', ? - ({CALLS} - i) * ?, 'unixepoch'), 'agent-' || (i % 3),
           'model-' || (i % 4), i % 50 > 0, abs(random() % 9000), 0.001, CASE WHEN i % 50 = 0 THEN 'timeout' END
    FROM n"""


def _seconds(action):
    started_at = time.perf_counter()
    action()
    return time.perf_counter() - started_at


def _first_and_usual(action):
    first, *others = (_seconds(action) for _ in range(4))
    return first, statistics.median(others)


def reports():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook)
        service.start_web()
        recorder = service.spawn("worker", "record")
        emit_many(
            {"event": "e", "source": f"app-{n % 30}", "message": f"fault {n}", "fingerprint": n}
            for n in range(INCIDENTS)
        )
        service.settle(300)
        wait_until(lambda: not service.redis.exists(keys.UNRECORDED), 300)
        service.kill(recorder)
        with sqlite3.connect(service.home / "telemetry.sqlite3") as database:
            database.execute(_ADD_CALLS, (time.time(), 7 * 86400 / CALLS))
        seconds = _seconds(lambda: service.run("report", "--since", "7d", "--json"))
        yield "`report --since 7d`, before any hour has been summed", f"{seconds:.2f} s", "2 s", seconds < 2
        service.spawn("worker", "record")
        service.wait_for(lambda status: "record" in [worker["role"] for worker in status["workers"]])
        wait_until(lambda: not service.redis.exists(keys.UNRECORDED), 300)
        for command in ("report --since 7d", "recap", "incidents", "status"):
            first, usual = _first_and_usual(lambda command=command: service.run(*command.split(), "--json"))
            yield f"`{command}`", f"{usual:.2f} s; the first time {first:.2f} s", "2 s", max(first, usual) < 2
        incident = service.get("/v1/incidents").json()[0]["id"]
        pages = (
            "/",
            "/?q=fault+7",
            f"/incidents/{incident}",
            "/llm",
            "/llm?since=30d",
            "/llm?source=agent-1",
            "/recap",
            "/groups",
            "/silences",
            "/sources",
            "/playground",
        )
        for page in pages:
            first, usual = _first_and_usual(lambda page=page: service.get(page).raise_for_status())
            yield f"The page {page}", f"{usual:.2f} s; the first time {first:.2f} s", "0.5 s", max(first, usual) < 0.5


def history():
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook)
        emit_many(
            {"event": "llm_error", "source": f"app-{n % 30}", "message": f"HTTP 503 after {n} ms"}
            for n in range(EVENTS)
        )
        service.settle(300)
        (service.folder / "new.json").write_text('{"defaults": {"channel": "ops"}}')
        started_at = time.perf_counter()
        report = service.json("check", "new.json", "--history")["history"]
        seconds = time.perf_counter() - started_at
        result = f"{seconds:.1f} s, with {report['rehearsed']:,} of them through the planner"
        yield f"`check --history` on {report['events']:,} events", result, "30 s", seconds < 30


ALL = (reports, history)
