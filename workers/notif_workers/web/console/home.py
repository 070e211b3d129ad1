"""The first page: is anything wrong, and who is on it?"""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from notif_router.model.jobs.job import TROUBLED
from notif_router.model.posts.transport import DeliveryError
from notif_router.operations import NotFoundError
from notif_router.operations.health.doctor import send_test
from notif_router.operations.health.status import Status, status
from notif_router.operations.incidents import listing, silences
from notif_router.operations.incidents.explain import with_unposted
from notif_router.operations.reports import jobs
from notif_router.store.lookup.records import Records
from notif_router.store.routing.tables import Tables
from notif_router.support.phrases import Phrase, joined, labelled
from notif_workers.web.console.paging import PAGE_SIZE, Paging, page_number, paging_of
from notif_workers.web.console.visit import Operator, RefusedError, Visit

router = APIRouter(include_in_schema=False)

_MOST_GROUPS, _MOST_JOBS, _RUNS_IN_A_STRIP = 10, 5, 30
_CRITICALS_READ = 300


@router.get("/")
def home(visit: Operator, q: str = "", page: str = "1", resolved: str = "", source: str = "") -> Response:
    health = status(visit.client)
    shown: dict[str, Any] = {"health": health, "q": q, "resolved": resolved, "source": source}
    if not health["redis"]["reachable"]:
        return visit.page("home", 200, paging=Paging(1, 0, 0), **shown)
    paging, found = _search(visit, q, source, page, resolved=bool(resolved))
    shown |= {"incidents": with_unposted(visit.client, found), "silences": silences.silences(visit.client, visit.words)}
    if q or resolved or source:
        ids = list(dict.fromkeys(it["group"] for it in found if it["group"]))
        shown["groups"] = with_unposted(visit.client, listing.describe_named(visit.client, ids, visit.words))
    elif paging.page == 1:
        shown |= _overview(visit, health)
        if len(found) == PAGE_SIZE:
            shown |= _criticals_beyond(visit, found)
    return visit.page("home", 200, paging=paging, **shown)


@router.get("/groups")
def all_groups(visit: Operator, skip: Annotated[int, Query(ge=0, le=100_000)] = 0) -> Response:
    groups = listing.groups(visit.client, visit.words, skip=skip, most=PAGE_SIZE)
    shown, total = skip + len(groups), Records(visit.client).totals().live_groups
    return visit.page("groups", groups=with_unposted(visit.client, groups), shown=shown, more=max(0, total - shown))


@router.post("/test")
def try_channel(visit: Operator) -> Response:
    name, table = visit.form.get("channel", ""), Tables(visit.client).in_force()
    if table is None or name not in table.outbox_names:
        raise NotFoundError(Phrase("There is no such page."))
    try:
        send_test(visit.client, name, table, visit.variables)
    except DeliveryError as error:
        cause = labelled(Phrase("channel {name}", name=name), error.cause)
        raise RefusedError(409, joined(cause, error.mend, by=". ")) from None
    return visit.go_to("/")


def _overview(visit: Visit, health: Status) -> dict[str, Any]:
    groups = listing.groups(visit.client, visit.words, skip=0, most=_MOST_GROUPS)
    troubled = [it for it in jobs.standings(visit.client) if it[0] in TROUBLED]
    worst = troubled[:_MOST_JOBS]
    return {
        "groups": with_unposted(visit.client, groups),
        "more_groups": health["groups"] - len(groups),
        "jobs": worst and jobs.stories(visit.client, visit.variables, visit.file.telemetry, worst, _RUNS_IN_A_STRIP),
        "more_jobs": len(troubled) - len(worst),
        "budgets": [budget for budget in health["budgets"] if budget["level"]],
    }


def _criticals_beyond(visit: Visit, first_page: list[listing.IncidentReport]) -> dict[str, Any]:
    """The list is in the order of time, so lesser faults can push these off its first page."""
    _, found = listing.search(visit.client, "critical", resolved=False, page=1, size=_CRITICALS_READ, words=visit.words)
    listed = {it["id"] for it in first_page}
    calling = [it for it in found if (it["severity"], it["state"]) == ("critical", "open")]
    others = [it for it in calling if it["id"] not in listed and not it["group"]]
    return {
        "criticals": with_unposted(visit.client, others[:_MOST_GROUPS]),
        "more_criticals": len(others[_MOST_GROUPS:]),
    }


def _search(
    visit: Visit, text: str, source: str, page: str, *, resolved: bool
) -> tuple[Paging, list[listing.IncidentReport]]:
    def search(number: int) -> tuple[int, list[listing.IncidentReport]]:
        return listing.search(
            visit.client, text, resolved=resolved, page=number, size=PAGE_SIZE, words=visit.words, source=source
        )

    total, found = search(page_number(page))
    paging = paging_of(page, total)
    return paging, found if found or not total else search(paging.page)[1]
