"""Try an event on the routing file, or a routing file on history. Nothing is sent."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response

from notif_router.limits import HISTORY_SECONDS
from notif_router.model.events import Event
from notif_router.operations import OperationError
from notif_router.operations.incidents.explain import explain
from notif_router.operations.trials.history import try_on_history
from notif_router.operations.trials.preview import preview, recent_events
from notif_router.producer.envelope import seal
from notif_router.producer.receipt import UnusableEventError
from notif_router.routing import loading
from notif_router.routing.table import RoutingTable
from notif_router.store.health import presence
from notif_router.store.lookup.records import Records
from notif_router.store.routing.tables import Tables
from notif_router.support.phrases import Phrase
from notif_router.support.typed import typed
from notif_workers.web.console.visit import Operator, Visit

router = APIRouter(include_in_schema=False)

_EXAMPLE = {
    "event": "llm_error",
    "source": "hermes-perso",
    "message": "HTTP 503 from the provider",
    "fields": "kind=provider_error",
}
_KEYWORDS = ("event", "message", "severity", "error", "mode", "fingerprint")
# A trial takes a core for some seconds.
_one_trial_at_a_time = threading.Lock()


@router.get("/playground")
def playground(visit: Operator, event: str = "") -> Response:
    if not event:
        return _page(visit, form=_EXAMPLE)
    sent = explain(visit.client, event).get("event")
    if not isinstance(sent, dict):
        raise OperationError(Phrase("{event} is not an event that can be read", event=event))
    return _try_event(visit, sent | {"fields": json.dumps(sent.get("fields", {}), ensure_ascii=False, indent=1)})


@router.post("/playground")
def try_event(visit: Operator) -> Response:
    return _try_event(visit, visit.form)


@router.post("/playground/history")
def try_file(visit: Operator) -> Response:
    form = _EXAMPLE | visit.form
    try:
        loaded = loading.load_bytes(form.get("file", "").encode(), Path("routage_notifs.json"))
    except loading.RoutingFileError as error:
        return _page(visit, 422, form=form, file_problems=error.problems)
    with _one_trial_at_a_time:
        history = try_on_history(visit.client, loaded.table, HISTORY_SECONDS, visit.variables)
    return _page(visit, form=form, history=history, file_warnings=loaded.warnings)


def _try_event(visit: Visit, form: Mapping[str, Any]) -> Response:
    arguments = {name: form.get(name) or None for name in _KEYWORDS} | {"source": form.get("source") or "console"}
    try:
        event = Event.model_validate_json(seal(arguments | {"fields": _fields(form.get("fields", ""))}).payload)
    except (ValueError, RecursionError, UnusableEventError) as error:
        return _page(visit, 422, form=form, problem=str(error))
    result, notices = preview(event, _table(visit), Records(visit.client).holds())
    return _page(visit, form=form, result=result, notices=notices)


def _fields(text: str) -> dict[str, Any]:
    if text.lstrip().startswith(("{", "[")):
        try:
            fields = json.loads(text)
        except json.JSONDecodeError as error:
            raise ValueError(
                Phrase(
                    "The fields are not valid JSON: see line {line}, column {column}.",
                    line=error.lineno,
                    column=error.colno,
                )
            ) from None
        if isinstance(fields, dict):
            return fields
    pairs = [line.partition("=") for line in text.splitlines() if line.strip()]
    if not all(key.strip() and equals and not key.lstrip().startswith(("[", '"')) for key, equals, _ in pairs):
        raise ValueError(Phrase("Write fields as key=value, one a line, or as a JSON object."))
    return {key.strip(): typed(value.strip()) for key, _, value in pairs}


def _table(visit: Visit) -> RoutingTable:
    table = Tables(visit.client).in_force()
    if table is None:
        raise OperationError(Phrase("no routing file is in force yet. Start `notif-router up`."))
    return table


def _page(visit: Visit, status: int = 200, **values: Any) -> Response:
    broken = presence.found_about("routing file", presence.alive(visit.client))
    return visit.page("playground", status, recent=recent_events(visit.client), broken=broken, **values)
