"""Other tools report in. Alertmanager and Sentry's SDKs are the real ones."""

import gzip
import json
import zlib
from datetime import UTC, datetime, timedelta

import brotli
import pytest
import requests
from backports import zstd

from notif_router import emit, recovered
from notif_router.limits import MIB, REQUESTS_PER_MINUTE
from notif_router.store import keys
from tests.support.alertmanager import start_alertmanager
from tests.support.service import REPOSITORY

PYTHON_CRASH = """
import sentry_sdk
sentry_sdk.init(dsn=DSN, environment="staging", release="1.4.2")
sentry_sdk.set_user({"email": "PLANTED@example.org"})
sentry_sdk.set_tag("team", "billing")
sentry_sdk.add_breadcrumb(message="PLANTED")
sentry_sdk.get_current_scope().add_attachment(bytes=b"PLANTED", filename="a.txt")
def charge(card):
    try:
        {}["currency"]
    except KeyError as error:
        raise RuntimeError("the charge failed") from error
charge("PLANTED")
"""
NODE_CRASH = """
const Sentry = require("@sentry/node");
Sentry.init({dsn: process.env.DSN, release: "1.4.2", environment: "staging"});
Sentry.setUser({email: "PLANTED@example.org"});
Sentry.setTag("team", "billing");
Sentry.setExtra("large", "PLANTED".repeat(9000));
function charge() {
    try { undefined.currency; } catch (error) { throw new Error("the charge failed", {cause: error}); }
}
setTimeout(charge);
"""


@pytest.fixture
def running(service, mattermost):
    service.start(mattermost.as_bot)
    service.start_web()
    return service


def url_of(service, kind, source="tool"):
    return service.json("connect", kind, "--source", source)["url"]


def envelope_url(dsn):
    key, _, place = dsn.removeprefix("http://").partition("@")
    return f"http://{place.removesuffix('/1')}/api/1/envelope/?sentry_key={key}"


def stored(service):
    return b"".join(path.read_bytes() for path in service.folder.glob("**/*.aof")).decode(errors="replace")


def test_a_real_alertmanager_fires_resends_and_resolves_into_one_thread(running, mattermost):
    route = {"receiver": "us", "group_wait": "0s", "group_interval": "1s", "repeat_interval": "1s"}
    receiver = {"name": "us", "webhook_configs": [{"url": url_of(running, "alertmanager", "prométhée 1")}]}
    _, address = start_alertmanager(running, {"route": route, "receivers": [receiver]})
    alert = {
        "labels": {"alertname": "DiskFull", "instance": "db1", "severity": "critical"},
        "annotations": {"summary": "Disk is 97% full", "runbook_url": "https://wiki.example/disk"},
        "generatorURL": "https://prometheus.example/graph",
        "startsAt": (datetime.now(UTC) - timedelta(minutes=1)).isoformat(),
    }
    requests.post(f"{address}/api/v2/alerts", json=[alert], timeout=10).raise_for_status()
    running.wait_for(lambda it: it["outcomes"].get("resent", 0) >= 2)
    (root,) = mattermost.wait_for_posts(1)
    assert "DiskFull in prométhée 1: Disk is 97% full" in root.title
    assert (root.fields["instance"], root.attachment["title_link"]) == ("`db1`", alert["generatorURL"])
    assert "(https://wiki.example/disk)" in root.everything

    ended = alert | {"endsAt": datetime.now(UTC).isoformat()}
    requests.post(f"{address}/api/v2/alerts", json=[ended], timeout=10).raise_for_status()
    _, reply = mattermost.wait_for_posts(2)
    (incident,) = running.json("incidents")
    assert (incident["state"], incident["count"], incident["severity"]) == ("resolved", 1, "critical")
    assert (len(mattermost.roots), "Resolved" in reply.title) == (1, True)


@pytest.mark.parametrize(("language", "cause"), [("python", "KeyError: 'currency'"), ("node", "reading 'currency'")])
def test_a_real_sentry_sdk_reports_a_crash_with_its_cause_in_the_title(running, mattermost, language, cause):
    dsn = url_of(running, "sentry", "shop/api é")
    if language == "python":
        running.python(f"DSN = {dsn!r}\n{PYTHON_CRASH}")
    else:
        running.execute("node", "-e", NODE_CRASH, DSN=dsn, NODE_PATH=str(REPOSITORY / ".venv/node/node_modules"))
    (post,) = mattermost.wait_for_posts(1)
    assert cause in post.title
    assert "Error in shop/api é" in post.title
    assert {"environment": "`staging`", "release": "`1.4.2`", "team": "`billing`"}.items() <= post.fields.items()
    assert "PLANTED" not in stored(running) + running.output
    assert running.status()["refused"] == []


