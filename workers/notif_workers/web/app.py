"""The application: its routes, and how errors are answered."""

from importlib.metadata import version

import redis
import structlog
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response

from notif_router.environment import Environment
from notif_router.operations import OperationError
from notif_router.operations.intake import BadItemError, NotTakenError
from notif_router.store import connection
from notif_workers.web import access, sending

log = structlog.get_logger()


def make_app(environment: Environment, client: redis.Redis) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="notif-router", version=version("notif-router"), docs_url=None, redoc_url=None)
    app.state.environment, app.state.client = environment, client
    for router in (sending.router, sending.signed):
        app.include_router(router)

    @app.get("/healthz", tags=["Health"])
    async def is_alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", tags=["Health"], responses={503: {"description": "Redis is away."}})
    def is_ready(request: Request) -> dict[str, str]:
        access.client(request).ping()
        return {"status": "ok"}

    for kind in (BadItemError, NotTakenError, OperationError, redis.RedisError, Exception):
        app.add_exception_handler(kind, _answer)
    return app


def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, BadItemError):
        return JSONResponse({"detail": str(error), "index": error.index}, 422)
    if isinstance(error, NotTakenError | redis.RedisError):
        cause = connection.describe(error) if isinstance(error, redis.RedisError) else str(error)
        return JSONResponse({"detail": cause}, 503, {"Retry-After": "5"})
    if isinstance(error, OperationError):
        return JSONResponse({"detail": str(error)}, 409)
    log.error(
        "request_failed", method=request.method, route=getattr(request.scope.get("route"), "path", None), exc_info=error
    )
    return JSONResponse({"detail": "notif-router failed. Its log has the cause."}, 500)
