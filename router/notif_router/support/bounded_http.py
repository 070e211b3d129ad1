"""HTTP with a deadline on the whole request and a bound on the reply. `requests` prepares it, urllib3 sends it."""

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
from http.client import HTTPException
from typing import Any, NamedTuple

import requests
from requests.adapters import HTTPAdapter
from requests.utils import default_headers
from urllib3.exceptions import HTTPError, ProtocolError, ProxyError

from notif_router.limits import KIB, MIB
from notif_router.support.deadline_guard import DeadlineGuard
from notif_router.support.phrases import Phrase

_MOST_PREPARED = 32
# Lets a pooled connection find the guard of the request that it serves.
_in_progress = threading.local()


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


class _Prepared(NamedTuple):
    pool: Any
    target: str
    headers: dict[str, str]


class BoundedSession:
    """Keeps connections to one server alive. For one caller at a time."""

    def __init__(self, url: str, *, ca_file: str | None = None) -> None:
        self._guard: DeadlineGuard | None = None
        self._prepared: dict[tuple[object, ...], _Prepared] = {}
        self._adapter = HTTPAdapter()
        # Proxies and CA bundles are read once.
        with requests.Session() as session:
            self._ambient = session.merge_environment_settings(url, {}, None, ca_file, None)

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
        guard = self._guard = _in_progress.guard = DeadlineGuard(deadline)
        response, content = None, bytearray()
        try:
            with guard:
                pool, target, sent_headers = self._prepare(method, url, headers or {})
                # A followed redirect turns a POST into a GET, which Mattermost answers with 200 and its login page.
                response = pool.urlopen(
                    method,
                    target,
                    body,
                    sent_headers,
                    retries=False,
                    redirect=False,
                    assert_same_host=False,
                    timeout=deadline,
                    preload_content=False,
                )
                while chunk := response.read1(64 * KIB, decode_content=True):
                    content += chunk
                    if len(content) > max_bytes or is_whole(content):
                        break
                # A cut can look like the end of the headers, or of a body without a length.
                if guard.is_cut and not (content and response.length_remaining == 0):
                    raise TimeoutError
        # Not every exception: one that the host raises from a signal handler is the host's.
        except (OSError, HTTPError, HTTPException, UnicodeError) as error:
            if not guard.is_cut and time.monotonic() < guard.until:
                _raise_if_the_hosts(error)
            failure = _in_fixed_words(TimeoutError() if guard.is_cut else error, deadline, sent=guard.has_sent)
            failure.partial = None if response is None else Reply(response.status, response.headers, bytes(content))
            raise failure from None
        finally:
            self._guard = None
            # Also on Ctrl-C, so that the server stops working for nobody. A reply read whole keeps its connection.
            if response is not None:
                response.close()
                response.release_conn()
        return Reply(response.status, response.headers, bytes(content))

    def interrupt(self) -> None:
        """From another thread: end the request in progress as if its deadline had come."""
        if guard := self._guard:
            guard.cut()

    def close(self) -> None:
        self._prepared.clear()
        self._adapter.close()

    def _prepare(self, method: str, url: str, headers: Mapping[str, str]) -> _Prepared:
        """A `Session` does this anew for each request, which takes as long as the request itself.

        It would also send cookies, which Mattermost lets win over the token, and ~/.netrc in place of the token.
        """
        key = method, url, *headers.items()
        if key not in self._prepared:
            request = requests.Request(method, url, {**default_headers(), **headers}).prepare()
            verify, proxies = self._ambient["verify"], self._ambient["proxies"]
            pool: Any = self._adapter.get_connection_with_tls_context(request, verify, proxies)
            self._adapter.cert_verify(pool, request.url, verify, None)  # type: ignore[no-untyped-call]
            pool.ConnectionCls = _guarded(type(pool).ConnectionCls)
            if len(self._prepared) >= _MOST_PREPARED:
                self._prepared.clear()
            sent = {name: value for name, value in request.headers.items() if name != "Content-Length"}
            self._prepared[key] = _Prepared(pool, self._adapter.request_url(request, proxies), sent)
        return self._prepared[key]


@cache
def _guarded(connection_class: Any) -> type:
    class Guarded(connection_class):  # type: ignore[misc]
        _unsent: list[bytes] | None = None

        def connect(self) -> None:
            _in_progress.guard.connect(super().connect)

        def request(self, *args: Any, **kwargs: Any) -> None:
            if self.sock is None:
                self.connect()
            _in_progress.guard.about_to_send_on(self.sock)
            # The head and the body go in one write, which wakes the server once.
            parts = self._unsent = []
            try:
                super().request(*args, **kwargs)
            finally:
                self._unsent = None
            # A server may refuse a large body and hang up. Its answer can still be read, as it is without TLS.
            with contextlib.suppress(ssl.SSLEOFError):
                self.send(b"".join(parts))

        def send(self, data: bytes) -> None:
            if self._unsent is None:
                super().send(data)
            else:
                self._unsent.append(data)

    return Guarded


def _raise_if_the_hosts(error: Exception) -> None:
    """urllib3 takes any TimeoutError for its socket's. Before the deadline, one without an errno is not."""
    for cause in _causes(error):
        if isinstance(cause, TimeoutError) and cause.errno is None:
            raise cause from None


def _in_fixed_words(error: Exception, deadline: float, *, sent: bool) -> NetworkError:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            words = Phrase("the server's certificate was refused ({why})", why=cause.verify_message)
            return NetworkError(words, may_have_arrived=False, is_tls=True)
        if isinstance(cause, ssl.SSLError) and not sent and not isinstance(cause, ssl.SSLEOFError):
            return NetworkError(Phrase("the TLS handshake failed"), may_have_arrived=False, is_tls=True)
    for kind, words in (
        (socket.gaierror, Phrase("the host name was not found")),
        (ProxyError, Phrase("the proxy could not be used")),
        (ConnectionRefusedError, Phrase("the connection was refused")),
        (TimeoutError, Phrase("no complete answer came within {seconds} s", seconds=f"{deadline:g}")),
        ((ConnectionError, ProtocolError), Phrase("the connection was cut")),
    ):
        if any(isinstance(cause, kind) for cause in causes):
            return NetworkError(words, may_have_arrived=sent, is_timeout=kind is TimeoutError)
    return NetworkError(Phrase("the request failed ({error})", error=type(causes[-1]).__name__), may_have_arrived=sent)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(12):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