def test_the_check_ins_of_a_real_sentry_sdk_are_heartbeats_and_a_good_run_ends_a_bad_one(running, mattermost):
    job = f"""
import contextlib, sentry_sdk
sentry_sdk.init(dsn={url_of(running, "sentry", "jobs")!r})
config = {{"schedule": {{"type": "interval", "value": 2, "unit": "hour"}}, "checkin_margin": 5}}
with contextlib.suppress(ZeroDivisionError), sentry_sdk.monitor("nightly", monitor_config=config):
    1 / DIVISOR
"""
    running.python(job.replace("DIVISOR", "0"))
    assert "nightly failed in jobs" in mattermost.wait_for_posts(1)[0].title
    running.python(job.replace("DIVISOR", "1"))
    assert "A later run has succeeded" in mattermost.wait_for_posts(2)[1].everything
    (job,) = running.json("jobs")
    gap = datetime.fromisoformat(job["next_due_at"]) - datetime.fromisoformat(job["last_run_at"])
    assert (job["name"], job["source"], job["state"], gap) == ("nightly", "jobs", "ok", timedelta(hours=2))


def test_every_compression_is_unpacked_and_bounded_once_unpacked(service, told):
    service.start_web()
    url = envelope_url(url_of(service, "sentry"))
    packers = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}
    for encoding, pack in packers.items():
        envelope = b'{}\n{"type":"event"}\n' + json.dumps({"message": encoding}).encode()
        bodies = (pack(envelope), pack(envelope + b" " * 17 * MIB), b"not packed at all")
        answers = [requests.post(url, body, headers={"Content-Encoding": encoding}, timeout=30) for body in bodies]
        assert [answer.status_code for answer in answers] == [200, 413, 422]
    assert [event["message"] for event in told()[0]] == list(packers)


def test_uptime_kuma_opens_and_closes_and_cannot_close_another_sources_incident(running, mattermost):
    def send(source, status, message):
        body = {"heartbeat": {"status": status, "msg": message}, "monitor": {"id": 3, "name": "Shop"}, "msg": "…"}
        requests.post(url_of(running, "uptime-kuma", source), json=body, timeout=10).raise_for_status()

    send("kuma", 0, "timeout of 48000ms exceeded")
    send("another", 1, "200 - OK")
    running.wait_for(lambda it: it["outcomes"].get("unmatched") == 1)
    send("kuma", 1, "200 - OK")
    root, reply = mattermost.wait_for_posts(2)
    assert "Shop is down: timeout" in root.title
    assert "Recovered: `200 - OK`" in reply.everything


def test_a_slack_client_is_answered_ok_and_its_text_is_masked_and_pings_nobody(running, mattermost):
    payload = {"text": "<!channel> Backup failed, password=PLANTED-4567"}
    answer = requests.post(url_of(running, "slack"), {"payload": json.dumps(payload)}, timeout=10)
    assert (answer.status_code, answer.text) == (200, "ok")
    (post,) = mattermost.wait_for_posts(1)
    assert ("Backup failed" in post.title, post.mentions) == (True, set())
    assert "PLANTED" not in stored(running)


def test_routes_and_templates_use_the_fields_of_any_json(service, mattermost):
    route = {"match": {"event": "deploy", "build.state": "red"}, "channel": "ops", "title": "{{ fields.build.name }}"}
    service.start(mattermost.as_webhook, {"routes": [route]}).start_web()
    body = {"build": {"state": "red", "name": "Nightly"}, "source": "spoofed", "mode": "manual"}
    requests.post(url_of(service, "json", "ci"), params={"event": "deploy"}, json=body, timeout=10)
    (post,) = mattermost.wait_for_posts(1)
    assert (post.channel, "Nightly" in post.title, post.fields["Source"]) == ("ops", True, "`ci`")


def test_a_source_past_its_rate_is_refused_and_others_are_not(service, told):
    service.start_web()
    flooding, session = url_of(service, "json", "flood"), requests.Session()
    answers = (session.post(flooding, json={}, timeout=10) for _ in range(10 * REQUESTS_PER_MINUTE))
    refusal = next(answer for answer in answers if answer.status_code != 200)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    assert len(told()[0]) >= REQUESTS_PER_MINUTE
    assert session.post(url_of(service, "json", "calm"), json={}, timeout=10).status_code == 200
    assert [(it["source"], it["status"]) for it in service.status()["refused"]] == [("flood", 429)]


def test_a_sender_that_is_wired_wrongly_shows_in_status_and_its_key_nowhere(service, told):
    service.start_web()
    url = url_of(service, "alertmanager", "prometheus")
    key = url.rpartition("/")[2]
    for address in (url, url, url.replace("prometheus", "other"), f"{service.url}/hooks/{key}"):
        requests.post(address, json={"text": "hello"}, timeout=10)
    service.post("/v1/events", {"source": "crm"})
    assert service.post("/v1/events", {"event": "x"}, token=key).status_code == 401
    assert service.get("/v1/incidents", token=key).status_code == 401

    refused = {(it["source"], it["status"]): it["count"] for it in service.status()["refused"]}
    assert refused == {("prometheus", 422): 2, ("other", 401): 1, ("http", 404): 1, ("crm", 422): 1, ("http", 401): 1}
    shown = service.run("status").stdout
    assert "Requests refused from prometheus: 2. The last got 422" in shown
    assert 'it has a list "alerts"' in shown
    assert key not in shown + service.output + stored(service)


