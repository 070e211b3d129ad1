"""An item of n8n's Error Trigger as an event. Only named keys are read: the rest holds prompts and typed keys."""

from typing import Any

from notif_router.llm.complaint import read_complaint
from notif_router.llm.privacy import without_private_text
from notif_router.routing.table import is_delivery_chain
from notif_router.sources import Arguments, as_dict, as_line

# n8n's own advice on a 429, which names no cause.
_HINT = "Try spacing your requests out"


def n8n_event(item: object) -> Arguments:
    """Raises ValueError for anything else than an Error Trigger's item."""
    item = as_dict(item)
    item = as_dict(item.get("json")) or item
    run, workflow = as_dict(item.get("execution") or item.get("trigger")), as_dict(item.get("workflow"))
    if not run:
        raise ValueError('expected an item of the Error Trigger, untouched: it has "execution" or "trigger"')
    error = as_dict(run.get("error")) or {"message": run.get("error")}
    code = as_line(error.get("httpCode"))
    fields = {
        "workflow": as_line(workflow.get("name") or workflow.get("id")) or "a workflow",
        "node": as_line(run.get("lastNodeExecuted") or as_dict(error.get("node")).get("name")),
        "status": int(code) if code.isascii() and code.isdecimal() else code,
        "execution": as_line(run.get("id")),
        "url": as_line(run.get("url"), 2000),
    }
    mode = as_line(run.get("mode")).lower() or "production"
    is_posted = mode != "manual" and not is_delivery_chain(fields["workflow"])
    return {
        "event": "workflow_error",
        "message": _message(error),
        "mode": mode,
        "event_id": _first_failure(run, workflow, error, is_posted=is_posted),
        "fields": {name: value for name, value in fields.items() if value},
    }


def _message(error: dict[str, Any]) -> str:
    said = error["message"].strip() if isinstance(error.get("message"), str) else ""
    messages = error["messages"] if isinstance(error.get("messages"), list) else []
    # A `cause` that is plain text is the node's own expression.
    cause = as_dict(error.get("cause")).get("message")
    candidates = (read_complaint(text).reason for text in (error.get("description"), *messages[:3], cause))
    detail = next((text for text in candidates if text and text not in said and not text.startswith(_HINT)), "")
    # A server may quote the request that it refuses.
    detail = without_private_text(detail, as_dict(as_dict(error.get("context")).get("request")).get("body"))
    if not (said and detail):
        return said or detail or "n8n gave no reason"
    # For a request or a trigger, `message` is a stock sentence.
    is_stock = cause or error.get("httpCode") or error.get("name") == "NodeApiError"
    return f"{detail} — {said}" if is_stock else f"{said} — {detail}"


def _first_failure(
    run: dict[str, Any], workflow: dict[str, Any], error: dict[str, Any], *, is_posted: bool
) -> str | None:
    """A child and the parents that wait for it all name the child's execution, and so count once."""
    origin = as_line(workflow.get("id")), as_line(run.get("id") or error.get("timestamp"))
    if not is_posted:
        # A child that is only logged must not use up its parent's alert.
        return f"logged {' '.join(origin)}" if origin[1] else None
    while error:
        if error.get("executionId"):
            origin = as_line(error.get("workflowId")), as_line(error["executionId"])
        error = as_dict(error.get("errorResponse"))
    return " ".join(origin) if origin[1] else None
