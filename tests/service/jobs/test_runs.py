"""Runs from each way in, through a real Redis, workers and database. The rules are tested on the timeline."""

import gzip
import json
import time

import pytest
import requests

from notif_router import agent_call, error_handler, heartbeat, watchdog
from notif_router.store import keys
from tests.support.browser import open_browser
from tests.support.console import Console
from tests.support.provider import answer, failure
from tests.support.traces import CAPTURED, PROTOBUF, bodies_of, n8n_runs
from tests.support.waiting import wait_until

HOSTILE = '"><img src=x id=planted>'


@pytest.fixture
def running(service, mattermost):
    service.start(mattermost.as_bot).spawn("worker", "record")
    return service


def url_of(service, kind, source="tool"):
    service.start_web()
    return service.json("connect", kind, "--source", source)["url"]


def job_when(service, name, condition):
    return wait_until(lambda: "runs" in (job := service.json("jobs", name)) and condition(job) and job)


def test_a_command_that_fails_stays_open_in_one_thread_until_it_succeeds(service, mattermost):
    service.start(
        mattermost.as_bot, {"defaults": {"resolve_after": "0.2s", "escalate": {"after": 3, "within": "0.1s"}}}
    )
    scripts = [
        "from notif_router import emit; emit('export_failed', 'the bucket is gone'); exit(1)",
        "exit('disk full')",
        "exit('disk full')",
    ]
    for script in scripts:
        assert (
            service.run("run", "--name", "backup", "--cron", "0 2 * * *", "--", "python", "-c", script).returncode == 1
        )
    wait_until(lambda: any("3 runs in a row have failed" in post.everything for post in mattermost.posts))
    assert (len(mattermost.roots), [it["state"] for it in service.json("incidents")]) == (1, ["open", "open"])
    job = service.json("jobs", "backup")
    assert (job["state"], job["next_due_at"][10:], len(job["incidents"])) == ("failed", "T02:00:00Z", 2)

    service.run("run", "--name", "backup", "--", "true")
    wait_until(lambda: [it["ended"] for it in service.json("incidents")] == ["recovered"] * 2)
    assert [run["outcome"] for run in service.json("jobs", "backup")["runs"]] == ["ok", "failed", "failed", "failed"]


def test_runs_are_spooled_and_a_restart_moves_no_deadline(service, mattermost):
    service.start(mattermost.as_webhook)
    heartbeat("weekly", every="7d")
    before = job_when(service, "weekly", lambda job: job["next_due_at"])
    heartbeat("often", every="3s", grace=0)
    job_when(service, "often", lambda job: True)
    with watchdog("block", idle="1h"):
        service.kill(service.server)
        assert heartbeat("other", every="1h", items=4).status == "spooled"
    wait_until(lambda: service.logged("redis_away"))
    service.start_redis()
    assert job_when(service, "other", lambda job: True)["runs"][0]["items"] == 4
    job_when(service, "block", lambda job: job["state"] == "ok")
    assert service.json("jobs", "weekly") == before
    assert "often has not run" in mattermost.wait_for_posts(1)[0].title


