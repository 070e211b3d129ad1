"""The first page, and those of one incident, group or event."""

from typing import Literal

from fastapi import APIRouter, Response

from notif_router.model.incidents.hold import NO_END
from notif_router.operations.health.status import status
from notif_router.operations.incidents import acting, listing, silences
from notif_router.operations.incidents.explain import explain, with_unposted
from notif_router.operations.incidents.stories import Listed
from notif_workers.web.console import linked
from notif_workers.web.console.paging import PAGE_SIZE, Paging, page_number, paging_of
from notif_workers.web.console.silence_pages import add_from_form
from notif_workers.web.console.visit import Anyone, Operator, Visit

router = APIRouter(include_in_schema=False)

_MOST_GROUPS = 10


@router.get("/")
def home(visit: Operator, q: str = "", page: str = "1", resolved: str = "") -> Response:
    health = status(visit.client)
    shown: dict[str, object] = {"health": health, "q": q, "resolved": resolved, "paging": Paging(1, 0, 0)}
    if health["redis"]["reachable"]:
        paging, found = _search(visit, q, page, resolved=bool(resolved))
        shown |= {"paging": paging, "incidents": found, "silences": silences.silences(visit.client, visit.words)}
        if paging.page == 1 and not (q or resolved):
            shown["groups"] = with_unposted(visit.client, listing.groups(visit.client, _MOST_GROUPS, visit.words))
    return visit.page("home", 200, **shown)


def _search(visit: Visit, text: str, page: str, *, resolved: bool) -> tuple[Paging, list[Listed]]:
    def search(number: int) -> tuple[int, list[listing.IncidentReport]]:
        return listing.search(visit.client, text, resolved=resolved, page=number, size=PAGE_SIZE, words=visit.words)

    total, found = search(page_number(page))
    paging = paging_of(page, total)
    if total and not found:
        _, found = search(paging.page)
    return paging, with_unposted(visit.client, found)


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
