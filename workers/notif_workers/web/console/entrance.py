"""Logging in and out, and the page that a refused request gets."""

import contextlib

import redis
from fastapi import APIRouter, Request, Response

from notif_router.operations import NotFoundError
from notif_router.support.phrases import Phrase
from notif_router.support.tokens import ADMIN, is_among, tokens
from notif_workers.web import login
from notif_workers.web.console.visit import SESSION_COOKIE, Anyone, Operator, RefusedError, Visit

router = APIRouter(include_in_schema=False)


@router.get("/login")
def login_page(visit: Anyone, ticket: str = "") -> Response:
    if claim := login.use_ticket(ticket, visit.variables, visit.client, visit.operators):
        return visit.log_in("/", claim.person)
    if visit.has_session:
        return visit.go_to("/")
    problem = Phrase("This link has expired, or has been used.") if ticket else ""
    return visit.page("login", 401 if ticket else 200, next="/", problem=problem)


@router.post("/login")
def log_in(visit: Anyone) -> Response:
    if is_among(visit.form.get("token", "").strip(), tokens(visit.variables, ADMIN)):
        return visit.log_in(visit.form.get("next", "/"))
    return visit.page("login", 401, next=visit.form.get("next", "/"), problem=Phrase("This is not the admin token."))


@router.post("/logout")
def log_out(visit: Operator) -> Response:
    # Without Redis a copy of the cookie cannot be ended, but this browser must still be logged out.
    with contextlib.suppress(redis.RedisError):
        if visit.claim:
            login.log_out(visit.claim, visit.client)
    response = visit.go_to("/login")
    response.delete_cookie(SESSION_COOKIE)
    return response


def refusal_page(request: Request, error: Exception) -> Response:
    visit, back = Visit(request), f"{request.url.path}?{request.url.query}".removesuffix("?")
    if isinstance(error, RefusedError) and error.status == 401:
        return visit.page("login", 401, next=back if request.method == "GET" else "/", problem=error.reason)
    if isinstance(error, RefusedError):
        return visit.page("problem", error.status, reason=error.reason)
    if isinstance(error, redis.RedisError):
        return visit.page("problem", 503, reason=Phrase("Redis cannot be reached. Is notif-router up?"))
    return visit.page("problem", 404 if isinstance(error, NotFoundError) else 409, reason=str(error))
