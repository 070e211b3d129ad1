"""Find what makes an n8n workflow fail in silence, or loop, in its export."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notif_router.routing.suppression import is_delivery_chain
from notif_router.sources import as_line
from notif_router.sources.n8n.references import references
from notif_router.sources.n8n.side_steps import can_hide_the_result
from notif_router.sources.n8n.workflow import Workflow, called_by, is_trigger, name_of, type_of
from notif_router.support.loose_json import as_dict

_NOT_PRODUCTION = ("manualTrigger", "executeWorkflowTrigger", "errorTrigger", "evaluationTrigger")
_PLACEHOLDER = re.compile(r"[<{\[ ]|^default$|replace|your|todo|placeholder|xxx", re.IGNORECASE)


class Finding(NamedTuple):
    file: str
    workflow: str
    node: str | None
    rule: str
    message: str


def lint(workflows: Sequence[Workflow]) -> list[Finding]:
    by_id = {workflow.id: workflow for workflow in workflows if workflow.id}
    findings: list[Finding] = []
    for workflow in workflows:
        findings += _error_workflow(workflow, by_id)
        findings += _caller_policies(workflow, by_id)
        findings += _side_steps(workflow, by_id)
        findings += _pinned_data(workflow)
        findings += _unknown_nodes(workflow)
    return findings


def _finding(workflow: Workflow, rule: str, message: str, node_name: object = None) -> Finding:
    return Finding(workflow.file, workflow.name, as_line(node_name) or None, rule, message)


def _error_workflow(workflow: Workflow, by_id: dict[str, Workflow]) -> Iterator[Finding]:
    handler = by_id.get(workflow.error_workflow)
    is_set = handler is not None or bool(workflow.error_workflow and not _PLACEHOLDER.search(workflow.error_workflow))
    if is_delivery_chain(workflow.name):
        if is_set:
            message = "it is part of the delivery chain, so its error workflow can loop. Remove that setting."
            yield _finding(workflow, "error-workflow-on-delivery-chain", message)
    elif handler and not handler.is_handler:
        yield _finding(workflow, "no-error-workflow", f"its error workflow, {handler.name}, has no Error Trigger.")
    elif not (is_set or workflow.is_handler) and _may_run_unattended(workflow):
        if workflow.export.get("active"):
            message = "it runs in production with no error workflow, so it fails in silence. Set one in its settings."
        else:
            message = "it has no error workflow, so once published it fails in silence. Set one in its settings."
        yield _finding(workflow, "no-error-workflow", message)
    if workflow.is_handler and (loop := _way_back(workflow, by_id)):
        names = " → ".join(step.name for step in (workflow, *loop))
        yield _finding(workflow, "handler-loop", f"handlers name each other ({names}). Remove an error workflow.")


def _may_run_unattended(workflow: Workflow) -> bool:
    # A copy from the canvas does not say whether it is active.
    if workflow.export.get("isArchived") or workflow.export.get("active") is False:
        return False
    return any(is_trigger(node) and type_of(node) not in _NOT_PRODUCTION for node in workflow.nodes)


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


def _caller_policies(workflow: Workflow, by_id: dict[str, Workflow]) -> Iterator[Finding]:
    for key in sorted({workflow.error_workflow, *workflow.calls} & by_id.keys()):
        called = by_id[key]
        reason = _why_refused(workflow, called)
        if reason:
            role = "its error workflow" if key == workflow.error_workflow else "its sub-workflow"
            mend = f'Change "This workflow can be called by" in the settings of {called.name}.'
            yield _finding(workflow, "caller-policy", f"n8n will not run {role}, {called.name}, which {reason}. {mend}")


def _why_refused(caller: Workflow, called: Workflow) -> str:
    policy = called.settings.get("callerPolicy") or "workflowsFromSameOwner"
    if policy == "none":
        return "admits no caller"
    if policy == "workflowsFromAList" and caller.id:
        listed = [key.strip() for key in str(called.settings.get("callerIds")).split(",")]
        if caller.id not in listed:
            return f"does not list {caller.id} as a caller"
    if policy == "workflowsFromSameOwner" and caller.project and called.project not in ("", caller.project):
        return "belongs to another project"
    return ""


def _side_steps(workflow: Workflow, by_id: dict[str, Workflow]) -> Iterator[Finding]:
    message = 'it logs or notifies, and stops on error, which hides the real result. Set On Error to "Continue".'
    for node in workflow.nodes:
        if can_hide_the_result(node, workflow, by_id.get(called_by(node))):
            yield _finding(workflow, "stops-on-error", message, node.get("name"))


def _pinned_data(workflow: Workflow) -> Iterator[Finding]:
    message = "it has leftover pinData, which replaces real data in tests. Unpin it."
    for name in as_dict(workflow.export.get("pinData")):
        yield _finding(workflow, "pin-data", message, name)


def _unknown_nodes(workflow: Workflow) -> Iterator[Finding]:
    names = {name_of(node) for node in workflow.all_nodes}
    for node in workflow.nodes:
        for name in references(node):
            if name in names:
                continue
            message = f"$('{name}') matches no node."
            renamed = sorted(it for it in names if re.fullmatch(rf"{re.escape(name)}-?\d+", it))
            if renamed:
                message += f" An import may have renamed it to '{renamed[0]}'."
            yield _finding(workflow, "unknown-node", message, node.get("name"))
