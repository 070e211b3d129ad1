"""HTTP through `requests`, with a deadline on the whole request and a bound on the reply.

A timeout in `requests` applies to each read, so a server that drips bytes outlasts it, and a name lookup
ignores it. The request therefore runs in a thread that the caller abandons at the deadline.
"""

import contextlib
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ProtocolError

from notif_router.limits import KIB, MIB


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class NetworkError(Exception):
    """Said in fixed words: the text of an error from `requests` holds the URL, which can be a secret."""

    def __init__(self, cause: str, *, may_have_arrived: bool, is_tls: bool = False, is_timeout: bool = False) -> None:
        super().__init__(cause)
        self.may_have_arrived = may_have_arrived
        self.is_tls = is_tls
        self.is_timeout = is_timeout
        # What had come of the reply.
        self.partial: Reply | None = None


def seconds_to_wait(retry_after: str) -> float:
    """A Retry-After header, which is seconds or a date. 0 when it is neither."""
    try:
        if re.fullmatch(r"\s*[\d.]+\s*", retry_after):
            return float(retry_after)
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0


class BoundedSession:
    """Keeps connections to one server alive. For one caller at a time."""

    def __init__(self, url: str, *, ca_file: str | None = None) -> None:
        self._exchange: _Exchange | None = None
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, _Adapter())
        # Mattermost lets a session cookie win over the bearer token.
        self._session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        # Proxies and CA bundles are read once. ~/.netrc is not read: it would replace our Authorization.
        ambient = self._session.merge_environment_settings(url, {}, None, ca_file, None)
        self._session.trust_env = False
        self._session.proxies = dict(ambient["proxies"])
        self._session.verify = ambient["verify"]

    def request(
        self,
        method: str,
        url: str,
        *,
        deadline: float,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        max_bytes: int = 16 * MIB,
        is_whole: Callable[[bytearray], bool] = lambda _: False,
    ) -> Reply:
        """Reading stops once past `max_bytes`, or once `is_whole` says so of a stream that is left open."""

        def read(exchange: _Exchange) -> None:
            # A followed redirect turns a POST into a GET, which Mattermost answers with 200 and its login page.
            with self._session.request(
                method, url, data=body, headers=headers, timeout=deadline, allow_redirects=False, stream=True
            ) as response:
                exchange.response = response
                while chunk := response.raw.read1(64 * KIB, decode_content=True):
                    exchange.content += chunk
                    if len(exchange.content) > max_bytes or is_whole(exchange.content):
                        break

        self._exchange = _Exchange(read)
        try:
            return self._exchange.result_within(deadline)
        finally:
            self._exchange = None

    def interrupt(self) -> None:
        """From another thread: end the request in progress as if its deadline had come."""
        if exchange := self._exchange:
            exchange.ended.set()

    def close(self) -> None:
        self._session.close()


class _Exchange(threading.Thread):
    def __init__(self, read: Callable[["_Exchange"], None]) -> None:
        super().__init__(name="notif-router-http", daemon=True)
        self.response: requests.Response | None = None
        self.content = bytearray()
        self.ended = threading.Event()
        self._read = read
        self._error: Exception | None = TimeoutError()
        self._guard = threading.Lock()
        self._abandoned = False
        self._socket: socket.socket | None = None

    def run(self) -> None:
        try:
            self._read(self)
            self._error = None
        except Exception as error:
            self._error = error
        self.ended.set()

    def about_to_send_on(self, connected: socket.socket) -> None:
        with self._guard:
            if self._abandoned:
                raise TimeoutError
            self._socket = connected

    def result_within(self, deadline: float) -> Reply:
        self.start()
        try:
            self.ended.wait(deadline)
        finally:
            # Also on Ctrl-C, so that the server stops working for nobody.
            with self._guard:
                error, self._abandoned = self._error, True
            if error and self._socket is not None:
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
        response = self.response
        reply = None if response is None else Reply(response.status_code, response.headers, bytes(self.content))
        if reply and error is None:
            return reply
        failure = _in_fixed_words(error or TimeoutError(), deadline, sent=self._socket is not None)
        failure.partial = reply
        raise failure


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        pool.ConnectionCls = _reporting(type(pool).ConnectionCls)
        return pool


@cache
def _reporting(connection_class: Any) -> type:
    class Reporting(connection_class):  # type: ignore[misc]
        """Hands its socket to the exchange, which can then cut it, and sends nothing once abandoned."""

        def request(self, *args: Any, **kwargs: Any) -> None:
            if self.sock is None:
                self.connect()
            exchange = threading.current_thread()
            if isinstance(exchange, _Exchange):
                exchange.about_to_send_on(self.sock)
            super().request(*args, **kwargs)

    return Reporting


def _in_fixed_words(error: Exception, deadline: float, *, sent: bool) -> NetworkError:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            words = f"the server's certificate was refused ({cause.verify_message})"
            return NetworkError(words, may_have_arrived=False, is_tls=True)
        if isinstance(cause, ssl.SSLError) and not sent and not isinstance(cause, ssl.SSLEOFError):
            return NetworkError("the TLS handshake failed", may_have_arrived=False, is_tls=True)
    for kind, words in (
        (socket.gaierror, "the host name was not found"),
        (requests.exceptions.ProxyError, "the proxy could not be used"),
        (ConnectionRefusedError, "the connection was refused"),
        (TimeoutError, f"no complete answer came within {deadline:g} s"),
        ((ConnectionError, ProtocolError), "the connection was cut"),
    ):
        if any(isinstance(cause, kind) for cause in causes):
            return NetworkError(words, may_have_arrived=sent, is_timeout=kind is TimeoutError)
    return NetworkError(f"the request failed ({type(causes[-1]).__name__})", may_have_arrived=sent)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(12):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
