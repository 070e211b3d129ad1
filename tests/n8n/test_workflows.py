"""The shipped workflows in a real n8n. Run with `make test-n8n`."""

import base64
import contextlib
import functools
import itertools
import json
import os
import sqlite3

import requests

from notif_workers.cli.n8n_handler import error_workflow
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


def agent_workflow(name, model_type, credential):
    workflow = production_workflow(
        name, ("agent", 3, {"promptType": "define", "text": "PLANTED-prompt", "options": {}})
    )
    workflow["nodes"][1]["type"] = "@n8n/n8n-nodes-langchain.agent"
    model = {"id": f"{name}-model", "name": "Model", "type": f"@n8n/n8n-nodes-langchain.{model_type}"}
    model |= {"typeVersion": 1, "position": [0, 0], "parameters": {"model": "m", "options": {"maxRetries": 0}}}
    model |= {"credentials": {credential: {"id": credential, "name": credential}}}
    workflow["nodes"].append(model)
    workflow["connections"]["Model"] = {
        "ai_languageModel": [[{"node": "agent", "type": "ai_languageModel", "index": 0}]]
    }
    return workflow


def upload_workflow(name, url, handler):
    request = {"method": "POST", "url": url, "sendBody": True, "specifyBody": "json", "options": {}}
    request["jsonBody"] = "={{ JSON.stringify($json.body) }}"
    workflow = production_workflow(name, ("httpRequest", 4.2, request))
    workflow["settings"]["errorWorkflow"] = handler
    return workflow


def printed_handler(url):
    """As it is once pasted, with its credential chosen."""
    handler = error_workflow(url) | {"id": "printed", "name": "error_handler 2", "active": False}
    handler["nodes"][1]["credentials"] = {"httpHeaderAuth": {"id": "notifRouterToken", "name": "notif-router"}}
    return handler


def variables_of_n8n(service):
    folder = os.environ["N8N_FOLDER"]
    return {f"N8N_{name}": "false" for name in OFFLINE} | {
        "PATH": f"{folder}/node_modules/.bin:{folder}/node24/bin:{os.environ['PATH']}",
        "N8N_USER_FOLDER": str(service.folder),
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_HOST": "127.0.0.1",
        "N8N_PORT": str(free_port()),
        "N8N_RUNNERS_BROKER_PORT": str(free_port()),
        "N8N_DISABLED_MODULES": "mcp-registry,instance-ai,agents",
        # The strictest default, which the workflows' own caller policy must override.
        "N8N_WORKFLOW_CALLER_POLICY_DEFAULT_OPTION": "none",
    }


def shipped_workflows(service):
    shipped = (path.read_text() for path in (REPOSITORY / "integrations/n8n").glob("*.json"))
    return [json.loads(text.replace("http://host.docker.internal:8070", service.url)) for text in shipped]


def start_n8n(service, provider):
    variables, workflows = variables_of_n8n(service), shipped_workflows(service)
    call = {"workflowId": {"__rl": True, "mode": "id", "value": "nrAgentCall00000"}, "options": {}}
    workflows += [
        production_workflow("invoices", ("stopAndError", 1, {"errorMessage": "Customer not found"})),
        production_workflow(
            "ask", ("code", 2, {"jsCode": "return [{ json: $json.body }];"}), ("executeWorkflow", 1.2, call)
        ),
        agent_workflow("deepseek", "lmChatDeepSeek", "deepSeekApi"),
        agent_workflow("openai", "lmChatOpenAi", "openAiApi"),
        upload_workflow("scan", f"{provider.url}/scan", "nrErrorHandler00"),
        upload_workflow("photo", f"{provider.url}/photo", "printed"),
        printed_handler(service.url),
    ]
    publish(service, variables, workflows, provider.url)
    return start(service, variables)[1]


def publish(service, variables, workflows, model_url=""):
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
    for kind in ("deepSeekApi", "openAiApi"):
        credentials.append({"id": kind, "name": kind, "type": kind, "data": {"apiKey": "PLANTED", "url": model_url}})
    (service.folder / "workflows.json").write_text(json.dumps(workflows))
    (service.folder / "credentials.json").write_text(json.dumps(credentials))
    commands = [("import:credentials", "--input=credentials.json"), ("import:workflow", "--input=workflows.json")]
    for command in [*commands, *(("publish:workflow", f"--id={workflow['id']}") for workflow in workflows)]:
        result = service.execute("n8n", *command, **variables)
        assert result.returncode == 0, result.stdout + result.stderr


