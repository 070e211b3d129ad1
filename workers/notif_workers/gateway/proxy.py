"""Pass one request to its upstream, and its reply back. Both go as their bytes come, and unchanged."""

import asyncio
import contextlib
import re
import socket
from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import aiohttp
import redis
import structlog
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from notif_router import limits
from notif_router.llm import loops as tool_loops
from notif_router.llm.dialects.request import dialect_of
from notif_router.llm.reporting import DEADLINE_HEADER
from notif_router.producer.envelope import label
from notif_router.routing.values import VARIABLE
from notif_router.store import connection
from notif_router.store.health.refusals import count_refusal
from notif_router.support import tokens
from notif_router.support.phrases import Phrase
from notif_workers.gateway.address import Target, target_of
from notif_workers.gateway.configuration import Configuration, ConfigurationWatch
from notif_workers.gateway.exchange import Exchange
from notif_workers.gateway.refusals import RefusalError
from notif_workers.gateway.stops import SpentBudgets, refusal_of_a_loop, refusal_of_a_tool_loop
from notif_workers.gateway.watcher import Watcher

log = structlog.get_logger()

# They are about one connection, and the gateway has two.
_HOP_BY_HOP = frozenset(
    [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "host",
        "expect",
        DEADLINE_HEADER,
    ]
)
_WAIT_FOR_REDIS = 0.2
_LONGEST_SOURCE = 100
_ADDED_BY_THE_CLIENT = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_ADDED_BY_THE_SERVER = ("Content-Type", "Server")
_TOO_LARGE = (
    f"the request is larger than {limits.GATEWAY_REQUEST_BYTES // limits.MIB} MiB, which is the most that passes."
)


class Proxy:
    def __init__(self, session: aiohttp.ClientSession, configuration: ConfigurationWatch, watcher: Watcher) -> None:
        self._session = session
        self._configuration = configuration
        self._watcher = watcher
        self._budgets = SpentBudgets()
        self._client = connection.connect(_WAIT_FOR_REDIS)
        # One at a time, so that a flood of them cannot take the threads that budgets need.
        self._is_noting_a_refusal = asyncio.Lock()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        configuration, target = self._configuration.current, target_of(request.rel_url.raw_path)
        try:
            await self._check_key(target, configuration)
            if request.headers.get("upgrade", "").lower() == "websocket":
                raise RefusalError(426, "no_websocket", "WebSockets do not pass. Use HTTP.")
            if (request.content_length or 0) > limits.GATEWAY_REQUEST_BYTES:
                raise RefusalError(413, "request_too_large", _TOO_LARGE)
            base = _base_url(target, configuration)
            exchange = Exchange(target.source, base.host or "", target.path, request.headers, request.method)
            return await self._pass_on(request, _url(base, target, request), exchange, configuration)
        except RefusalError as refusal:
            return refusal.response(dialect_of(target.path, request.headers))

    async def _check_key(self, target: Target, configuration: Configuration) -> None:
        if tokens.is_among(target.key, tokens.source_keys(configuration.variables, target.source)):
            return
        cause = Phrase(
            "this is not a URL of the gateway's, or ROUTER_TOKEN has changed. `notif-router connect llm` prints it."
        )
        # In a URL of another shape, any part may be a secret.
        is_ours = target.upstream in configuration.upstreams and re.match(tokens.SOURCE_KEY, target.key)
        source = label(target.source, _LONGEST_SOURCE) if is_ours else "gateway"
        if not self._is_noting_a_refusal.locked():
            with contextlib.suppress(redis.RedisError):
                async with self._is_noting_a_refusal:
                    await asyncio.to_thread(count_refusal, self._client, source, 401, cause, is_known=False)
        raise RefusalError(401, "invalid_gateway_url", cause)

    async def _pass_on(
        self, request: web.Request, url: URL, exchange: Exchange, configuration: Configuration
    ) -> web.StreamResponse:
        upload = _Upload(request, exchange, self._watcher)
        try:
            if exchange.may_be_billed:
                await self._stop_if_asked(upload, exchange, configuration)
            reply = await self._session.request(
                request.method,
                url,
                headers=_end_to_end(request.headers),
                data=upload.chunks() if request.body_exists else None,
                allow_redirects=False,
                skip_auto_headers=_ADDED_BY_THE_CLIENT,
                proxy=_proxy_for(url.scheme, url.host),
            )
            async with reply:
                with self._watcher.watching_for_a_stall(exchange):
                    return await self._pass_back(request, reply, exchange)
        except (aiohttp.ClientError, TimeoutError) as error:
            if upload.is_too_large:
                raise RefusalError(413, "request_too_large", _TOO_LARGE) from None
            # The row needs the model, which is in the request.
            await upload.read_the_rest()
            at, why = f"{url.host}:{url.port}", _describe(error)
            reason = Phrase("The provider at {address} could not be reached: {why}.", address=at, why=why)
            self._watcher.broke(exchange, reason)
            raise RefusalError(502, "upstream_unreachable", reason) from None
        except (asyncio.CancelledError, ConnectionError):
            self._watcher.hung_up(exchange)
            raise

    async def _stop_if_asked(self, upload: "_Upload", exchange: Exchange, configuration: Configuration) -> None:
        """Only a request that may have to be stopped is read whole before it is passed on."""
        spent = await self._budgets.of(exchange.source, configuration.stopping_budgets)
        may_loop = configuration.stop_loops and self._watcher.loops.has_a_loop(exchange.source)
        may_repeat_a_tool = configuration.stop_loops and tool_loops.may_loop(exchange.source)
        if not exchange.is_a_call:
            # Its body is not kept, so its model is not known.
            if refusal := self._budgets.refusal(exchange, [meter for meter in spent if not meter.depends_on_model]):
                raise refusal
            return
        if not (spent or may_loop or may_repeat_a_tool):
            return
        await upload.read_the_rest()
        if refusal := self._budgets.refusal(exchange, spent):
            self._watcher.stopped(exchange, refusal, "quota")
            raise refusal
        if may_loop and (refusal := refusal_of_a_loop(exchange, self._watcher.loops)):
            self._watcher.stopped(exchange, refusal, "truncated")
            raise refusal
        if may_repeat_a_tool and (refusal := refusal_of_a_tool_loop(exchange)):
            self._watcher.stopped(exchange, refusal, "tool_loop")
            raise refusal

    async def _pass_back(
        self, request: web.Request, reply: aiohttp.ClientResponse, exchange: Exchange
    ) -> web.StreamResponse:
        headers = _end_to_end(reply.headers)
        response = _Relayed(reply.status, reply.reason, headers)
        exchange.begin_reply(reply.status, reply.headers)
        try:
            await response.prepare(request)
            while chunk := await self._next_chunk(reply, exchange):
                await response.write(chunk)
                exchange.take(chunk)
                # The client may ask again as soon as it has the last event.
                if exchange.is_done:
                    self._watcher.answered(exchange)
            if chunk is not None:
                await response.write_eof()
                self._watcher.answered(exchange)
            elif request.transport:
                # An orderly end would tell the client that it has the whole reply.
                request.transport.close()
        except ConnectionError:
            self._watcher.hung_up(exchange)
        return response

    async def _next_chunk(self, reply: aiohttp.ClientResponse, exchange: Exchange) -> bytes | None:
        """Empty at the end, and None if the connection broke."""
        try:
            return await reply.content.readany()
        except (aiohttp.ClientError, OSError):
            self._watcher.broke(
                exchange, Phrase("The connection to {host} was lost in the middle of the reply.", host=exchange.host)
            )
            return None


