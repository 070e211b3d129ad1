"""The JavaScript of the shipped workflows, run by Node.js. tests/n8n runs them in n8n itself."""

import json
import runpy
import subprocess

import pytest

from notif_router.llm.dialects.request import Asked
from notif_router.llm.judge import judge
from notif_router.sources.n8n.items import n8n_event
from notif_workers.cli.n8n_handler import error_workflow
from tests.support.cases import cases
from tests.support.provider import answer, failure, stream
from tests.support.service import REPOSITORY
from tests.unit.llm import test_verdicts

SHIPPED = REPOSITORY / "integrations/n8n"

# Follows the workflow's connections as n8n does, with each case standing in for the HTTP node's answer.
RUN_AGENT_CALL = """
const { workflow, runs } = JSON.parse(require('fs').readFileSync(0, 'utf8'));
const results = runs.map(({ given, reply }) => {
  const outputs = {};
  const $ = (name) => ({ item: { json: outputs[name] } });
  let item = given;
  for (let name = 'Start'; name; ) {
    const { type, parameters } = workflow.nodes.find((node) => node.name === name);
    let branch = 0;
    if (type.endsWith('.code')) item = new Function('$json', '$', parameters.jsCode)(item, $).json;
    if (type.endsWith('.httpRequest')) [item, branch] = [reply, Number('error' in reply)];
    if (type.endsWith('.if')) branch = Number(!item.failed);
    outputs[name] = item = JSON.parse(JSON.stringify(item));
    name = workflow.connections[name]?.main[branch][0].node;
  }
  return item;
});
console.log(JSON.stringify(results));
"""
RUN_EXPRESSION = """
const { code, item } = JSON.parse(require('fs').readFileSync(0, 'utf8'));
console.log(new Function('$json', `return ${code}`)(item));
"""


def run_node(script, **given):
    done = subprocess.run(["node", "-e", script], input=json.dumps(given), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def shipped(name):
    return json.loads((SHIPPED / f"{name}.json").read_text("utf-8"))


def agent_call(replies, **given):
    given = {"prompt": "Hello", "model": "m"} | given
    runs = [{"given": given, "reply": {"statusCode": it["status"], "body": it["body"]}} for it in replies]
    return run_node(RUN_AGENT_CALL, workflow=shipped("agent_call"), runs=runs)


def library_replies():
    """Every reply on which the library's own agent_call is tested, less those that break the connection."""
    replies = [*cases("llm_replies"), *cases("llm_replies_with_tools")]
    for test in vars(test_verdicts).values():
        for mark in getattr(test, "pytestmark", []):
            if mark.args[0][0] == "planned":
                replies += [row[0] for row in mark.args[1] if not row[0]["then"]]
            elif mark.args[0][0] == "text":
                replies += [answer(row[0]) for row in mark.args[1]]
    return replies


def test_the_exports_hold_the_current_scripts():
    embedded = runpy.run_path(str(SHIPPED / "code/embed.py"))["embedded"]
    stale = [path.name for path in SHIPPED.glob("*.json") if path.read_text("utf-8") != embedded(path)]
    assert not stale, "Run: python integrations/n8n/code/embed.py"


def test_each_reply_case_gets_its_verdict():
    replies = cases("llm_replies")
    for case, result in zip(replies, agent_call(replies), strict=True):
        error = result["error"] or {"kind": None, "retryable": False}
        got = {"success": result["success"], "content": result["content"]} | error
        assert {key: got[key] for key in case["expect"]} == case["expect"], case["id"]
        assert "sample prompt excerpt" not in json.dumps(result)


@pytest.mark.parametrize("given", [{}, {"max_tokens": 100}, {"max_tokens": 16_384, "tools": test_verdicts.LOOKUP}])
def test_the_workflow_and_the_library_agree_on_every_reply(given):
    replies = library_replies()
    assert len(replies) > 130
    for reply, result in zip(replies, agent_call(replies, **given), strict=True):
        verdict = judge(reply["status"], {}, reply["body"].encode(), Asked.by(given))
        ours = verdict.error and (verdict.error.kind, verdict.error.retryable, verdict.error.status)
        error = result["error"]
        assert (error and (error["kind"], error["retryable"], error["status"])) == ours, reply
        assert (result["content"], result["tool_calls"]) == (verdict.content, verdict.tool_calls), reply
        assert result["message"] == verdict.message, reply
        assert "PLANTED" not in json.dumps(error)


def test_the_reasoning_comes_back_in_the_assistants_turn():
    thoughts = [test_verdicts.delta(reasoning_content=piece) for piece in ("Look ", "it up.")]
    replies = [answer("Yes.", reasoning_content="Look it up."), stream(*thoughts, "Yes.", "[DONE]")]
    turn = {"role": "assistant", "content": "Yes.", "reasoning_content": "Look it up."}
    assert [result["message"] for result in agent_call(replies)] == [turn, turn]


def test_arguments_that_stop_anywhere_are_truncated():
    whole = json.dumps({"a": [1.5e-30, -2, True, False, None], "é😀": {"b": 'x"\\\n'}})
    replies = [answer(None, "tool_calls", tool_calls=test_verdicts.tool(whole[:size])) for size in range(1, len(whole))]
    assert {result["error"]["kind"] for result in agent_call(replies)} == {"truncated"}


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("PII detected (PERSON: MARIE DUPONT, CONDITION: schizophre)", "PII detected (PERSON: …, CONDITION: …)"),
        ("Flagged: H%C3%A9l%C3%A8ne, Helene, Max, 0612345678, 王小明", "Flagged: …, …, …, …, …"),
        ("Insufficient Balance for flash-2", "Insufficient Balance for flash-2"),
    ],
)
def test_no_word_that_is_particular_to_the_prompt_is_kept(said, shown):
    prompt = "flash-2: Marie Dupont, Hélène, Max and 王小明 (06 12 34 56 78) have schizophrenia. Insufficient Balance?"
    (result,) = agent_call([failure(400, said)], prompt=prompt, model="flash-2")
    assert result["error"]["message"] == shown


