"""The console's routes."""

import contextlib
import json
import math
import time
from functools import lru_cache
from typing import Literal

import redis
from fastapi import APIRouter, Request, Response

from notif_router.model.events import Event
from notif_router.operations import NotFoundError, OperationError, Report, dead, incidents, silences
from notif_router.operations.budgets import budgets
from notif_router.operations.explain import explain
from notif_router.operations.preview import preview, recent_events
from notif_router.operations.status import status
from notif_router.operations.usage import usage
from notif_router.producer.envelope import seal
from notif_router.producer.receipt import UnusableEventError
from notif_router.routing.llm_schema import Telemetry
from notif_router.store.tables import Tables
from notif_router.support.durations import parse_duration
from notif_router.support.tokens import ADMIN, is_among, tokens
from notif_workers.web import login
from notif_workers.web.console import linked
from notif_workers.web.console.visit import SESSION_COOKIE, Anyone, Operator, RefusedError, Visit

router = APIRouter(include_in_schema=False)

_PAGE = 25
_MOST_GROUPS = 10
_AUTHOR = "console"
_PERIODS = ("1h", "24h", "7d", "30d")
_EXAMPLE = {
    "event": "llm_error",
    "source": "hermes-perso",
    "message": "HTTP 503 from the provider",
    "fields": "kind=provider_error",
}


def _number(text: str) -> int:
    return max(1, int(text)) if text.isascii() and text.isdecimal() and len(text) < 7 else 1


@router.get("/login")
def login_page(visit: Anyone, ticket: str = "") -> Response:
    if visit.has_session or login.is_valid("ticket", ticket, visit.variables):
        return visit.log_in("/")
    return visit.page("login", 401 if ticket else 200, next="/", problem="This link has expired." if ticket else "")


@router.post("/login")
def log_in(visit: Anyone) -> Response:
    if is_among(visit.form.get("token", "").strip(), tokens(visit.variables, ADMIN)):
        return visit.log_in(visit.form.get("next", "/"))
    return visit.page("login", 401, next=visit.form.get("next", "/"), problem="This is not the admin token.")


@router.post("/logout")
def log_out(visit: Operator) -> Response:
    response = visit.go_to("/login")
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/")
def home(visit: Operator, q: str = "", page: str = "1", resolved: str = "") -> Response:
    health, number = status(visit.client), _number(page)
    total, found, held, groups = 0, list[Report](), list[Report](), list[Report]()
    if health["redis"]["reachable"]:
        total, found = incidents.search(visit.client, q, resolved=bool(resolved), page=number, size=_PAGE)
        held = silences.silences(visit.client)
        if number == 1 and not (q or resolved):
            groups = incidents.groups(visit.client, _MOST_GROUPS)
    paging = {"page": number, "pages": math.ceil(total / _PAGE), "total": total}
    return visit.page(
        "home", health=health, incidents=found, groups=groups, silences=held, q=q, resolved=resolved, **paging
    )


@router.get("/incidents/{id}")
def incident(visit: Anyone, id: str, given: linked.Given = "") -> Response:
    if visit.is_operator:
        return story(visit, id)
    return linked.page(visit, id, given)


@router.get("/events/{id}")
def story(visit: Operator, id: str) -> Response:
    told = explain(visit.client, id)
    return visit.page("event" if told["kind"] == "event" else "incident", it=told)


@router.post("/incidents/{id}/{action}")
def act(visit: Operator, id: str, action: Literal["ack", "resolve", "silence"]) -> Response:
    if action == "silence":
        try:
            seconds = parse_duration(visit.form.get("duration", "1h"))
        except ValueError as error:
            raise OperationError(str(error)) from None
        silences.add(
            visit.client, {}, incident=id, seconds=seconds, author=_AUTHOR, reason=visit.form.get("reason", "")
        )
    else:
        incidents.act(visit.client, action, [id], _AUTHOR)
    return visit.go_to(f"/incidents/{id}")


