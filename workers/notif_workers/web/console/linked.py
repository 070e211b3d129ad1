"""The page behind the link in a notice. Its pass stands in for the admin token, for this one incident."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from notif_router.notices.passes import Pass
from notif_router.operations.incidents.passes import acknowledge, notice_behind, read_pass
from notif_router.support.phrases import Phrase
from notif_workers.web.console.visit import Anyone, RefusedError, Visit

router = APIRouter(include_in_schema=False)

Given = Annotated[str, Query(alias="pass")]


def page(visit: Visit, id: str, given: str) -> Response:
    notice = notice_behind(visit.client, id, _valid_pass(visit, id, given), visit.words)
    return visit.page("linked", notice=notice, id=id, given=given)


@router.post("/incidents/{id}")
def acknowledge_by_link(visit: Anyone, id: str, given: Given = "") -> Response:
    acknowledge(visit.client, id, _valid_pass(visit, id, given), visit.form.get("name", ""))
    return visit.go_to(f"/incidents/{id}?pass={given}")


def _valid_pass(visit: Visit, id: str, given: str) -> Pass:
    its_pass = read_pass(given, id, visit.variables)
    if its_pass is None:
        raise RefusedError(401, Phrase("This link has expired.") if given else "")
    return its_pass