def test_a_run_that_was_due_while_the_router_was_down_is_told_and_says_so(service, mattermost):
    service.start(mattermost.as_webhook)
    wait_until(lambda: service.redis.exists(keys.JOB_LOOKS))
    service.kill(service.route)
    heartbeat("nightly", every="1s")
    service.route = service.spawn("worker", "route")
    (post,) = mattermost.wait_for_posts(1)
    assert "The router could not hear when it was due" in post.everything


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"every": "often"}, "expected a duration"),
        ({"cron": "0 8 * *"}, "expected a cron expression"),
        ({"cron": "0 0 31 2 *"}, "expected a cron expression"),
        ({"cron": "@daily", "every": "1d"}, 'either "cron" or "every"'),
        ({"items": -1}, "whole number"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(arguments, cause):
    receipt = heartbeat("nightly", **arguments)
    assert (receipt.status, cause in receipt.reason) == ("rejected", True)


def test_the_events_and_calls_inside_a_handler_belong_to_its_run(service, mattermost, provider):
    service.start(mattermost.as_webhook, {"telemetry": {"prices_per_million": {"m": {"input": 125_000, "output": 0}}}})
    service.spawn("worker", "record")
    provider.will(answer("Hello"), failure(402))
    with error_handler("report", fields={"run_id": "r-42", "url": "https://ci.example/42"}):
        calls = [agent_call("Hi", model="m") for _ in range(2)]
    (post,) = mattermost.wait_for_posts(1)
    assert post.fields["Run"] == "`r-42`"
    (occurrence,) = service.json("explain", service.json("incidents")[0]["id"])["occurrences"]
    assert (occurrence["run"], occurrence["link"]) == ("r-42", "https://ci.example/42")
    (run,) = job_when(service, "report", lambda job: job["runs"][0]["calls"] == 2)["runs"]
    assert (run["id"], run["outcome"], run["cost"]) == ("r-42", "ok", calls[0].usage.prompt_tokens / 8)


def test_a_handler_that_is_called_in_a_loop_reports_every_run_and_closes_nothing(running, mattermost):
    running.python("""
import contextlib
from notif_router import error_handler
@error_handler("hook")
def hook(number): 1 / number
for number in range(40):
    with contextlib.suppress(ZeroDivisionError): hook(number)
""")
    (root,) = mattermost.wait_for_posts(1)
    wait_until(lambda: "39 runs have succeeded since" in root.everything, 40)
    assert len(job_when(running, "hook", lambda job: len(job["runs"]) >= 40)["runs"]) == 40
    assert running.json("incidents")[0]["state"] == "open"


def test_a_handler_inside_a_command_of_the_same_name_is_a_part_of_its_run(running, mattermost):
    script = "from notif_router import error_handler\nwith error_handler('etl'): pass\nexit('disk full')"
    for _ in range(2):
        running.run("run", "--name", "etl", "--", "python", "-c", script)
    runs = job_when(running, "etl", lambda job: len(job["runs"]) >= 2)["runs"]
    assert ([run["outcome"] for run in runs], len(running.json("jobs"))) == (["failed"] * 2, 1)


def test_pings_work_as_with_healthchecks(running, mattermost):
    url = url_of(running, "healthchecks")
    started = requests.get(f"{url}/backup/start?create=1", timeout=30)
    assert (started.status_code, started.text, started.headers["Ping-Body-Limit"]) == (200, "OK", "100000")
    requests.post(f"{url}/backup/log", "half way", timeout=30).raise_for_status()
    job_when(running, "backup", lambda job: job["state"] == "running")
    log = "Dumping with PGPASSWORD=PLANTED\npg_dump: error: could not write: No space left on device\nBye"
    requests.post(f"{url}/backup/2", log, timeout=30).raise_for_status()
    (root,) = mattermost.wait_for_posts(1)
    assert root.title.startswith("backup failed in tool: exit code 2: pg_dump: error: could not write")
    assert "PLANTED" not in root.everything
    requests.head(f"{url}/backup/", timeout=30).raise_for_status()
    wait_until(lambda: root.title.startswith("Resolved"))
    runs = running.json("jobs", "tool/backup")["runs"]
    assert [(run["outcome"], run["duration_s"] is None) for run in runs] == [("ok", True), ("failed", False)]
    refused = [requests.get(it, timeout=30).status_code for it in (f"{url}/backup/256", url, f"{url}x/backup")]
    assert refused == [400, 404, 401]


def test_a_real_sdk_reports_its_runs_with_their_calls_and_no_prompt(running, mattermost):
    program = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
span = provider.get_tracer("test").start_as_current_span
call = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000, "gen_ai.input.messages": "Ask Plantedname"}
with span("triage"):
    with span("chat", attributes=call): pass
    with span("chat", attributes=call): raise ValueError("Insufficient Balance for Plantedname")
"""
    running.python(program, OTEL_EXPORTER_OTLP_ENDPOINT=url_of(running, "otlp"))
    (post,) = mattermost.wait_for_posts(1)
    assert post.title == "triage failed in tool: ValueError: Insufficient Balance for [masked]"
    (run,) = job_when(running, "triage", lambda job: True)["runs"]
    assert (run["outcome"], run["calls"], run["cost"]) == ("failed", 2, pytest.approx(0.005))
    assert b"Planted" not in b"".join(path.read_bytes() for path in running.folder.glob("**/*.aof"))


def test_n8ns_item_and_its_chunked_spans_are_one_failure(running, mattermost):
    url, name = url_of(running, "otlp", "n8n-prod") + "/v1/traces", "n8n_http_node_fails"
    assert requests.head(url, timeout=30).ok
    running.post("/v1/n8n", CAPTURED[name]["error_items"][0]["item"]).raise_for_status()
    for body in bodies_of(name):
        headers = {"Content-Type": PROTOBUF, "Content-Encoding": "gzip"}
        requests.post(url, iter([gzip.compress(body)]), headers=headers, timeout=30).raise_for_status()
    wait_until(lambda: "failed" in [job["state"] for job in running.json("jobs")])
    assert not any(json.loads(job).get("untold") for job in running.redis.hvals(keys.JOBS))
    running.settle()
    assert ["Rate limit reached" in post.title for post in mattermost.posts] == [True]
    assert requests.post(url, b"\xff\xff", timeout=30).status_code == 400


def test_the_console_shows_each_jobs_runs_and_forgets_one(running, mattermost):
    url, now = url_of(running, "otlp", "n8n"), time.time()
    runs = [(HOSTILE, now - 60 * ago, now - 60 * ago + 2, {"Fetch": 7}) for ago in range(40, 10, -1)]
    requests.post(url + "/v1/traces", n8n_runs(runs), timeout=30).raise_for_status()
    (root,) = mattermost.wait_for_posts(1)
    assert "it usually runs every 1 min" in root.title
    job_when(running, HOSTILE, lambda job: len(job["runs"]) == 30)
    with open_browser() as browser:
        console = Console(browser, running)
        console.log_in()
        console.open("/jobs").shows("late").shows("7 items")
        assert len(browser.find_elements("css selector", "svg.runs rect")) == 30
        assert console.find("#jobs .title").text == HOSTILE
        console.find("#jobs .title").click()
        console.shows("Forget this job").press("Forget this job").shows("Nothing is watched")
    wait_until(lambda: root.title.startswith("Resolved"))


def test_a_report_that_cannot_be_read_is_set_aside_and_stops_nothing(running):
    running.redis.xadd(keys.REPORTS, {"report": '{"v": 2}'})
    heartbeat("backup")
    job_when(running, "backup", lambda job: True)
    assert ["not a run in a format" in entry["reason"] for entry in running.json("dead")] == [True]
