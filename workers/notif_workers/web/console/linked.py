"""The page behind the link in a notice. Its pass stands in for the admin token, for this one incident."""

import time
from typing import Annotated, cast, get_args

from fastapi import APIRouter, Query, Response

from notif_router.notices.passes import Pass
from notif_router.operations.incidents.answering import Action, Answer, answer_post
from notif_router.operations.incidents.passes import notice_behind, read_pass
from notif_router.producer.envelope import label
from notif_router.producer.receipt import new_id
from notif_router.routing.moments import parse_moment
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase
from notif_workers.web.console.visit import Anyone, RefusedError, Visit

router = APIRouter(include_in_schema=False)

Given = Annotated[str, Query(alias="pass")]


def page(visit: Visit, id: str, given: str) -> Response:
    notice = notice_behind(visit.client, id, _valid_pass(visit, id, given), visit.words)
    return visit.page("linked", notice=notice, id=id, given=given)


@router.post("/incidents/{id}")
def answer_by_link(visit: Anyone, id: str, given: Given = "") -> Response:
    its_pass, form = _valid_pass(visit, id, given), visit.form
    action = form.get("action", "ack")
    if action not in get_args(Action):
        raise RefusedError(422, Phrase("This form is out of date. Go back, reload the page and try again."))
    # Each drawing of the form has a key of its own, so sending it twice acts once.
    its_id = digest(f"{form.get('once') or new_id()} {form}")
    answer = Answer(its_id, cast(Action, action), label(form.get("name"), 60) or "link", form.get("reason", ""))
    if action == "snooze":
        answer = answer._replace(seconds=_seconds_until(form.get("duration", "1h"), visit))
    answer_post(visit.client, id, its_pass.episode_id, answer)
    return visit.go_to(f"/incidents/{id}?pass={given}")


def _seconds_until(written: str, visit: Visit) -> float:
    now = time.time()
    try:
        return parse_moment(written, visit.words.zone, now) - now
    except ValueError as error:
        raise RefusedError(422, error.args[0]) from None


def _valid_pass(visit: Visit, id: str, given: str) -> Pass:
    its_pass = read_pass(given, id, visit.variables)
    if its_pass is None:
        raise RefusedError(401, Phrase("This link has expired.") if given else "")
    return its_pass
