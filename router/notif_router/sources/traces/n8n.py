"""An execution of an n8n workflow, from its span and those of its nodes."""

from notif_router.routing.suppression import is_delivery_chain
from notif_router.sources import Arguments
from notif_router.sources.n8n.items import told_as
from notif_router.sources.senders.contract import Ran
from notif_router.sources.traces.spans import Span
from notif_router.sources.traces.waiting import Below, ChildFailure, Fault, Node
from notif_router.support.phrases import Phrase

_SCHEDULES = ("scheduleTrigger", "cron", "interval")
# n8n's exporter drops spans once so many wait, so the nodes of such a run are not all known.
_SPANS_THAT_MAY_OVERFLOW = 2000


def is_from_n8n(span: Span) -> bool:
    return "n8n.instance.id" in span.listed or span.sent.name in ("workflow.execute", "node.execute")


def node_of(span: Span) -> Node | None:
    """None for an agent's model or tool, which runs only when the agent asks for it."""
    name, kind, items = span.text("n8n.node.name"), span.text("n8n.node.type"), span.number("n8n.node.items.output")
    is_called_by_an_agent = items == span.number("n8n.node.items.input") == 0 and (
        "langchain" in kind or "Tool" in kind
    )
    return Node(name, kind, items) if name and not is_called_by_an_agent else None


def run_of(span: Span, below: Below, fault: Fault | None) -> tuple[Ran | None, ChildFailure | None]:
    """Also gives its failure as a workflow that has called it needs to know it."""
    name = span.text("n8n.workflow.name").strip() or span.text("n8n.workflow.id") or "a workflow"
    execution, mode = span.text("n8n.execution.id") or span.sent.span_id.hex(), span.text("n8n.execution.mode")
    status = span.text("n8n.execution.status")
    if mode in ("manual", "evaluation"):
        return None, None
    # n8n gives no version for a retry, nor for the rest of a run that had paused.
    is_resumed = span.listed.get("n8n.workflow.version_id") == "" or mode == "retry"
    details = {
        "run": execution,
        "trigger": _trigger(mode, below, is_resumed=is_resumed),
        "version": span.text("n8n.workflow.version_id"),
        "items": below.last_node.items if below.last_node else None,
        "nodes": _names_of_nodes(below),
        "node_count": span.number("n8n.workflow.node_count"),
        "is_partial": is_resumed or below.spans >= _SPANS_THAT_MAY_OVERFLOW,
    }
    if status == "waiting":
        return Ran(name, "waiting", details), None
    if status == "canceled":
        message = Phrase("The run was cancelled, by its timeout or by hand")
        # The error workflow hears of this only where a node, such as Wait, makes an error of it.
        details["told_as"] = told_as(span.text("n8n.workflow.id"), execution)
        return Ran(name, "failed", details, _failure(name, execution, message, below, kind="cancelled")), None
    if not (span.has_failed or status in ("error", "crashed")):
        return Ran(name, "ok", details), None

    failure = below.child_failure
    if not (failure and fault and failure.digest == fault.digest):
        failure = _own_failure(span, name, execution, below, fault)
    ran = Ran(name, "failed", details | {"told_as": failure.told_as}, failure.event)
    return ran, failure if mode == "integrated" and not is_delivery_chain(name) else None


def _own_failure(span: Span, name: str, execution: str, below: Below, fault: Fault | None) -> ChildFailure:
    message, digest = (fault.message, fault.digest) if fault else ("", "")
    if span.text("n8n.execution.status") == "crashed":
        message = Phrase("n8n stopped during this run, perhaps for lack of memory")
    event = _failure(name, execution, message or Phrase("n8n gave no reason"), below)
    # The id that the error item has, in case that comes too late to be waited for.
    event["event_id"] = f"{execution} {digest}"
    return ChildFailure(event, told_as(span.text("n8n.workflow.id"), execution), digest)


def _failure(name: str, execution: str, message: str, below: Below, kind: str = "") -> Arguments:
    node = below.last_node.name if below.last_node else ""
    fields = {"workflow": name, "node": node, "kind": kind, "execution": execution}
    return {
        "event": "workflow_error",
        "message": message,
        "event_id": f"{execution} {name}",
        "fields": {key: value for key, value in fields.items() if value},
    }


def _trigger(mode: str, below: Below, *, is_resumed: bool) -> str:
    if mode == "retry":
        return "unknown"
    if mode != "trigger":
        return "demand"
    # A trigger that polls, or that listens to a queue, has the same mode.
    first = next(iter(below.nodes.values()), None)
    if first is None or is_resumed or first.type.rpartition(".")[2] in _SCHEDULES:
        return "schedule"
    return "demand" if "trigger" in first.type.lower() or "imap" in first.type.lower() else "schedule"


def _names_of_nodes(below: Below) -> list[str]:
    """The one that ran last comes last, as it does not after a loop."""
    last = [below.last_node.name] if below.last_node else []
    return [name for name in below.nodes if name not in last] + last
