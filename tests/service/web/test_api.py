import hashlib
import hmac
import json
import socket

import pytest
import requests

from notif_router import agent_call, emit, heartbeat, mattermost_post_message
from notif_router.store import keys
from tests.support.provider import failure
from tests.support.service import REPOSITORY, address_of
from tests.support.waiting import wait_until

N8N = {
    case["id"]: case
    for name in ("n8n_errors", "n8n_captured")
    for case in map(json.loads, (REPOSITORY / f"tests/cases/{name}.jsonl").read_text("utf-8").splitlines())
}


def stored(service):
    return b"".join(path.read_bytes() for path in service.folder.glob("**/*.aof")).decode(errors="replace")


def hermes(service, key="send-token", **extra):
    defaults = {"model": "m", "status_code": 503, "reason": "overloaded", "retryable": True, "max_retries": 3}
    defaults |= {"error": {"message": "Overloaded by PLANTED-1234"}, "request": {"body": "PLANTED-1234 is the prompt"}}
    body = json.dumps(
        {"hook_event_name": "api_request_error", "delivery_id": str(extra), "extra": defaults | extra}
    ).encode()
    signature = {"X-Hermes-Signature-256": "sha256=" + hmac.new(key.encode(), body, hashlib.sha256).hexdigest()}
    return requests.post(service.url + "/v1/hermes/hermes-tt", body, headers=signature, timeout=30)


def test_events_are_taken_however_they_are_written_and_bad_ones_are_named(service, told):
    service.start_web(ROUTER_MODE="manual", ROUTER_URL=service.url)
    sent = service.post(
        "/v1/events", {"event": "x", "kind": "quota", "fields": {"api_key": "PLANTED"}}, token="old-token"
    )
    assert (sent.status_code, sent.json()["status"]) == (202, "queued")
    for raw in (b'\xef\xbb\xbf{"event": "x"}', b'{"event": "\xc3\xa9chec \xc3"}'):
        assert service.post("/v1/events", data=raw).status_code == 202
    twice = [
        service.post("/v1/events", [{"event": "x"}] * 2, headers={"Idempotency-Key": "k"}).json() for _ in range(2)
    ]
    assert twice[0] == twice[1]
    assert twice[0][0]["id"] != twice[0][1]["id"]

    bad = service.post("/v1/events", [{"event": "good"}, {"message": "no name"}])
    assert (bad.status_code, bad.json()["index"]) == (422, 1)
    deep = b'{"event": "x", "a": %s}'
    refused = [b"", b"{", b"7", b'{"event": "x", "fields": []}', deep % (b"[" * 16 + b"]" * 16), b"[" * 500_000]
    assert {service.post("/v1/events", data=raw).status_code for raw in refused} == {422}
    assert service.post("/v1/events", data=deep % (b'"' + b"[" * 99 + b'"')).status_code == 202
    with socket.create_connection(address_of(service.url), 10) as connection:
        connection.sendall(
            b"POST /v1/events HTTP/1.1\r\nHost: x\r\n"
            b"Authorization: Bearer send-token\r\nContent-Length: 9999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")

    assert service.post("/v1/llm-calls", {"model": "m", "success": False, "error": "down"}).status_code == 202
    assert service.post("/v1/heartbeats/backup?every=1h").status_code == 202
    assert service.post("/v1/heartbeats/backup", {"every": "often"}).status_code == 422
    events, (row,) = told()
    assert (len(events), row["error_message"], service.redis.xlen(keys.REPORTS)) == (8, "down", 1)
    assert (events[0]["fields"], events[0].get("mode")) == ({"api_key": "[masked]", "kind": "quota"}, None)

    assert [hermes(service, retry_count=count).json()["status"] for count in range(3)] == [
        "ignored",
        "ignored",
        "queued",
    ]
    assert hermes(service, retry_count=0, retryable=False, reason="billing").json()["status"] == "queued"
    assert hermes(service, key="admin-token").status_code == 401
    assert [(it["source"], it["fields"]["kind"]) for it in told()[0][8:]] == [
        ("hermes-tt", "provider_error"),
        ("hermes-tt", "quota"),
    ]
    assert "PLANTED" not in stored(service)


@pytest.mark.parametrize(("home", "status"), [(None, 202), ("/dev/null/home", 503)])
def test_without_redis_the_spool_takes_it_or_the_answer_is_503(service, home, status):
    service.start_web(**({"ROUTER_HOME": home} if home else {}))
    response = service.post("/v1/events", {"event": "x"})
    assert (response.status_code, "Retry-After" in response.headers) == (status, status == 503)
    assert (service.get("/readyz").status_code, service.post("/v1/heartbeats/x").status_code) == (503, status)


