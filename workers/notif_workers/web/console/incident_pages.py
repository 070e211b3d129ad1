"""The pages of one incident, group or event."""

from typing import Literal

from fastapi import APIRouter, Response

from notif_router.model.incidents.hold import NO_END
from notif_router.operations.incidents import acting, silences
from notif_router.operations.incidents.explain import explain
from notif_workers.web.console import linked
from notif_workers.web.console.paging import PAGE_SIZE
from notif_workers.web.console.silence_pages import add_from_form
from notif_workers.web.console.visit import Anyone, Operator

router = APIRouter(include_in_schema=False)


@router.get("/incidents/{id}")
def incident(visit: Anyone, id: str, given: linked.Given = "") -> Response:
    if visit.is_operator:
        return story(visit, id)
    return linked.page(visit, id, given)


@router.get("/events/{id}")
def story(visit: Operator, id: str) -> Response:
    told = explain(visit.client, id, visit.words, most_members=PAGE_SIZE)
    return visit.page("event" if told["kind"] == "event" else "incident", it=told)


@router.post("/incidents/{id}/{action}")
def act(visit: Operator, id: str, action: Literal["ack", "resolve", "reopen", "note", "silence", "mute"]) -> Response:
    if action == "silence":
        add_from_form(visit, {}, incident=id)
    elif action == "mute":
        reason = visit.form.get("reason", "")
        silences.add(
            visit.client, {}, incident=id, seconds=NO_END, author=visit.author, reason=reason, until_worse=True
        )
    else:
        acting.act(visit.client, action, [id], visit.author, visit.form.get("reason", ""))
    return visit.go_to(f"/incidents/{id}")