def test_strangers_cannot_push_a_known_sender_out_of_status(service, told):
    service.start_web()
    requests.post(url_of(service, "slack", "backup"), "{}", timeout=10)
    for number in range(150):
        requests.post(f"{service.url}/v1/in/slack/stranger-{number}/key", timeout=10)
    refused = service.status()["refused"]
    assert (refused[0]["source"], len(refused)) == ("backup", 101)


@pytest.mark.parametrize("way", ["python", "command", "http", "library over http"])
def test_a_recovery_closes_its_failure_whichever_way_it_is_sent(running, mattermost, way):
    emit("db_down", "is down", source="app", host="a", severity="critical", event_id="run-1")
    mattermost.wait_for_posts(1)
    if way == "python":
        assert recovered("db_down", source="app", host="a", event_id="run-1", severity="critical").status == "queued"
    elif way == "command":
        receipt = running.json("recovered", "db_down", "--source", "app", "-f", "host=a")
        running.settle()
        assert "recovered in incident" in running.run("explain", receipt["id"]).stdout
    elif way == "http":
        assert running.post("/v1/recoveries", {"event": "db_down", "source": "app", "host": "a"}).status_code == 202
    else:
        code = "import notif_router; notif_router.recovered('db_down', source='app')"
        running.python(code, ROUTER_URL=running.url, ROUTER_TOKEN="send-token", ROUTER_REDIS_URL="")
    assert "Recovered" in mattermost.wait_for_posts(2)[1].everything


@pytest.mark.parametrize("severity", ["warning", "critical"])
def test_failures_and_recoveries_keep_their_order_through_the_spool(service, mattermost, severity):
    script = f"""
from notif_router import recovered
for name in ("over", "goes_on"):
    emit(name, name, source="app", severity="{severity}")
    print(recovered(name, source="app").status)
emit("goes_on", "goes_on", source="app", severity="{severity}")
"""
    assert service.python(script).stdout.split() == ["spooled"] * 2
    service.start(mattermost.as_bot)
    service.wait_for(lambda it: it["accepted"] == 5 and not it["backlog"])
    assert {it["event"]: it["state"] for it in service.json("incidents")} == {"over": "resolved", "goes_on": "open"}


def test_one_recovery_closes_more_incidents_than_one_turn_takes(service, mattermost):
    service.start(mattermost.as_webhook)
    for number in range(2500):
        emit("row_failed", source="etl", fingerprint=number)
    service.wait_for(lambda it: it["incidents"] == 2500)
    recovered("row_failed", source="etl")
    service.wait_for(lambda it: it["incidents"] == 0)
    assert not list(service.redis.scan_iter(keys.LISTED + "*"))


def test_a_monitor_is_never_refused_for_its_rate(service, told):
    service.start_web()
    url, session = url_of(service, "uptime-kuma"), requests.Session()
    down = {"heartbeat": {"status": 0, "msg": "timeout"}, "monitor": {"id": 1, "name": "shop"}, "msg": "down"}
    statuses = {session.post(url, json=down, timeout=10).status_code for _ in range(2 * REQUESTS_PER_MINUTE)}
    assert statuses == {200}


def test_a_browser_and_a_tunnel_reach_the_address_for_sentry(service, told):
    service.start_web()
    dsn = url_of(service, "sentry")
    url = envelope_url(dsn).partition("?")[0]
    assert requests.options(url, timeout=10).headers["Access-Control-Allow-Origin"] == "*"
    for named, status in ((dsn, 200), (dsn.replace("://", "://x"), 401)):
        lines = [{"dsn": named}, {"type": "event"}, {"message": "the cart is empty"}]
        assert requests.post(url, data="\n".join(map(json.dumps, lines)), timeout=10).status_code == status
    assert [event["message"] for event in told()[0]] == ["the cart is empty"]


def test_a_flood_of_sentry_errors_stops_no_check_in(service, told):
    service.start_web()
    url, session = envelope_url(url_of(service, "sentry")), requests.Session()

    def send(kind, item):
        return session.post(url, data="\n".join(map(json.dumps, [{}, {"type": kind}, item])), timeout=10)

    answers = (send("event", {"message": "boom"}) for _ in range(10 * REQUESTS_PER_MINUTE))
    refusal = next(answer for answer in answers if answer.status_code != 200)
    assert (refusal.status_code, refusal.headers["X-Sentry-Rate-Limits"]) == (429, "1:error;default:key")
    assert send("check_in", {"monitor_slug": "backup", "status": "ok"}).status_code == 200
