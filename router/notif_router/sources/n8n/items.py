"""An item of n8n's Error Trigger as an event. Only named keys are read: the rest holds prompts and typed keys."""

import re
from collections.abc import Iterator
from typing import Any

from notif_router.causes import reader
from notif_router.llm.complaint import read_complaint
from notif_router.llm.privacy import with_common_words_only, without_prompt
from notif_router.masking import MASK
from notif_router.routing.suppression import is_delivery_chain
from notif_router.sources import Arguments, as_line
from notif_router.sources.n8n.clipping import CLIPPED, clipped
from notif_router.sources.n8n.llm_errors import llm_kind, stock_status, without_advice
from notif_router.sources.n8n.quotations import without_quotations
from notif_router.support.digests import digest
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase

_LONGEST_URL = 2000
_LONGEST_CAUSE = 500
_CAUSE_CHARACTERS_IN_ID = 24
_LONGEST_ERROR_TEXT = 20_000
_LONGEST_PRIVATE_TEXT = 250_000
_ERROR_KEYS = ("name", "httpCode", "message", "description", "messages", "cause")
# Such as "connect ECONNREFUSED 10.0.0.5:443", which quotes nothing.
_OF_THE_NETWORK = re.compile(r"(?:\w+ )?E[A-Z_]{4,}(?: [\w.:\[\]-]+)?")
# JavaScript quotes the text that it cannot parse, which is often a model's answer.
_NOT_JSON = re.compile(r'(?:\.\.\.)?".{0,200}"(?:\.\.\.)?(?= is not valid JSON)', re.DOTALL)


def n8n_event(item: object) -> Arguments:
    """Raises ValueError for anything else than an Error Trigger's item."""
    item = as_dict(item)
    item = as_dict(item.get("json")) or item
    run, workflow = as_dict(item.get("execution") or item.get("trigger")), as_dict(item.get("workflow"))
    if not run:
        raise ValueError(Phrase('expected an item of the Error Trigger, untouched: it has "execution" or "trigger"'))
    whole_error = as_dict(run.get("error")) or {"message": run.get("error")}
    if whole_error.get("name") == "WorkflowCrashedError":
        # n8n sends it without a message, and at its next start again with one.
        whole_error = {"message": Phrase("n8n stopped during this run, perhaps for lack of memory")}
    error = _bounded(whole_error)
    code = as_line(error.get("httpCode"))
    fields = {
        "workflow": _line(workflow.get("name") or workflow.get("id")) or "a workflow",
        "node": _line(run.get("lastNodeExecuted") or as_dict(error.get("node")).get("name")),
        "status": int(code) if code.isascii() and code.isdecimal() else code,
        "kind": llm_kind(error),
        "execution": _line(run.get("id")),
        "url": _line(run.get("url"), _LONGEST_URL),
    }
    mode = _line(run.get("mode")).lower() or "production"
    is_posted = mode != "manual" and not is_delivery_chain(fields["workflow"])
    return {
        "event": "workflow_error",
        "message": _message(error),
        "mode": mode,
        "event_id": _event_id(run, workflow, whole_error, is_posted=is_posted),
        "fields": {name: value for name, value in fields.items() if value},
    }


def _line(value: object, limit: int = 200) -> str:
    return as_line(clipped(value, _LONGEST_URL), limit)


def _bounded(error: dict[str, Any]) -> dict[str, Any]:
    """The parts of an error that are read. Each has its own bound, so that a large one cannot crowd out the rest."""
    node = as_dict(error.get("node"))
    request = as_dict(as_dict(error.get("context")).get("request"))
    bounded = {key: clipped(error.get(key), _LONGEST_ERROR_TEXT) for key in _ERROR_KEYS}
    bounded["node"] = {
        "name": _line(node.get("name")),
        "type": _line(node.get("type")),
        "parameters": clipped(node.get("parameters"), _LONGEST_PRIVATE_TEXT),
    }
    url = _line(request.get("uri") or request.get("url"), _LONGEST_URL)
    bounded["context"] = {"request": {"uri": url, "body": clipped(request.get("body"), _LONGEST_PRIVATE_TEXT)}}
    return bounded