def start(service, variables):
    """Gives the process, and a function that calls a webhook."""
    process, port = service.launch("n8n", "start", **variables), variables["N8N_PORT"]

    def trigger(name, body=None):
        """Webhooks come up a little after the server does."""

        def attempt():
            with contextlib.suppress(requests.ConnectionError):
                response = requests.post(f"http://127.0.0.1:{port}/webhook/{name}", json=body or {}, timeout=120)
                return response.status_code not in (404, 503) and response.text.startswith("{") and response.json()

        return wait_until(attempt, 180, lambda: service.output[-3000:])

    return process, trigger


def test_the_shipped_workflows(service, mattermost, provider):
    """One n8n serves every check, since it takes minutes to set up."""
    routes = [{"name": "billing", "match": {"kind": "quota"}, "title": "Top up {{ fields.workflow }}"}]
    service.start(mattermost.as_webhook, {"defaults": {"gather": False}, "routes": routes})
    web = service.start_web()
    trigger = start_n8n(service, provider)
    check_that_failures_are_posted_once(trigger, service, mattermost, provider)
    check_that_a_failed_upload_of_a_large_image_is_posted(trigger, mattermost, provider)
    check_that_an_agent_out_of_money_takes_the_quota_route(trigger, mattermost, provider)
    assert "PLANTED" not in "".join(post.everything for post in mattermost.posts)
    service.kill(web)
    check_that_a_stopped_router_starts_no_loop(trigger, service, provider)


def call_agent(trigger, provider, **more):
    return trigger("ask", {"prompt": "PLANTED-prompt", "model": "m", "base_url": provider.url} | more)


def post_about(mattermost, workflow):
    def find():
        return next((post for post in mattermost.posts if post.fields.get("Workflow") == f"`{workflow}`"), None)

    return wait_until(find, 60, lambda: [post.title for post in mattermost.posts])


def check_that_failures_are_posted_once(trigger, service, mattermost, provider):
    ask = functools.partial(call_agent, trigger, provider)
    trigger("invoices")
    assert mattermost.wait_for_posts(1, 60)[0].title == "invoices failed in n8n: Customer not found"

    greeting = answer("Hi", reasoning_content="A greeting.")
    provider.will(greeting, failure(200, "Rate limited on PLANTED-prompt", code=429), answer("cut", "length"))
    good, *failed = ask(), ask(), ask(), ask(base_url=f"http://127.0.0.1:{free_port()}")
    assert (good["success"], good["content"], good["usage"]["total_tokens"]) == (True, "Hi", 33)
    assert good["message"] == {"role": "assistant", "content": "Hi", "reasoning_content": "A greeting."}
    assert all(
        it.keys() == good.keys() and (it["success"], it["content"], it["usage"]) == (False, None, None) for it in failed
    )
    assert [it["error"]["kind"] for it in failed] == ["rate_limited", "truncated", "network"]
    mattermost.wait_for_posts(4)
    status = service.settle()
    assert (status["accepted"], status["telemetry"]["waiting"], len(mattermost.posts)) == (4, 4, 4)


def check_that_a_failed_upload_of_a_large_image_is_posted(trigger, mattermost, provider):
    for workflow, reason in (("scan", "The page is blank"), ("photo", "No face was found")):
        provider.will(failure(400, reason))
        image = base64.b64encode(os.urandom(825_000)).decode()
        trigger(workflow, {"image": f"data:image/png;base64,{image}", "caption": "PLANTED-caption"})
        assert len(provider.raw[-1][-1]) > 1_100_000
        post = post_about(mattermost, workflow)
        assert reason in post.title
        assert "Kind" not in post.fields


def check_that_an_agent_out_of_money_takes_the_quota_route(trigger, mattermost, provider):
    refusals = {
        "deepseek": failure(402, "Insufficient Balance", type="unknown_error", code="invalid_request_error"),
        "openai": failure(429, "You exceeded your current quota.", code="insufficient_quota"),
    }
    for workflow, refusal in refusals.items():
        provider.will(refusal)
        trigger(workflow)
        assert f"Top up {workflow}" in post_about(mattermost, workflow).title


def check_that_a_stopped_router_starts_no_loop(trigger, service, provider):
    def executions():
        with contextlib.closing(sqlite3.connect(service.folder / ".n8n/database.sqlite")) as database:
            return database.execute('SELECT "workflowId", status FROM execution_entity ORDER BY id').fetchall()

    provider.will(answer("cut", "length"))
    before = len(executions())
    trigger("invoices")
    assert call_agent(trigger, provider)["error"]["kind"] == "truncated"
    wait_until(lambda: all(status in ("success", "error") for _, status in executions()), 60, executions)
    chain = ["ask", "nrAgentCall00000", "nrErrorHandler00", *["nrLogLlmCall0000", "nrNotifySystem00"] * 2]
    assert sorted(executions()[before:]) == sorted([("invoices", "error"), *((name, "success") for name in chain)])
