"""The page of silences, and making or ending one."""

import contextlib
from typing import Any

from fastapi import APIRouter, Response

from notif_router.operations import NotFoundError, OperationError
from notif_router.operations.incidents import silences
from notif_router.operations.incidents.commands import RefusedCommandError
from notif_router.routing.matchers import parse_matchers, unquoted
from notif_router.support.durations import parse_duration
from notif_router.support.phrases import Phrase
from notif_workers.web.console.visit import Operator, Visit

router = APIRouter(include_in_schema=False)
_USUAL_DURATION = "1h"


@router.get("/silences")
def silences_page(visit: Operator) -> Response:
    return _page(visit)


@router.post("/silences")
def add_by_matcher(visit: Operator) -> Response:
    try:
        add_from_form(visit, _match(visit), incident=None)
    except (ValueError, OperationError) as error:
        return _page(visit, 422, problem=str(error))
    return visit.go_to("/silences")


@router.post("/silences/preview")
def preview(visit: Operator) -> Response:
    try:
        reach = silences.reach_of(visit.client, _match(visit), visit.words)
    except (ValueError, OperationError) as error:
        return _page(visit, 422, problem=str(error))
    return _page(visit, reach=reach, reach_in_words=silences.reach_in_words(reach))


def _match(visit: Visit) -> dict[str, Any]:
    """Raises ValueError."""
    match = parse_matchers(unquoted(line) for line in visit.form.get("matchers", "").splitlines() if line.strip())
    if not match:
        raise ValueError(Phrase("give a matcher such as source=hermes-perso. event=* holds all."))
    return match


@router.post("/silences/{id}/expire")
def expire(visit: Operator, id: str) -> Response:
    # After a double click it has ended already, which is what was asked for.
    with contextlib.suppress(NotFoundError, RefusedCommandError):
        silences.expire(visit.client, id, visit.author)
    return visit.go_to(visit.form.get("next", "/silences"))


def add_from_form(visit: Visit, match: dict[str, Any], *, incident: str | None) -> None:
    form = visit.form
    try:
        seconds = parse_duration(form.get("duration", _USUAL_DURATION))
    except ValueError as error:
        raise OperationError(str(error)) from None
    # Each drawing of a form has a key of its own, so sending one twice makes one silence.
    key, reason = form.get("once", ""), form.get("reason", "")
    # A slow second click lands on the next drawing, whose form is blank.
    is_blank = not reason and form.get("duration", _USUAL_DURATION) == _USUAL_DURATION
    if incident and is_blank and silences.was_just_silenced(visit.client, incident):
        return
    silences.add(visit.client, match, incident=incident, seconds=seconds, author=visit.author, reason=reason, key=key)


def _page(visit: Visit, status: int = 200, **values: Any) -> Response:
    listed = silences.silences(visit.client, visit.words)
    return visit.page("silences", status, silences=listed, form=visit.form, **values)
