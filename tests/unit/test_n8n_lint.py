import json

import pytest

from notif_router.operations.n8n_exports import lint_exports
from tests.support.service import REPOSITORY


def node(name, kind, parameters=None, **more):
    return {"name": name, "type": f"n8n-nodes-base.{kind}", "parameters": parameters or {}, **more}


def workflow(name, *nodes, handler=None, **more):
    return {"id": name, "name": name, "nodes": list(nodes), "settings": {"errorWorkflow": handler}, **more}


SCHEDULE, ON_ERROR = node("Daily", "scheduleTrigger"), node("Oops", "errorTrigger")


@pytest.mark.parametrize(
    ("workflows", "rules"),
    [
        ([workflow("a", SCHEDULE)], ["no-error-workflow"]),
        ([workflow("a", SCHEDULE, handler="REPLACE_ME")], ["no-error-workflow"]),
        ([workflow("a", SCHEDULE, handler="elsewhere"), workflow("b", SCHEDULE, ON_ERROR)], []),
        ([workflow("a", node("Start", "executeWorkflowTrigger")), workflow("b", SCHEDULE | {"disabled": True})], []),
        ([workflow("notify_system1", handler="h")], ["error-workflow-on-delivery-chain"]),
        ([workflow("a", ON_ERROR, handler="b"), workflow("b", ON_ERROR, handler="a")], ["handler-loop"] * 2),
        ([workflow("a", ON_ERROR, handler="a")], []),
        (
            [
                workflow("a", ON_ERROR, node("Go", "executeWorkflow", {"workflowId": {"value": "b"}})),
                workflow("b", handler="a"),
            ],
            ["handler-loop"],
        ),
        (
            [workflow("a", node("Go", "executeWorkflow", {"workflowId": "log_llm_call"})), workflow("log_llm_call")],
            ["stops-on-error"],
        ),
        ([workflow("a", node("Notify team", "slack", continueOnFail=True), node("Login", "httpRequest"))], []),
        ([workflow("a", node("Tell", "slack"), node("writeLog", "postgres"))], ["stops-on-error"] * 2),
        ([workflow("a", node("Log in to CRM", "httpRequest"), node("Get alerts", "httpRequest"))], []),
        ([workflow("a", SCHEDULE, handler="b"), workflow("b", SCHEDULE, isArchived=True)], ["no-error-workflow"]),
        ([workflow("a", node("Use", "code", {"jsCode": "/* $('A') */ $('Step ' + i); // $('B')"}))], []),
        ([workflow("a", pinData={"Daily": []}), workflow("b", pinData=None)], ["pin-data"]),
        ([workflow("a", node("Read1", "set"), node("Use", "set", {"a": ["={{ $('Read').item }}"]}))], ["unknown-node"]),
        (
            [
                workflow(
                    "a", node("L'un", "set"), node("Use", "code", {"jsCode": "// $('Old')\n$('L\\'un'); $(`${x}`)"})
                )
            ],
            [],
        ),
    ],
)
def test_findings(tmp_path, workflows, rules):
    (tmp_path / "all.json").write_text(json.dumps(workflows), encoding="utf-16")
    assert [finding["rule"] for finding in lint_exports([tmp_path])["findings"]] == rules


def test_the_shipped_workflows_are_clean_and_a_broken_file_is_named(tmp_path):
    assert lint_exports([REPOSITORY / "integrations/n8n"]) == {"ok": True, "workflows": 5, "findings": []}
    (tmp_path / "cut.json").write_text('{\n"nodes": [')
    assert "line 2" in lint_exports([tmp_path])["findings"][0]["message"]
