"""Run the gateway."""

import asyncio
import logging
import os
import socket
import ssl
import threading
from typing import TYPE_CHECKING, cast

import structlog

from notif_router.settings import SettingError
from notif_router.store import connection
from notif_router.support import tokens
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase
from notif_workers.gateway import address
from notif_workers.gateway.configuration import ConfigurationWatch
from notif_workers.runtime.connections import Connections
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.listening import listen

if TYPE_CHECKING:
    import aiohttp

log = structlog.get_logger()

# After SIGTERM, open streams have this long to end.
FINISH_WITHIN = 300.0

_LOOK_EVERY = 0.25
_WAIT_FOR_REDIS = 0.5
_SECONDS_TO_CONNECT = 10
_LONGEST_HEADER = 64 * 1024


def serve(environment: Environment) -> None:
    life = Lifecycle("gateway", longest_task=FINISH_WITHIN + 10)
    host, port = address.listen_address(environment.current())
    configuration = ConfigurationWatch(environment, connection.connect(_WAIT_FOR_REDIS))
    configuration.look()
    if not configuration.current.upstreams:
        log.info("waiting", until='the routing file has a "gateway" with an upstream')
    while not (configuration.current.upstreams or life.stop.requested):
        life.stop.sleep(2 * _LOOK_EVERY)
        configuration.look()
    if not (address.is_installed() or life.stop.requested):
        raise SettingError(address.NEEDS_THE_EXTRA)
    tokens.generate_missing(environment)
    configuration.look()
    listener = listen(host, port, life.stop, role="gateway", setting=address.LISTEN)
    if listener is None:
        return
    with life.busy:
        asyncio.run(_serve(listener, configuration, life))


async def _serve(listener: socket.socket, configuration: ConfigurationWatch, life: Lifecycle) -> None:
    from aiohttp import web

    from notif_workers.gateway.proxy import Proxy, remove_added_headers
    from notif_workers.gateway.watcher import Watcher

    watcher = Watcher()
    async with _session() as session:
        proxy, connections = Proxy(session, configuration, watcher), Connections(has_long_requests=True)

        async def handle(request: web.Request) -> web.StreamResponse:
            peer = request.transport.get_extra_info("peername") if request.transport else None
            with connections.serving(peer, request.content_length or 0):
                return await proxy.handle(request)

        app = web.Application()
        app.router.add_route("*", r"/{path:[\s\S]*}", handle)
        app.on_response_prepare.append(remove_added_headers)
        runner = web.AppRunner(
            app,
            # A client that hangs up cancels its handler, which ends the upstream's request.
            handler_cancellation=True,
            auto_decompress=False,
            shutdown_timeout=FINISH_WITHIN,
            max_field_size=_LONGEST_HEADER,
            max_line_size=_LONGEST_HEADER,
            # A URL holds a key, and aiohttp quotes a request that it cannot parse.
            access_log=None,
            logger=_logger_without_details(),
        )
        await runner.setup()
        make_protocol = cast(web.Server, runner.server)
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: connections.guard(make_protocol()), sock=listener, backlog=2048)
        log.info("listening", address="{}:{}".format(*listener.getsockname()))
        presence = threading.Thread(target=life.run, args=(lambda: life.stop.sleep(1),), daemon=True)
        presence.start()
        while not life.stop.requested:
            await asyncio.sleep(_LOOK_EVERY)
            await asyncio.to_thread(configuration.look)
        server.close()
        await runner.cleanup()
    watcher.close()
    presence.join(1)


def _session() -> "aiohttp.ClientSession":
    import aiohttp

    try:
        context = ssl.create_default_context(cafile=os.environ.get("REQUESTS_CA_BUNDLE") or None)
    except OSError:
        raise SettingError(Phrase("REQUESTS_CA_BUNDLE names no file of certificates")) from None
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=context),
        # A model may think for many minutes. The client decides how long it waits.
        timeout=aiohttp.ClientTimeout(total=None, connect=_SECONDS_TO_CONNECT),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        max_field_size=_LONGEST_HEADER,
    )


def _logger_without_details() -> logging.Logger:
    def log_only_the_kind(record: logging.LogRecord) -> bool:
        if record.exc_info and record.exc_info[0]:
            log.warning("request_failed", kind=record.exc_info[0].__name__)
        return False

    logger = logging.getLogger("notif_workers.gateway")
    logger.addFilter(log_only_the_kind)
    return logger
