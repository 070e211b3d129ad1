"""The routes that read and act, and the one that Mattermost's buttons call."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from notif_router.limits import EVENT_DEPTH
from notif_router.notices.controls import BUTTONS_PATH, is_signed
from notif_router.operations import OperationError
from notif_router.operations.incidents import acting, listing, silences
from notif_router.operations.incidents.clicks import click
from notif_router.operations.incidents.explain import explain
from notif_router.operations.language import words_for
from notif_router.producer.envelope import label
from notif_router.support.durations import parse_duration
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase
from notif_workers.web import access
from notif_workers.web.bodies import parse, read_body

router = APIRouter(tags=["Administering"], dependencies=[Depends(access.may_administer)])
signed = APIRouter(include_in_schema=False)


def _object(raw: Annotated[bytes, Depends(read_body)]) -> Mapping[str, Any]:
    return as_dict(parse(raw or b"{}", deepest=EVENT_DEPTH))


Body = Annotated[Mapping[str, Any], Depends(_object)]


@router.get("/v1/incidents")
def list_incidents(
    request: Request,
    response: Response,
    q: str = "",
    page: Annotated[int, Query(ge=1, le=100_000)] = 1,
    resolved: bool = False,
) -> Sequence[Mapping[str, Any]]:
    """Live incidents, latest first, 500 a page. X-Total-Count says how many there are."""
    total, found = listing.search(access.client(request), q, resolved=resolved, page=page, size=500)
    response.headers["X-Total-Count"] = str(total)
    return found


@router.get("/v1/incidents/{id}")
def explain_incident(request: Request, id: str) -> Mapping[str, Any]:
    """Its story, as `explain` tells it. An event's id works too."""
    return explain(access.client(request), id)


@router.post("/v1/incidents/{id}/silence")
def silence_incident(
    request: Request, id: str, body: Body, by: str = "API", duration: str = "1h", reason: str = ""
) -> Mapping[str, Any]:
    """The same keys may be in a JSON body instead."""
    by, reason = str(body.get("by", by)), str(body.get("reason", reason))
    try:
        seconds = parse_duration(body.get("duration", duration))
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    return silences.add(access.client(request), {}, incident=id, seconds=seconds, author=by, reason=reason)


@router.post("/v1/incidents/{id}/{action}")
def act_on_incident(
    request: Request,
    id: str,
    action: Literal["ack", "resolve", "reopen", "note"],
    body: Body,
    by: str = "API",
    reason: str = "",
) -> Mapping[str, Any]:
    by, reason = label(body.get("by", by), 60) or "API", str(body.get("reason", reason))
    return acting.act(access.client(request), action, [id], by, reason)[0]


@router.get("/metrics")
def metrics(request: Request) -> Response:
    from prometheus_client import CollectorRegistry, generate_latest

    from notif_router.operations.health.metrics import Metrics

    registry = CollectorRegistry(auto_describe=False)
    registry.register(Metrics(access.client(request)))
    return Response(generate_latest(registry), media_type="text/plain; version=0.0.4; charset=utf-8")


@signed.post(BUTTONS_PATH)
def take_click(request: Request, body: Body) -> Mapping[str, Any]:
    context, variables = as_dict(body.get("context")), access.variables(request)
    if not is_signed(context, variables):
        raise HTTPException(403, Phrase("this button's context is not one that we signed"))
    try:
        return click(access.client(request), variables, context, body.get("user_name"), body.get("post_id"))
    except OperationError as error:
        # Mattermost shows the clicker nothing of an answer that is not a 200.
        return {"ephemeral_text": words_for(access.client(request)).show(str(error))}