def _message(error: dict[str, Any]) -> str:
    node = as_dict(error.get("node"))
    request = as_dict(as_dict(error.get("context")).get("request")).get("body")
    # An error may quote the request or the query that it refuses. So the node's parameters are private too,
    # except in the two kinds of node whose parameter is the error's own text.
    private = list(_texts(request))
    if not as_line(node.get("type")).endswith(("stopAndError", ".code")):
        private += _texts(node.get("parameters"))
    model = as_dict(request).get("model")

    said = _failure_in(error["message"]).strip() if isinstance(error.get("message"), str) else ""
    said = _NOT_JSON.sub(MASK, said)
    messages = error["messages"] if isinstance(error.get("messages"), list) else []
    cause = _innermost_cause(error.get("cause"))
    details = (error.get("description"), *messages[:3], cause)
    candidates = map(_reason_in, details)
    detail = next((text for text in candidates if text and text not in said), "")
    if any(CLIPPED in text for text in private):
        # The error may quote the part of the request that is missing.
        said = said if stock_status(error) else _without_any_quotation(said, as_line(model))
        detail = _without_any_quotation(detail, as_line(model))
    if llm_kind(error):
        said, detail = (without_prompt(text, private, model=model) for text in (said, detail))
    elif private:
        said, detail = (without_quotations(text, private) for text in (said, detail))
    if not (said and detail):
        return said or detail or Phrase("n8n gave no reason")
    # For a request or a trigger, `message` is a stock sentence.
    is_stock = cause or stock_status(error) or error.get("httpCode") or error.get("name") == "NodeApiError"
    return f"{detail} — {said}" if is_stock else f"{said} — {detail}"


def _without_any_quotation(text: str, model: str) -> str:
    return text if _OF_THE_NETWORK.fullmatch(text) else with_common_words_only(text, model)


def _reason_in(detail: object) -> str:
    if isinstance(detail, str):
        detail = _failure_in(without_advice(detail))
    return read_complaint(detail).reason


def _failure_in(text: str) -> str:
    """A node that runs a command or some code gives all that it printed. A page or JSON is read elsewhere."""
    is_output = "\n" in text.strip() and not text.lstrip().startswith(("<", "{", "["))
    found = reader.find_failure(text) if is_output else None
    return found.line if found else text


def _innermost_cause(cause: object) -> str:
    # A `cause` that is plain text may be the node's own expression, so only a system's error code vouches for it.
    if isinstance(cause, str):
        has_error_code = re.search(r"\bE[A-Z]{4,}\b", cause)
        if has_error_code and "{{" not in cause:
            return as_line(cause)
        return ""
    found = as_dict(cause)
    own = (
        as_line(found.get("message"), _LONGEST_CAUSE)
        or f"{as_line(found.get('code'))} {as_line(found.get('hostname'))}".strip()
    )
    return (found and _innermost_cause(found.get("cause"))) or own


def _texts(value: object) -> Iterator[str]:
    """The texts in a value. Addresses and single words are skipped: they are settings, which a real reason repeats."""
    if isinstance(value, str) and not re.fullmatch(r"https?://\S*|[A-Za-z]*", value):
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)


def _event_id(run: dict[str, Any], workflow: dict[str, Any], error: dict[str, Any], *, is_posted: bool) -> str | None:
    """A child and the parents that wait for it all name the child's execution, and so count once."""
    moment = _line(error.get("timestamp"))
    origin = _line(run.get("id")) or (moment and f"{_line(workflow.get('id'))} at {moment}")
    if not is_posted:
        # A child that is only logged must not use up its parent's alert.
        return f"logged {origin}" if origin else None
    cause = cause_in_an_id(error.get("message"))
    while error:
        origin = _line(error.get("executionId")) or origin
        error = as_dict(error.get("errorResponse"))
    # Ids are small numbers that every instance uses, so the cause's words keep two instances apart.
    return f"{origin} {cause}" if origin else None


def cause_in_an_id(message: object) -> str:
    return digest(_line(message, _CAUSE_CHARACTERS_IN_ID), 6)


def told_as(workflow_id: object, execution: object) -> str:
    """How the spans of a failed execution find its item."""
    return f"{_line(workflow_id)} {_line(execution)}"


def executions_in(item: object) -> list[str]:
    """Its own, and that of the child whose failure it repeats, each as `told_as` names it."""
    item = as_dict(as_dict(item).get("json")) or as_dict(item)
    run = as_dict(item.get("execution"))
    names = [told_as(as_dict(item.get("workflow")).get("id"), run["id"])] if run.get("id") else []
    error = as_dict(run.get("error"))
    while error:
        names += [told_as(error.get("workflowId"), error["executionId"])] if error.get("executionId") else []
        error = as_dict(error.get("errorResponse"))
    return list(dict.fromkeys(names))
