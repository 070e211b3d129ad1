"""Run the web process."""

import asyncio
import gc
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import structlog

from notif_router.settings import SettingError
from notif_router.support import tokens
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase
from notif_workers.runtime.connections import Connections
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.listening import listen
from notif_workers.web import address

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

log = structlog.get_logger()


def serve(environment: Environment, port: int | None) -> None:
    if not address.is_installed():
        raise SettingError(address.NEEDS_THE_EXTRA)
    tokens.generate_missing(environment)
    address.public_url(environment.current())
    life = Lifecycle("web")
    host, port = address.listen_address(environment.current(), port)
    listener = listen(host, port, life.stop, role="web", setting="ROUTER_LISTEN")
    if listener is None:
        return
    address.remember_port(environment.current(), port)
    import uvicorn

    from notif_workers.web.app import make_app

    # No access log: a link that logs you in is a secret.
    options = {"log_config": None, "access_log": False, "server_header": False, "timeout_graceful_shutdown": 2}
    # A connection is known by its own address, whatever a proxy says of the client.
    options["proxy_headers"] = False
    app, http = _within_bounds(make_app(environment, life.client))
    config = uvicorn.Config(app, http=http, ws="none", **options)  # type: ignore[arg-type]
    server = uvicorn.Server(config)
    # What is loaded by now stays, so a large page need not wait while it is searched for garbage.
    gc.freeze()
    serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
    serving.start()
    log.info("listening", address=f"{host}:{port}")

    def check_server() -> None:
        if not serving.is_alive():
            raise SettingError(Phrase("the web server has stopped"))
        life.stop.sleep(1)

    life.run(check_server)
    server.should_exit = True
    serving.join()


def _within_bounds(app: "ASGIApp") -> tuple["ASGIApp", Callable[..., asyncio.Protocol]]:
    """The application and the protocol that uvicorn is to run."""
    from uvicorn.protocols.http.auto import AutoHTTPProtocol

    connections = Connections(has_long_requests=False)

    async def bounded_app(scope: "Scope", receive: "Receive", send: "Send") -> None:
        length = dict(scope.get("headers", ())).get(b"content-length", b"0")
        with connections.serving(scope.get("client"), int(length)):
            await app(scope, receive, send)

    def protocol(**arguments: Any) -> asyncio.Protocol:
        return connections.guard(AutoHTTPProtocol(**arguments))

    return bounded_app, protocol
