"""The routes that take events, calls and runs. 202 means that Redis or the spool has it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Request
from fastapi.responses import JSONResponse

from notif_router.intake import records
from notif_router.limits import EVENT_DEPTH
from notif_router.model.flows import Flow
from notif_router.producer.envelope import Envelope, seal
from notif_router.producer.runs.reports import seal_heartbeat
from notif_router.sources.bodies import FOREIGN_DEPTH
from notif_router.sources.hermes.hook import hermes_event
from notif_router.support.phrases import Phrase
from notif_workers.web import access
from notif_workers.web.bodies import parse, read_body, read_body_of_n8n

_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token or signature is missing or wrong."},
    413: {"description": "Over 1 MiB, or 32 MiB from n8n."},
    422: {"description": "Not usable. Nothing was stored, and `index` names a list's bad item."},
    503: {"description": "Neither Redis nor the spool can take it. See Retry-After."},
}

signed = APIRouter(prefix="/v1", tags=["Sending"], responses=_REFUSALS)
router = APIRouter(prefix="/v1", tags=["Sending"], responses=_REFUSALS, dependencies=[Depends(access.may_send)])

Body = Annotated[bytes, Depends(read_body)]
Key = Annotated[str | None, Header(alias="Idempotency-Key", description="A request sent again counts once.")]


def _takes(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """For OpenAPI alone: bodies are read by hand, so that bounds come before parsing."""
    item = {"type": "object", "properties": properties, "required": required}
    schema = {"anyOf": [item, {"type": "array", "items": item}]}
    return {"requestBody": {"required": bool(required), "content": {"application/json": {"schema": schema}}}}


def _texts(*names: str) -> dict[str, Any]:
    return {name: {"type": "string"} for name in names}


def _accepted(reports: Sequence[Mapping[str, Any]], body: object) -> JSONResponse:
    return JSONResponse(reports if isinstance(body, list) else reports[0], 202)


_EVENT = _texts("event", "message", "source", "severity", "event_id", "fingerprint", "mode", "error")


@router.post("/events", status_code=202, openapi_extra=_takes(_EVENT | {"fields": {"type": "object"}}, ["event"]))
def send_events(raw: Body, key: Key = None) -> JSONResponse:
    """The arguments of `emit`, or a list of them. Any other key is a field."""
    body = parse(raw, deepest=EVENT_DEPTH)
    return _accepted(records.store("events", records.seal_all(body, records.seal_event, key)), body)


_RECOVERY = _texts("event", "message", "source", "fingerprint") | {"fields": {"type": "object"}}


@router.post("/recoveries", status_code=202, openapi_extra=_takes(_RECOVERY, ["event"]))
def send_recoveries(raw: Body, key: Key = None) -> JSONResponse:
    """The arguments of `recovered`, or a list of them. Any other key is a field that must agree."""
    body = parse(raw, deepest=EVENT_DEPTH)
    return _accepted(records.store("events", records.seal_all(body, records.seal_recovered, key)), body)


@router.post(
    "/n8n", status_code=202, openapi_extra=_takes({"execution": {}, "trigger": {}, "workflow": {}}, ["workflow"])
)
def send_n8n_error(
    raw: Annotated[bytes, Depends(read_body_of_n8n)], key: Key = None, source: str = "n8n"
) -> JSONResponse:
    """An item of the Error Trigger, untouched. `reason` says why nothing will be posted, when that is so."""
    body = parse(raw, deepest=FOREIGN_DEPTH)
    envelopes = records.seal_all(body, lambda item, key: records.seal_n8n_item(item, key, source), key)
    reports = zip(records.store("events", envelopes), map(records.why_not_posted, envelopes), strict=True)
    records.store("runs", records.seal_as_told(body if isinstance(body, list) else [body], envelopes))
    return _accepted(
        [it | ({"reason": Phrase("Nothing is posted: {reason}.", reason=why)} if why else {}) for it, why in reports],
        body,
    )


_CALL = _texts("model", "source") | {"success": {"type": "boolean"}, "latency_ms": {}, "usage": {}, "error": {}}


@router.post("/llm-calls", status_code=202, openapi_extra=_takes(_CALL, ["model", "success"]))
def log_llm_calls(raw: Body, key: Key = None) -> JSONResponse:
    """The arguments of `log_llm_call`, or a list of them."""
    body = parse(raw, deepest=EVENT_DEPTH)
    return _accepted(records.store("calls", records.seal_all(body, records.seal_llm_call, key)), body)


_HEARTBEAT = _texts("every", "cron", "grace", "source") | {"items": {"type": "integer"}}


@router.post("/heartbeats/{name}", status_code=202, openapi_extra=_takes(_HEARTBEAT, []))
def beat(name: str, raw: Body, request: Request) -> JSONResponse:
    """A run that has succeeded. The arguments of `heartbeat` may be in the body or in the query."""

    def seal_beat(item: dict[str, Any], _key: str | None) -> Envelope:
        given = {**request.query_params, **item}
        return seal_heartbeat(name, given, "http", given.get("source"))

    body = parse(raw or b"{}", deepest=EVENT_DEPTH)
    return _accepted(records.store("runs", records.seal_all(body, seal_beat, None)), body)


@router.post("/records/{flow}", status_code=202)
def take_records(flow: Flow, raw: Body) -> Mapping[str, Any]:
    """For the Python library with ROUTER_URL: records in their stored format, one a line."""
    lines = raw.splitlines()
    if any(line.startswith(b'{"v":') and not line.replace(b" ", b"").startswith(b'{"v":1,') for line in lines):
        raise HTTPException(422, Phrase("these records are of a later format. Upgrade the router."))
    # A line that cannot be read would hold up its producer's spool for ever if it were refused.
    envelopes = list(filter(None, (records.reseal(flow, line) for line in lines)))
    answer = {"stored": len(records.store(flow, envelopes)), "unreadable": len(lines) - len(envelopes)}
    return {**answer, "stops": records.stops(is_stale=not envelopes)} if flow == "calls" else answer


@signed.post("/hermes/{source}", status_code=202, openapi_extra=_takes(_texts("hook_event_name"), ["hook_event_name"]))
def take_hermes_hook(source: str, request: Request, raw: Body) -> Mapping[str, Any]:
    """Hermes's outbound webhook, signed in X-Hermes-Signature-256 with ROUTER_TOKEN."""
    access.require_hermes_signature(request, raw)
    try:
        event = hermes_event(parse(raw, deepest=FOREIGN_DEPTH))
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    if isinstance(event, str):
        return {"id": None, "status": "ignored", "reason": Phrase("Nothing is posted: {reason}.", reason=event)}
    return records.store("events", [seal(event | {"source": source})])[0]
