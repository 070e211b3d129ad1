"""Run the web process."""

import os
import threading

import structlog

from notif_router.settings import SettingError
from notif_router.support import tokens
from notif_router.support.environment import Environment
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.listening import listen
from notif_workers.web import address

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
    import uvicorn

    from notif_workers.web.app import make_app

    # What a request leaves out must not be filled in from this process's own settings.
    os.environ.pop("ROUTER_MODE", None)
    # No access log: a link that logs you in is a secret.
    options = {"log_config": None, "access_log": False, "server_header": False, "timeout_graceful_shutdown": 2}
    config = uvicorn.Config(make_app(environment, life.client), limit_concurrency=500, ws="none", **options)  # type: ignore[arg-type]
    server = uvicorn.Server(config)
    serving = threading.Thread(target=server.run, args=([listener],), daemon=True)
    serving.start()
    log.info("listening", address=f"{host}:{port}")

    def check_server() -> None:
        if not serving.is_alive():
            raise SettingError("the web server has stopped")
        life.stop.sleep(1)

    life.run(check_server)
    server.should_exit = True
    serving.join()
