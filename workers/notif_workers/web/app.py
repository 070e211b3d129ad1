"""The application: its routes, and how errors are answered."""

from importlib.metadata import version

import redis
import structlog
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exception_handlers import request_validation_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from notif_router.intake.records import BadItemError, NotTakenError
from notif_router.notices.controls import BUTTONS_PATH
from notif_router.operations import NotFoundError, OperationError
from notif_router.sources.traces.waiting import Waiting
from notif_router.store import connection
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase
from notif_workers.web import access, administering, runs, senders, sending
from notif_workers.web.console import (
    dead_pages,
    entrance,
    home,
    incident_pages,
    job_pages,
    linked,
    playground,
    report_pages,
    silence_pages,
)
from notif_workers.web.console.visit import RefusedError
from notif_workers.web.rates import Rates
from notif_workers.web.refusals import note_refusal

log = structlog.get_logger()


def make_app(environment: Environment, client: redis.Redis) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="notif-router", version=version("notif-router"), docs_url=None, redoc_url=None)
    app.state.environment, app.state.client, app.state.rates = environment, client, Rates()
    app.state.waiting_spans = Waiting()
    for router in (
        sending.router,
        sending.signed,
        runs.router,
        senders.router,
        administering.router,
        administering.signed,
    ):
        app.include_router(router)
    for pages in (
        entrance,
        home,
        incident_pages,
        job_pages,
        silence_pages,
        report_pages,
        playground,
        dead_pages,
        linked,
    ):
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("notif_workers.web.console", "static")]))

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", tags=["Health"])
    async def is_alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", tags=["Health"], responses={503: {"description": "Redis is away."}})
    def is_ready(request: Request) -> dict[str, str]:
        access.client(request).ping()
        return {"status": "ok"}

    @app.exception_handler(HTTPException)
    def refuse(request: Request, error: HTTPException) -> Response:
        is_unknown_route = error.status_code == 404 and error.detail == "Not Found"
        cause = Phrase("there is no such route") if is_unknown_route else error.detail
        note_refusal(request, error.status_code, cause)
        if _wants_a_page(request):
            reason = Phrase("There is no such page.") if error.status_code in (404, 405) else cause
            return entrance.refusal_page(request, RefusedError(error.status_code, reason))
        return JSONResponse({"detail": cause}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def refuse_parameters(request: Request, error: RequestValidationError) -> Response:
        if _wants_a_page(request):
            return await run_in_threadpool(
                entrance.refusal_page, request, NotFoundError(Phrase("There is no such page."))
            )
        return await request_validation_exception_handler(request, error)

    for kind in (BadItemError, NotTakenError, OperationError, RefusedError, redis.RedisError, Exception):
        app.add_exception_handler(kind, _answer)
    return app


def _is_for_programs(request: Request) -> bool:
    return request.url.path.startswith(("/v1/", "/readyz", "/metrics", BUTTONS_PATH))


def _wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("Accept", "") and not _is_for_programs(request)


def _answer(request: Request, error: Exception) -> Response:
    if not _is_for_programs(request) and isinstance(error, RefusedError | OperationError | redis.RedisError):
        return entrance.refusal_page(request, error)
    if isinstance(error, BadItemError):
        note_refusal(request, 422, str(error), error.source)
        return JSONResponse({"detail": str(error), "index": error.index}, 422)
    if isinstance(error, NotTakenError | redis.RedisError):
        cause = connection.describe(error) if isinstance(error, redis.RedisError) else str(error)
        return JSONResponse({"detail": cause}, 503, {"Retry-After": "5"})
    if isinstance(error, OperationError):
        return JSONResponse({"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 409)
    log.error(
        "request_failed", method=request.method, route=getattr(request.scope.get("route"), "path", None), exc_info=error
    )
    reason = Phrase("notif-router failed. Its log has the cause.")
    if _wants_a_page(request):
        return entrance.refusal_page(request, RefusedError(500, reason))
    return JSONResponse({"detail": reason}, 500)
