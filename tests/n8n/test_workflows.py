"""The shipped workflows in a real n8n. Run with `make test-n8n`."""

import contextlib
import itertools
import json
import os
import sqlite3

import requests

from tests.support.provider import answer, failure
from tests.support.service import REPOSITORY, free_port
from tests.support.waiting import wait_until

OFFLINE = (
    "DIAGNOSTICS_ENABLED",
    "VERSION_NOTIFICATIONS_ENABLED",
    "VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED",
    "TEMPLATES_ENABLED",
    "DYNAMIC_BANNERS_ENABLED",
    "COMMUNITY_PACKAGES_ENABLED",
    "VERIFIED_PACKAGES_ENABLED",
    "LICENSE_AUTO_RENEW_ENABLED",
)


def production_workflow(name, *steps):
    hook = ("webhook", 2, {"httpMethod": "POST", "path": name, "responseMode": "lastNode", "options": {}})
    nodes = [
        {"name": kind, "type": f"n8n-nodes-base.{kind}", "typeVersion": version, "parameters": parameters}
        | {"id": f"{name}-{kind}", "webhookId": name, "position": [0, 0]}
        for kind, version, parameters in (hook, *steps)
    ]
    links = {
        a["name"]: {"main": [[{"node": b["name"], "type": "main", "index": 0}]]} for a, b in itertools.pairwise(nodes)
    }
    settings = {"executionOrder": "v1", "errorWorkflow": "nrErrorHandler00"}
    return {"id": name, "name": name, "active": False, "nodes": nodes, "connections": links, "settings": settings}


def start_n8n(service):
    folder, port = os.environ["N8N_FOLDER"], free_port()
    variables = {f"N8N_{name}": "false" for name in OFFLINE} | {
        "PATH": f"{folder}/node_modules/.bin:{folder}/node24/bin:{os.environ['PATH']}",
        "N8N_USER_FOLDER": str(service.folder),
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_HOST": "127.0.0.1",
        "N8N_PORT": str(port),
        "N8N_RUNNERS_BROKER_PORT": str(free_port()),
        "N8N_DISABLED_MODULES": "mcp-registry,instance-ai,agents",
    }
    shipped = (path.read_text() for path in (REPOSITORY / "integrations/n8n").glob("*.json"))
    workflows = [json.loads(text.replace("http://host.docker.internal:8070", service.url)) for text in shipped]
    call = {"workflowId": {"__rl": True, "mode": "id", "value": "nrAgentCall00000"}, "options": {}}
    workflows += [
        production_workflow("invoices", ("stopAndError", 1, {"errorMessage": "Customer not found"})),
        production_workflow(
            "ask", ("code", 2, {"jsCode": "return [{ json: $json.body }];"}), ("executeWorkflow", 1.2, call)
        ),
    ]
    credentials = [
        {
            "id": key,
            "name": name,
            "type": "httpHeaderAuth",
            "data": {"name": "Authorization", "value": f"Bearer {token}"},
        }
        for key, name, token in (
            ("notifRouterToken", "notif-router", "send-token"),
            ("llmProviderKey00", "LLM provider", "PLANTED"),
        )
    ]
    (service.folder / "workflows.json").write_text(json.dumps(workflows))
    (service.folder / "credentials.json").write_text(json.dumps(credentials))
    commands = [("import:credentials", "--input=credentials.json"), ("import:workflow", "--input=workflows.json")]
    for command in [*commands, *(("publish:workflow", f"--id={workflow['id']}") for workflow in workflows)]:
        result = service.execute("n8n", *command, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
    service.launch("n8n", "start", **variables)

    def trigger(name, body=None):
        """Webhooks come up a little after the server does."""

        def attempt():
            with contextlib.suppress(requests.ConnectionError):
                response = requests.post(f"http://127.0.0.1:{port}/webhook/{name}", json=body or {}, timeout=120)
                return response.status_code not in (404, 503) and response.text.startswith("{") and response.json()

        return wait_until(attempt, 180, lambda: service.output[-3000:])

    return trigger


def test_failures_reach_mattermost_once_and_a_stopped_router_starts_no_loop(service, mattermost, provider):
    service.start(mattermost.as_webhook)
    web = service.start_web()
    trigger = start_n8n(service)

    def executions():
        with contextlib.closing(sqlite3.connect(service.folder / ".n8n/database.sqlite")) as database:
            return database.execute('SELECT "workflowId", status FROM execution_entity ORDER BY id').fetchall()

    def ask(**more):
        return trigger("ask", {"prompt": "PLANTED-prompt", "model": "m", "base_url": provider.url} | more)

    trigger("invoices")
    assert mattermost.wait_for_posts(1, 60)[0].title == "invoices failed in n8n: Customer not found"

    provider.will(answer("Hi"), failure(200, "Rate limited on PLANTED-prompt", code=429), answer("cut", "length"))
    good, *failed = ask(), ask(), ask(), ask(base_url=f"http://127.0.0.1:{free_port()}")
    assert (good["success"], good["content"], good["usage"]["total_tokens"]) == (True, "Hi", 33)
    assert all(
        it.keys() == good.keys() and (it["success"], it["content"], it["usage"]) == (False, None, None) for it in failed
    )
    assert [it["error"]["kind"] for it in failed] == ["rate_limited", "truncated", "network"]
    mattermost.wait_for_posts(4)
    status = service.settle()
    assert (status["accepted"], status["telemetry"]["waiting"], len(mattermost.posts)) == (4, 4, 4)
    assert "PLANTED" not in "".join(post.everything for post in mattermost.posts)

    service.kill(web)
    before = len(executions())
    trigger("invoices")
    assert ask()["error"]["kind"] == "truncated"
    wait_until(lambda: all(status in ("success", "error") for _, status in executions()), 60, executions)
    chain = ["ask", "nrAgentCall00000", "nrErrorHandler00", *["nrLogLlmCall0000", "nrNotifySystem00"] * 2]
    assert sorted(executions()[before:]) == sorted([("invoices", "error"), *((name, "success") for name in chain)])
