"""The producer's way to the router when ROUTER_URL is set. Without `requests`, which is slow to import."""

import contextlib
import http.client
import json
from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

from notif_router import settings
from notif_router.model.flows import CALLER_WAIT_SECONDS, Flow, NotStoredError
from notif_router.support.late_threads import outcome_within
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

# Nobody waits for the background thread, and a slow link must still drain.
_BACKGROUND_WAIT_SECONDS = 10.0
_LONGEST_REPLY = 1_000_000


class HttpInlet:
    def __init__(self, flow: Flow) -> None:
        self.worker_seen = True
        self.hangs = False
        self.stops: bytes | None = None
        self._url = settings.setting("ROUTER_URL")
        self._flow = flow
        self._idle: list[http.client.HTTPConnection] = []

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        body = b"\n".join(payload for payload, _ in events)
        seconds = CALLER_WAIT_SECONDS if hurried else _BACKGROUND_WAIT_SECONDS
        result = outcome_within(seconds, lambda: self._post(body, seconds))
        self.hangs = isinstance(result, TimeoutError)
        if result != HTTPStatus.ACCEPTED:
            raise NotStoredError(_describe_failure(result))

    def _post(self, body: bytes, seconds: float) -> int:
        try:
            return self._post_on(self._idle.pop(), body, seconds)
        except (IndexError, ConnectionError, http.client.HTTPException):
            # No connection is idle, or the server has closed it. Sending twice is safe: an id counts once.
            self._idle.clear()
        url = urlsplit(self._url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        return self._post_on(kind(url.hostname, url.port, timeout=seconds), body, seconds)

    def _post_on(self, connection: http.client.HTTPConnection, body: bytes, seconds: float) -> int:
        token = settings.setting("ROUTER_TOKEN").partition(",")[0].strip()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/x-ndjson"}
        try:
            if connection.sock:
                connection.sock.settimeout(seconds)
            connection.request("POST", f"{urlsplit(self._url).path.rstrip('/')}/v1/records/{self._flow}", body, headers)
            response = connection.getresponse()
            answer = response.read(_LONGEST_REPLY)
        except BaseException:
            connection.close()
            raise
        if response.status == HTTPStatus.ACCEPTED:
            self._idle.append(connection)
            with contextlib.suppress(ValueError, AttributeError):
                self.stops = json.loads(answer).get("stops", "").encode()
        else:
            connection.close()
        return response.status


def _describe_failure(result: int | Exception) -> str:
    if result in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return Phrase("the router refuses ROUTER_TOKEN")
    if isinstance(result, int):
        return Phrase("ROUTER_URL answers with HTTP {status}", status=result)
    if isinstance(result, TimeoutError):
        return Phrase("the router does not answer")
    if isinstance(result, OSError | http.client.HTTPException):
        return Phrase("the router cannot be reached at ROUTER_URL ({error})", error=type(result).__name__)
    if isinstance(result, ValueError):
        return Phrase("ROUTER_URL or ROUTER_TOKEN cannot be read. The first looks like http://host:8070")
    # Anything else is a bug of ours. It is logged, and the events are still spooled.
    with swallow("sending events over HTTP"):
        raise result
    return Phrase("notif-router failed ({error})", error=type(result).__name__)