class _Upload:
    """The request's body. That of a call is kept, since judging the reply needs it."""

    def __init__(self, request: web.Request, exchange: Exchange, watcher: Watcher) -> None:
        self.is_too_large = False
        self._content = request.content
        self._exchange = exchange
        self._watcher = watcher
        self._size = 0

    async def chunks(self) -> AsyncIterator[bytes]:
        if self._exchange.sent:
            yield bytes(self._exchange.sent)
        while chunk := await self._next():
            yield chunk

    async def read_the_rest(self) -> None:
        while await self._next():
            pass

    async def _next(self) -> bytes:
        chunk = await self._content.readany()
        self._size += len(chunk)
        if self._size > limits.GATEWAY_REQUEST_BYTES:
            self.is_too_large = True
            raise RefusalError(413, "request_too_large", _TOO_LARGE)
        if self._exchange.is_a_call:
            self._exchange.sent += chunk
            if not chunk:
                self._watcher.sent(self._exchange)
        return chunk


class _Relayed(web.StreamResponse):
    def __init__(self, status: int, reason: str | None, headers: CIMultiDict[str]) -> None:
        super().__init__(status=status, reason=reason, headers=headers)
        self.not_the_upstreams = [name for name in _ADDED_BY_THE_SERVER if name not in headers]


async def remove_added_headers(_request: web.Request, response: web.StreamResponse) -> None:
    for name in response.not_the_upstreams if isinstance(response, _Relayed) else ("Server",):
        response.headers.popall(name, None)


def _base_url(target: Target, configuration: Configuration) -> URL:
    written = configuration.upstreams.get(target.upstream)
    if written is None:
        known = ", ".join(configuration.upstreams) or "none"
        raise RefusalError(404, "unknown_upstream", f"the routing file has no such upstream. It has: {known}.")
    with contextlib.suppress(KeyError, ValueError):
        base = URL(VARIABLE.sub(lambda variable: configuration.variables[variable[1]].strip(), written))
        if base.scheme in ("http", "https") and base.host and not base.user:
            return base
    log.error("upstream_unusable", upstream=target.upstream)
    raise RefusalError(502, "upstream_unusable", f"the address of {target.upstream} is not set, or is no http(s) URL.")


def _url(base: URL, target: Target, request: web.Request) -> URL:
    """Only the path and the query are the caller's, so nothing in a request can name another host."""
    if ".." in re.split(r"[/\\;]", unquote(target.path)):
        raise RefusalError(400, "invalid_path", 'a path may not leave its upstream by "..".')
    path, query = base.raw_path.rstrip("/") + target.path, request.rel_url.raw_query_string
    return URL.build(
        scheme=base.scheme, authority=base.raw_authority, path=path or "/", query_string=query, encoded=True
    )


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    dropped = _HOP_BY_HOP.union(name.strip().lower() for name in headers.get("connection", "").split(","))
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in dropped)


@lru_cache(maxsize=256)
def _proxy_for(scheme: str, host: str) -> str | None:
    """aiohttp can read HTTPS_PROXY itself, but it would then add passwords from ~/.netrc too."""
    return None if proxy_bypass(host) else getproxies().get(scheme)


def _describe(error: Exception) -> str:
    """In fixed words, since an exception's own may quote the URL."""
    if isinstance(error, TimeoutError):
        return Phrase("connecting timed out")
    if isinstance(error, aiohttp.ClientSSLError):
        return Phrase("its certificate was refused, or TLS failed")
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, socket.gaierror):
        return Phrase("its name could not be resolved")
    if isinstance(error, aiohttp.ClientConnectorError):
        return Phrase("the connection was refused")
    return Phrase("the connection was closed without a reply")
