import itertools
import json

import pytest

from notif_router.operations.trials.n8n_exports import lint_exports
from notif_router.sources.n8n.lint import lint
from notif_router.sources.n8n.workflow import workflows_in
from tests.support.cases import cases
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


def findings(rule, *exports):
    return [finding for finding in lint(workflows_in("export.json", list(exports))) if finding.rule == rule]


def feeds(*nodes):
    return {"main": [[{"node": it["name"], "type": "main", "index": 0} for it in nodes]]}


def chain(*nodes):
    return workflow("a", *nodes, connections={first["name"]: feeds(then) for first, then in itertools.pairwise(nodes)})


CHARGE, SHIP = node("Charge the card", "stripe"), node("Ship the order", "httpRequest", {"method": "POST"})
NOTIFY, LOG = node("Notify the team", "slack"), node("📝 Log the order", "googleSheets", {"operation": "append"})


@pytest.mark.parametrize("case", cases("n8n_lint"), ids=lambda case: case["workflow"]["nodes"][0]["name"])
def test_each_lint_case(case):
    assert bool(findings(case["rule"], case["workflow"])) == case["found"]


@pytest.mark.parametrize(
    "step",
    [
        NOTIFY,
        LOG,
        node("Telegram", "telegram", {"chatId": "-100123", "text": "=New order {{ $json.id }}"}),
        node("Audit log", "httpRequest", {"method": "POST"}),
        node("Send alert", "gmail"),
        node("Order log", "postgres", {"operation": "executeQuery", "query": "INSERT INTO log VALUES (1)"}),
        node("Report", "httpRequest", {"method": "POST", "url": "http://router:8070/v1/events"}),
    ],
    ids=lambda step: step["name"],
)
def test_a_side_step_that_can_stop_the_work_is_found(step):
    assert [it.node for it in findings("stops-on-error", chain(SCHEDULE, CHARGE, step, SHIP))] == [step["name"]]
    assert not findings("stops-on-error", chain(SCHEDULE, CHARGE, step | {"onError": "continueRegularOutput"}, SHIP))


@pytest.mark.parametrize(
    "step",
    [
        node("Voice note", "telegram", {"resource": "file"}),
        node("Slack", "slack", {"operation": "search"}),
        node("Members", "mattermost", {"resource": "channel", "operation": "members"}),
        node("Team channel", "discord"),
        node("Send the invoice", "emailSend"),
        node("Publish the digest", "telegram", {"chatId": "@news"}),
        node("Notify the approver", "gmail", {"operation": "sendAndWait"}),
        node("Approval", "slack", {"operation": "sendAndWait"}),
        node("Typing", "telegram", {"operation": "sendChatAction"}),
        node("Telegram", "telegram", {"chatId": "={{ $json.message.chat.id }}"}),
        node("Slack", "slack", {"text": "={{ $json.output }}"}),
        node("Répondre", "mattermost"),
        node("Alerts", "splitOut"),
        node("Alert summary", "aggregate"),
        node("Weather alerts", "httpRequest", {"url": "https://example.com/alerts"}),
        node("Alert log", "googleSheets", {"documentId": "1"}),
        node("Recent logs", "postgres", {"operation": "executeQuery", "query": "SELECT * FROM log"}),
        node("Write the alert", "agent") | {"type": "@n8n/n8n-nodes-langchain.agent"},
        node("Notify", "slackTool"),
    ],
    ids=lambda step: step["name"],
)
def test_a_step_of_the_work_itself_may_stop_on_error(step):
    assert not findings("stops-on-error", chain(SCHEDULE, CHARGE, step, SHIP), workflow("b", step))


@pytest.mark.parametrize(
    "following",
    [
        [],
        [node("Done", "noOp")],
        [node("Mark as sent", "airtable", {"operation": "update"})],
        [node("Pin it", "httpRequest", {"url": "={{ $json.permalink }}"})],
        [SHIP, node("Keep the thread", "redis", {"value": "={{ $('Notify the team').item.json.ts }}"})],
    ],
)
def test_a_message_that_ends_the_run_or_is_relied_on_may_stop_on_error(following):
    assert not findings("stops-on-error", chain(SCHEDULE, CHARGE, NOTIFY, *following))


def test_a_last_step_is_found_when_a_caller_waits_or_a_lower_branch_does():
    assert findings("stops-on-error", chain(node("Start", "executeWorkflowTrigger"), CHARGE, LOG))
    for height, is_found in ((-200, True), (200, False)):
        nodes = (SCHEDULE, LOG | {"position": [0, height]}, SHIP | {"position": [0, 0]})
        export = workflow("a", *nodes, connections={"Daily": feeds(LOG, SHIP)})
        assert bool(findings("stops-on-error", export)) == is_found


@pytest.mark.parametrize(
    ("parameters", "is_found"),
    [
        ({"text": "=Total: {{ $node['Gone'].json.total }}"}, True),
        ({"text": "=https://example.com/ {{ 'https://a' + $('Gone').item.json.id }}"}, True),
        ({"jsCode": "const text = `Dear ${$('Gone').first().json.name}`;"}, True),
        ({"jsCode": "name.replace(/'/g, ''); return [...$('Gone').all()];"}, True),
        ({"pythonCode": "return _('Gone').all()"}, True),
        ({"text": "Write {{ $('Gone') }} to refer to a node"}, False),
        ({"text": "=Call $('Gone') on the page for {{ $json.name }}"}, False),
        ({"text": "={{ \"$('Gone')\" }}"}, False),
        ({"jsCode": "const page = `<script>$('#menu').hide()</script>`;"}, False),
        ({"jsCode": "const $ = cheerio.load(html); return $('h1').text();"}, False),
        ({"jsCode": "await page.$('h1'); _('Hello');"}, False),
        ({"pythonCode": "# _('Gone')\nprint(\"_('Gone')\")"}, False),
    ],
)
def test_only_code_that_runs_refers_to_a_node(parameters, is_found):
    assert bool(findings("unknown-node", workflow("a", node("Use", "code", parameters)))) == is_found


def test_only_an_active_workflow_is_said_to_run_in_production():
    exports = [
        workflow("on", SCHEDULE, active=True),
        workflow("off", SCHEDULE, active=False),
        workflow("copy", SCHEDULE),
    ]
    said = {it.workflow: "runs in production" in it.message for it in findings("no-error-workflow", *exports)}
    assert said == {"on": True, "copy": False}


@pytest.mark.parametrize(
    ("settings", "project", "is_refused"),
    [
        ({}, "sales", False),
        ({}, "support", True),
        ({"callerPolicy": "any"}, "support", False),
        ({"callerPolicy": "none"}, "sales", True),
        ({"callerPolicy": "workflowsFromAList", "callerIds": "b, a"}, "support", False),
        ({"callerPolicy": "workflowsFromAList", "callerIds": "ab"}, "sales", True),
    ],
)
def test_a_handler_that_refuses_its_caller_is_found(settings, project, is_refused):
    caller = workflow("a", SCHEDULE, handler="h", shared=[{"role": "workflow:owner", "projectId": "sales"}])
    handler = workflow("h", ON_ERROR, settings=settings, shared=[{"role": "workflow:owner", "projectId": project}])
    assert bool(findings("caller-policy", caller, handler)) == is_refused
