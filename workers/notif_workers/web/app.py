"""The application: its routes, and how errors are answered."""

from importlib.metadata import version

import redis
import structlog
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from notif_router.notices.controls import BUTTONS_PATH
from notif_router.operations import NotFoundError, OperationError
from notif_router.operations.intake import BadItemError, NotTakenError
from notif_router.store import connection
from notif_router.support.environment import Environment
from notif_workers.web import access, administering, senders, sending
from notif_workers.web.console import linked, pages
from notif_workers.web.console.visit import RefusedError
from notif_workers.web.rates import Rates
from notif_workers.web.refusals import note_refusal

log = structlog.get_logger()


def make_app(environment: Environment, client: redis.Redis) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="notif-router", version=version("notif-router"), docs_url=None, redoc_url=None)
    app.state.environment, app.state.client, app.state.rates = environment, client, Rates()
    for router in (
        sending.router,
        sending.signed,
        senders.router,
        administering.router,
        administering.signed,
        pages.router,
        linked.router,
    ):
        app.include_router(router)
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
        cause = "there is no such route" if is_unknown_route else error.detail
        note_refusal(request, error.status_code, cause)
        if error.status_code == 404 and "text/html" in request.headers.get("Accept", ""):
            return pages.refusal_page(request, NotFoundError("There is no such page."))
        return JSONResponse({"detail": cause}, error.status_code, error.headers)

    for kind in (BadItemError, NotTakenError, OperationError, RefusedError, redis.RedisError, Exception):
        app.add_exception_handler(kind, _answer)
    return app


def _answer(request: Request, error: Exception) -> Response:
    is_a_page = not request.url.path.startswith(("/v1/", "/readyz", "/metrics", BUTTONS_PATH))
    if is_a_page and isinstance(error, RefusedError | OperationError | redis.RedisError):
        return pages.refusal_page(request, error)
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
    return JSONResponse({"detail": "notif-router failed. Its log has the cause."}, 500)
