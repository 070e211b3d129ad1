"""Find what makes an n8n workflow fail in silence, or loop, in its export."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from notif_router.routing.table import is_delivery_chain
from notif_router.sources import as_dict, as_line

_NOT_PRODUCTION = ("manualTrigger", "executeWorkflowTrigger", "errorTrigger", "evaluationTrigger")
_TRIGGER = re.compile(r"Trigger$|^(?:webhook|cron|interval|emailReadImap)$")
_PLACEHOLDER = re.compile(r"[<{\[ ]|^default$|replace|your|todo|placeholder|xxx", re.IGNORECASE)
_TELLS = re.compile(
    r"(?<![a-z])(?:log(?:s|ging|ger)?(?![a-z]| (?:in|out)\b)|journal|notif|alert|telemetr|mattermost_post)"
)
_READS = re.compile(r"(?:get|fetch|read|list|load|search|lire|récupérer)\b")
_MESSENGERS = ("mattermost", "slack", "telegram", "discord", "emailSend", "microsoftTeams")
_OUR_ROUTES = re.compile(r"/v1/(?:events|n8n|llm-calls|heartbeats)\b")
_NEVER_SENDS = ("stickyNote", "set", "code", "function", "if", "switch", "noOp", "merge", "filter", "stopAndError")
_REFERENCE = re.compile(r"""(?:\$|\b_)(?:\(|node\[|items\()\s*(["'`])((?:\\.|(?!\1)[^\\\n])*)\1\s*[),\]]""")


class Finding(NamedTuple):
    file: str
    workflow: str
    node: str | None
    rule: str
    message: str


class Workflow:
    def __init__(self, file: str, export: dict[str, Any]) -> None:
        self.file = file
        self.export = export
        self.id = as_line(export.get("id"))
        self.name = as_line(export.get("name")) or file
        self.all_nodes = [as_dict(node) for node in export["nodes"]]
        self.nodes = [node for node in self.all_nodes if not node.get("disabled") and _kind(node) != "stickyNote"]
        self.is_handler = any(_kind(node) == "errorTrigger" for node in self.nodes)
        self.error_workflow = _workflow_id(as_dict(export.get("settings")).get("errorWorkflow"))
        self.calls = {_called_by(node) for node in self.nodes} - {""}

    def finding(self, rule: str, message: str, node: dict[str, Any] | None = None) -> Finding:
        return Finding(self.file, self.name, as_line(node.get("name")) if node else None, rule, message)


def workflows_in(file: str, data: Any) -> list[Workflow]:
    """An export is one workflow, a list of them, or the API's {"data": […]}."""
    items = as_dict(data).get("data", data)
    return [
        Workflow(file, it)
        for it in (items if isinstance(items, list) else [items])
        if isinstance(as_dict(it).get("nodes"), list)
    ]


def lint(workflows: Sequence[Workflow]) -> list[Finding]:
    by_id = {workflow.id: workflow for workflow in workflows if workflow.id}
    return [
        finding
        for workflow in workflows
        for findings in (_error_workflow(workflow, by_id), _nodes(workflow, by_id), _references(workflow))
        for finding in findings
    ]


def _error_workflow(workflow: Workflow, by_id: dict[str, Workflow]) -> Iterator[Finding]:
    handler = by_id.get(workflow.error_workflow)
    is_set = handler is not None or bool(workflow.error_workflow and not _PLACEHOLDER.search(workflow.error_workflow))
    if is_delivery_chain(workflow.name):
        if is_set:
            message = "it is part of the delivery chain, so its error workflow can loop. Remove that setting."
            yield workflow.finding("error-workflow-on-delivery-chain", message)
    elif handler and not handler.is_handler:
        yield workflow.finding("no-error-workflow", f"its error workflow, {handler.name}, has no Error Trigger.")
    elif not (is_set or workflow.export.get("isArchived") or workflow.is_handler) and any(
        map(_starts_production, workflow.nodes)
    ):
        message = "it runs in production with no error workflow, so it fails in silence. Set one in its settings."
        yield workflow.finding("no-error-workflow", message)
    if workflow.is_handler and (loop := _way_back(workflow, by_id)):
        names = " → ".join(step.name for step in (workflow, *loop))
        yield workflow.finding("handler-loop", f"handlers name each other ({names}). Remove an error workflow.")


def _way_back(start: Workflow, by_id: dict[str, Workflow]) -> list[Workflow] | None:
    """n8n stops a handler from calling itself directly, and nothing else."""
    paths, seen = [[start]], set[str]()
    for path in paths:
        last = path[-1]
        if last.error_workflow == start.id != "" and last is not start:
            return [*path[1:], start]
        for key in sorted({last.error_workflow, *last.calls} & by_id.keys() - seen - {start.id}):
            seen.add(key)
            paths.append([*path, by_id[key]])
    return None


def _nodes(workflow: Workflow, by_id: dict[str, Workflow]) -> Iterator[Finding]:
    for node in workflow.nodes:
        parameters, called = as_dict(node.get("parameters")), by_id.get(_called_by(node))
        names = (
            node.get("name"),
            called and called.name,
            as_dict(parameters.get("workflowId")).get("cachedResultName"),
        )
        said = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(map(as_line, names))).lower()
        tells = _TELLS.search(said) or _kind(node) in _MESSENGERS or _OUR_ROUTES.search(str(parameters.get("url")))
        goes_on = str(node.get("onError")).startswith("continue") or node.get("continueOnFail")
        can_fail = _kind(node) not in _NEVER_SENDS and not _TRIGGER.search(_kind(node))
        if tells and not _READS.match(said) and can_fail and not goes_on:
            message = (
                'it logs or notifies, and stops on error, which hides the real result. Set On Error to "Continue".'
            )
            yield workflow.finding("stops-on-error", message, node)
    for name in as_dict(workflow.export.get("pinData")):
        yield workflow.finding(
            "pin-data", "it has leftover pinData, which replaces real data in tests. Unpin it.", {"name": name}
        )


def _references(workflow: Workflow) -> Iterator[Finding]:
    names = {str(node.get("name")) for node in workflow.all_nodes}
    for node in workflow.nodes:
        found = (it[2] for text in _code_in(node.get("parameters"), "") for it in _REFERENCE.finditer(text))
        for name in dict.fromkeys(re.sub(r"\\(.)", r"\1", name) for name in found if "${" not in name):
            if name not in names:
                renamed = sorted(it for it in names if re.fullmatch(rf"{re.escape(name)}-?\d+", it))
                hint = f" An import may have renamed it to '{renamed[0]}'." if renamed else ""
                yield workflow.finding("unknown-node", f"$('{name}') matches no node.{hint}", node)


def _code_in(value: object, key: str) -> Iterator[str]:
    """Expressions, which start with "=", and code less its comments."""
    if isinstance(value, str) and (value.startswith("=") or "{{" in value or key.lower().endswith("code")):
        yield re.sub(r"(?m)(?:^|(?<=[;\s]))//.*|/\*(?s:.*?)\*/", "", value)
    elif isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _code_in(inner, str(name))


def _kind(node: dict[str, Any]) -> str:
    return as_line(node.get("type")).rpartition(".")[2]


def _starts_production(node: dict[str, Any]) -> bool:
    return bool(_TRIGGER.search(_kind(node))) and _kind(node) not in _NOT_PRODUCTION


def _workflow_id(given: object) -> str:
    return as_line(as_dict(given).get("value", given))


def _called_by(node: dict[str, Any]) -> str:
    return _workflow_id(as_dict(node.get("parameters")).get("workflowId")) if _kind(node) == "executeWorkflow" else ""