def test_a_quoted_prompt_is_left_out_and_no_answer_is_a_failure_too():
    (result,) = agent_call([failure(400, "Refused: the salary of Jean Dupont")], prompt="the salary of Jean Dupont")
    assert result["error"]["message"] == "Refused: …"
    errors = ({"message": "connect ECONNREFUSED"}, "timeout of 300000ms exceeded")
    runs = [{"given": {"prompt": "Hello"}, "reply": {"error": error}} for error in errors]
    results = run_node(RUN_AGENT_CALL, workflow=shipped("agent_call"), runs=runs)
    assert [result["error"]["kind"] for result in results] == ["network", "timeout"]


def sent_by_the_handler(item):
    expression = shipped("error_handler")["nodes"][1]["parameters"]["jsonBody"]
    code, rest = expression.removeprefix("={{").split("}}")
    assert not rest
    return run_node(RUN_EXPRESSION, code=code, item=item)


def test_the_printed_handler_is_the_shipped_one():
    printed, whole = error_workflow("http://host.docker.internal:8070"), shipped("error_handler")
    assert (printed["connections"], printed["settings"]) == (whole["connections"], whole["settings"])
    for short, full in zip(printed["nodes"], whole["nodes"], strict=True):
        assert short.pop("parameters").items() <= full["parameters"].items()
        assert short.items() <= full.items()


def test_the_handler_leaves_a_small_item_as_it_is():
    items = [case["payload"] for case in cases("n8n_captured")]
    assert sent_by_the_handler(items) == items


@pytest.mark.parametrize(
    "make_body",
    [
        lambda: {"image": "data:image/png;base64," + "iVBOR/w0+K" * 1_000_000},
        lambda: {"text": "長い文章 😀 " * 300_000},
        lambda: {"type": "Buffer", "data": [137] * 1_100_000},
        lambda: [{"name": f"Customer {number}", "note": "a b " * 50} for number in range(20_000)],
        lambda: {f"key {number}": "a b" for number in range(200_000)},
    ],
    ids=["image", "prose", "bytes", "rows", "keys"],
)
def test_the_handler_clips_a_large_request_and_the_alert_is_the_same(make_body):
    item = cases("n8n_captured")[-1]["payload"]
    expected = n8n_event(item)
    item["execution"]["error"]["context"]["request"]["body"] = make_body()
    sent = sent_by_the_handler(item)
    assert len(json.dumps(sent, ensure_ascii=False).encode(errors="replace")) < 750_000
    assert n8n_event(sent) == expected