@router.post("/silences/{id}/expire")
def expire(visit: Operator, id: str) -> Response:
    silences.expire(visit.client, id, _AUTHOR)
    return visit.go_to("/")


@router.get("/dead")
def dead_deliveries(visit: Operator, page: str = "1") -> Response:
    number = _number(page)
    total, entries = dead.page(visit.client, skip=(number - 1) * _PAGE, most=_PAGE)
    return visit.page("dead", entries=entries, page=number, pages=math.ceil(total / _PAGE), total=total)


@router.post("/dead/replay")
def replay(visit: Operator) -> Response:
    dead.replay(visit.client, [visit.form["id"]] if "id" in visit.form else [])
    return visit.go_to("/dead")


@router.get("/playground")
def playground(visit: Operator, event: str = "") -> Response:
    if not event:
        return visit.page("playground", form=_EXAMPLE, recent=recent_events(visit.client))
    sent = explain(visit.client, event).get("event")
    if not isinstance(sent, dict):
        raise OperationError(f"{event} is not an event that can be read")
    fields = sent.get("fields", {}) | ({"mode": sent["mode"]} if "mode" in sent else {})
    return _tried(visit, sent | {"fields": json.dumps(fields, ensure_ascii=False, indent=1)})


@router.post("/playground")
def try_event(visit: Operator) -> Response:
    return _tried(visit, visit.form)


def _tried(visit: Visit, form: Report) -> Response:
    values: Report = {"form": form, "recent": recent_events(visit.client)}
    table = Tables(visit.client).in_force()
    if table is None:
        raise OperationError("no routing file is in force yet. Start `notif-router up`.")
    try:
        arguments = {name: form.get(name) or None for name in ("event", "message", "severity", "error")}
        # As on the command line, a field that is named like one of emit's keywords is that keyword.
        arguments |= {"source": form.get("source") or _AUTHOR} | _fields(form.get("fields", ""))
        values["result"], values["notices"] = preview(Event.model_validate_json(seal(arguments).payload), table)
    except (ValueError, RecursionError, UnusableEventError) as error:
        return visit.page("playground", 422, problem=str(error), **values)
    return visit.page("playground", **values)


def _fields(text: str) -> Report:
    with contextlib.suppress(json.JSONDecodeError):
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
    pairs = [line.partition("=") for line in text.splitlines() if line.strip()]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise ValueError("Write fields as key=value, one a line, or as a JSON object.")
    return {key.strip(): value.strip() for key, _, value in pairs}


@router.get("/llm")
def llm_calls(visit: Operator, since: str = "24h") -> Response:
    since, table = since if since in _PERIODS else "24h", Tables(visit.client).in_force()
    config = (table.file.telemetry if table else Telemetry()).model_dump_json()
    report = _usage(tuple(visit.variables.items()), config, since, int(time.time() // 5))
    return visit.page("llm", usage=report, budgets=budgets(visit.client), since=since, periods=_PERIODS)


@lru_cache(maxsize=len(_PERIODS))
def _usage(variables: tuple[tuple[str, str], ...], config: str, since: str, _moment: int) -> Report:
    """Kept for a few seconds, since it reads every row of the period."""
    return usage(dict(variables), Telemetry.model_validate_json(config), parse_duration(since), steps=24)


def refusal_page(request: Request, error: Exception) -> Response:
    visit, back = Visit(request), f"{request.url.path}?{request.url.query}".removesuffix("?")
    if isinstance(error, RefusedError) and error.status == 401:
        return visit.page("login", 401, next=back if request.method == "GET" else "/", problem=error.reason)
    code, reason = (error.status, error.reason) if isinstance(error, RefusedError) else (409, str(error))
    if isinstance(error, redis.RedisError):
        code, reason = 503, "Redis cannot be reached. Is notif-router up?"
    return visit.page("problem", 404 if isinstance(error, NotFoundError) else code, reason=reason)
