"""A real n8n reports its runs over OTLP. Run with `make test-n8n`."""

import json
import socket

import pytest

from tests.n8n.test_workflows import production_workflow, publish, shipped_workflows, start, variables_of_n8n
from tests.support.waiting import wait_until


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def scheduled(name, *steps, **settings):
    workflow = production_workflow(name, *steps)
    rule = {"rule": {"interval": [{"field": "seconds", "secondsInterval": 3}]}}
    workflow["nodes"][0] |= {"type": "n8n-nodes-base.scheduleTrigger", "typeVersion": 1.2, "parameters": rule}
    workflow["settings"] |= settings
    return workflow


def orders(rows):
    """Without a Code node, whose runner fails a run when n8n is stopped."""
    answer = ("set", 3.4, {"mode": "raw", "jsonOutput": json.dumps({"rows": rows}), "options": {}})
    return scheduled("orders", answer, ("splitOut", 1, {"fieldToSplitOut": "rows", "options": {}}), ("noOp", 1, {}))


def test_a_deactivated_schedule_an_empty_fetch_after_an_edit_and_a_timeout_are_each_told_once(
    service, mattermost, silent
):
    def titles():
        return [post.title for post in mattermost.posts]

    def runs_of(name):
        return len(service.json("jobs", name).get("runs", ()))

    service.start(mattermost.as_bot).start_web()
    service.spawn("worker", "record")
    endpoint = service.json("connect", "otlp", "--source", "n8n")["url"]
    variables = variables_of_n8n(service) | {"N8N_OTEL_ENABLED": "true", "N8N_OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
    # The error workflow hears of a timeout in a Wait, and not of one in a request.
    paused = production_workflow("paused", ("wait", 1.1, {"amount": 20, "unit": "seconds"}))
    request = {"url": f"http://127.0.0.1:{silent.getsockname()[1]}", "options": {}}
    slow = production_workflow("slow", ("httpRequest", 4.2, request))
    for workflow in (paused, slow):
        workflow["settings"]["executionTimeout"] = 2
    failing = production_workflow("invoices", ("stopAndError", 1, {"errorMessage": "Customer not found"}))
    handlers = [it for it in shipped_workflows(service) if it["name"] != "agent_call"]
    publish(
        service,
        variables,
        [*handlers, scheduled("ticks", ("noOp", 1, {})), orders([{"id": 1}]), paused, slow, failing],
    )
    n8n, trigger = start(service, variables)
    trigger("invoices")
    trigger("paused")
    trigger("slow")
    wait_until(lambda: min(runs_of("ticks"), runs_of("orders")) >= 14, 180, lambda: service.output[-3000:])
    n8n.terminate()
    n8n.wait(60)

    publish(service, variables, [orders([])])
    assert service.execute("n8n", "unpublish:workflow", "--id=ticks", **variables).returncode == 0
    start(service, variables)
    wait_until(lambda: len(mattermost.roots) >= 5, 240, titles)
    since = runs_of("orders")
    wait_until(lambda: runs_of("orders") > min(since + 4, 99), 60)
    roots = {root.title.partition(" ")[0]: root for root in mattermost.roots}
    assert (sorted(roots), len(mattermost.roots)) == (["invoices", "orders", "paused", "slow", "ticks"], 5), titles()
    assert "it usually runs every 3 s" in roots["ticks"].title
    assert "It stops at splitOut, and no longer reaches noOp" in roots["orders"].title
    assert "a new version of the workflow was published" in roots["orders"].everything
    assert "cancelled, by its timeout" in roots["slow"].title
    assert [it["count"] for it in service.json("incidents")] == [1] * 5
