"""What was given up on, and sending it again."""

from fastapi import APIRouter, Response

from notif_router.operations import NotFoundError
from notif_router.operations.incidents import dead
from notif_router.store.lookup.records import Records, Totals
from notif_router.support.digests import digest
from notif_workers.web.console.paging import PAGE_SIZE, paging_of
from notif_workers.web.console.visit import Operator, Visit

router = APIRouter(include_in_schema=False)


@router.get("/dead")
def dead_deliveries(visit: Operator, page: str = "1") -> Response:
    return _page(visit, page)


@router.post("/dead/replay")
def replay(visit: Operator) -> Response:
    try:
        result = dead.replay(visit.client, [visit.form["id"]] if "id" in visit.form else [])
    except NotFoundError:
        # After a double click it has been replayed already.
        return visit.go_to("/dead")
    return _page(visit, "1", result)


def _page(visit: Visit, page: str, result: dead.Replayed | None = None) -> Response:
    totals = Records(visit.client).totals()
    paging = paging_of(page, totals.dead)
    entries = dead.still_tried(visit.client, visit.words)
    entries += dead.page(visit.client, visit.words, skip=paging.skipped, most=PAGE_SIZE)
    return visit.page("dead", entries=entries, paging=paging, result=result, situation=_situation(entries, totals))


def _situation(entries: list[dead.DeadReport], totals: Totals) -> str:
    """It changes when a delivery dies or goes out, and what a replay said may then be so no longer."""
    facts = totals.dead, totals.outbox, [(entry["id"], entry["at"]) for entry in entries]
    return digest(repr(facts))