def test_every_data_route_refuses_a_missing_wrong_or_lesser_token_and_none_can_be_crashed(service, mattermost):
    service.start(mattermost.as_webhook).start_web()
    paths = service.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths.keys() - {"/healthz", "/readyz"} for method in paths[path]]
    assert len(routes) >= 6
    for method, path in routes:
        lesser = "admin-token" if "Sending" in paths[path][method]["tags"] else "send-token"
        for headers in (
            {},
            {"Authorization": "Bearer "},
            {"Authorization": "Bearer wrong"},
            {"Authorization": f"Bearer {lesser}"},
        ):
            url = service.url + path.replace("{flow}", "events")
            assert requests.request(method, url, json={"event": "x"}, headers=headers, timeout=30).status_code in (
                401,
                403,
            ), path
    assert service.status()["accepted"] == 0

    options = ("--checks", "not_a_server_error", "--seed", "1", "--max-examples", "15", "--phases", "fuzzing")
    for token in ("send-token", "admin-token"):
        result = service.execute(
            "schemathesis", "run", service.url + "/openapi.json", "-H", f"Authorization: Bearer {token}", *options
        )
        assert result.returncode == 0, result.stdout[-4000:]
    assert service.status()["accepted"] > 0


def test_each_n8n_payload_gives_the_right_alert(service, mattermost):
    service.start(mattermost.as_webhook, {"defaults": {"gather": False}}).start_web()
    for name, case in N8N.items():
        before = len(mattermost.posts)
        replies = [service.post(f"/v1/n8n?source={name}", case["payload"]) for _ in range(2)]
        service.settle()
        if name in ("editor-sample", "error-workflow-itself-failed"):
            assert "Nothing is posted" in replies[0].json()["reason"]
            assert len(mattermost.posts) == before
        elif expected := case.get("expect"):
            (post,) = mattermost.posts[before:]
            assert (post.fields["Workflow"], post.fields["Node"]) == (
                f"`{expected['workflow_name']}`",
                f"`{expected['node']}`",
            )
            assert expected["message_contains"] in post.title
            assert ("title_link" in post.attachment, post.mentions) == (name != "trigger-node-failure", set())
    assert {incident["count"] for incident in service.json("incidents")} == {1}
    titles = " ".join(post.title for post in mattermost.posts)
    assert all(f": {cause} — " in titles for cause in ("IMAP socket closed", "Rate limit reached, retry in 20s"))

    before = len(mattermost.posts)
    for name in ("sub_child", "sub_parent", "sub-workflow-parent", "sub-workflow-child"):
        service.post("/v1/n8n", N8N[name]["payload"])
    service.settle()
    assert len(mattermost.posts) == before + 2
    query = "INSERT INTO t VALUES ('PLANTED Jean Dupont')"
    error = {"message": f"Failed query: {query}", "node": {"parameters": {"query": query}}}
    error["cause"] = {"message": "Failed", "cause": {"code": "ENOSPC"}}
    service.post("/v1/n8n", {"execution": {"error": error}})
    assert mattermost.wait_for_posts(before + 3)[-1].title.endswith("ENOSPC — Failed query: [masked]")
    assert service.post("/v1/n8n", {"event": "x"}).status_code == 422
    assert "PLANTED" not in stored(service)


def test_the_library_works_over_http_spool_included(service, mattermost, provider, monkeypatch, tmp_path):
    monkeypatch.setenv("ROUTER_URL", service.url + "/")
    monkeypatch.setenv("ROUTER_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("ROUTER_TOKEN", "wrong")
    service.start(mattermost.as_webhook)
    early = emit("workflow_error", "before the web process", event_id="token=abc123x")
    assert (early.status, "cannot be reached" in early.reason) == ("spooled", True)
    service.start_web()
    wait_until(
        lambda: (
            "refuses ROUTER_TOKEN" in str(heartbeat("probe").reason)
            or emit("probe", mode="manual").reason == "the router refuses ROUTER_TOKEN"
        )
    )
    monkeypatch.setenv("ROUTER_TOKEN", "send-token")
    assert "before the web process" in mattermost.wait_for_posts(1)[0].title

    provider.will(failure(401))
    agent_call("Hello", model="m")
    mattermost_post_message("business", "**hello**")
    wait_until(lambda: heartbeat("backup", every="1s").status == "queued")
    assert len(mattermost.wait_for_posts(4)) == 4
    assert service.status()["telemetry"]["waiting"] == 1


def test_connect_makes_a_token_that_the_web_process_takes(service, told):
    del service.variables["ROUTER_TOKEN"]
    answers = [service.json("connect", kind) for kind in ("n8n", "hermes", "cron", "python")]
    assert all(answers[0]["token"] in answer["text"] and service.url in answer["text"] for answer in answers)
    assert (service.home / ".env").stat().st_mode & 0o777 == 0o600
    service.start_web()
    assert service.post("/v1/events", {"event": "x"}, token=answers[0]["token"]).status_code == 202
    assert "Address already in use" in service.run("web").stderr


def test_a_large_item_from_an_installed_n8n_handler_is_taken(service, told):
    service.start_web()
    error = {"message": "Bad request", "context": {"request": {"body": {"image": "PLANTED" * 1_000_000}}}}
    item = {"workflow": {"name": "Scan"}, "execution": {"id": "7", "mode": "trigger", "error": error}}
    assert service.post("/v1/n8n", item).status_code == 202
    assert [event["message"] for event in told()[0]] == ["Bad request"]
    assert "PLANTED" not in stored(service)
