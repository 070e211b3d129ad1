"""One request to an OpenAI-compatible endpoint."""

import contextlib
import json
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from notif_router import settings
from notif_router.limits import MIB
from notif_router.llm.dialects.reader import LARGEST_REPLY
from notif_router.llm.dialects.request import Asked
from notif_router.llm.dialects.server_sent import ends_with_done
from notif_router.llm.judge import Verdict, judge
from notif_router.llm.reporting import DEADLINE_HEADER, is_of_the_gateway
from notif_router.llm.result import CallError
from notif_router.support.bounded_http import BoundedSession, NetworkError
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

_PATH = "/chat/completions"
_MOST_IDLE = 16

# Connections that are kept alive, by server.
_idle: dict[str, list[BoundedSession]] = {}
os.register_at_fork(after_in_child=_idle.clear)


class BadRequestError(Exception):
    """The caller's arguments make no request. The message says what is wrong with them."""


class Endpoint:
    def __init__(self, base_url: str | None, api_key: str | None) -> None:
        self.api_key = str(settings.setting("OPENAI_API_KEY") if api_key is None else api_key).strip()
        self.cancelled = threading.Event()
        self._base_url = str(base_url or settings.setting("OPENAI_BASE_URL") or "https://api.openai.com/v1").strip()
        self._session: BoundedSession | None = None

    @property
    def host(self) -> str:
        with contextlib.suppress(ValueError):
            return urlsplit(self._base_url).hostname or ""
        return ""

    @property
    def base_url(self) -> str:
        return self._base_url

    def cancel(self) -> None:
        self.cancelled.set()
        if session := self._session:
            session.interrupt()

    def ask(self, body: Mapping[str, Any], seconds: float, on_chunk: Callable[[bytes], None] | None = None) -> Verdict:
        """Send one request, and judge its reply. Raises BadRequestError."""
        try:
            base = urlsplit(self._base_url)
            # The port is checked only when it is read.
            _ = base.port
        except ValueError:
            raise BadRequestError(Phrase("the host or the port in base_url cannot be read")) from None
        if base.scheme not in ("http", "https") or not base.hostname:
            return Verdict(CallError("bad_request", Phrase("base_url must start with https:// or http://.")))
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            return Verdict(CallError("auth", Phrase("The API key holds characters that no key has.")))
        url = base._replace(path=base.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
        headers = {"Content-Type": "application/json", "User-Agent": "notif-router"}
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        if is_of_the_gateway(url):
            headers[DEADLINE_HEADER] = f"{seconds:.3f}"
        payload, seen = _as_json(body), 0

        def is_whole(content: bytearray) -> bool:
            nonlocal seen
            if on_chunk:
                on_chunk(bytes(content[seen:]))
            seen = len(content)
            return ends_with_done(content)

        idle = _idle.setdefault(f"{base.scheme}://{base.netloc}", [])
        try:
            session = self._session = idle.pop()
        except IndexError:
            session = self._session = BoundedSession(url)
        try:
            reply = session.request(
                "POST",
                url,
                deadline=seconds,
                body=payload,
                headers=headers,
                max_bytes=LARGEST_REPLY,
                is_whole=is_whole,
            )
        except NetworkError as error:
            session.close()
            return _after_network_error(error, Asked.by(body))
        finally:
            self._session = None
        if len(idle) < _MOST_IDLE:
            idle.append(session)
        if len(reply.body) > LARGEST_REPLY:
            return Verdict(
                CallError(
                    "malformed",
                    Phrase("The reply is larger than {number} MiB.", number=LARGEST_REPLY // MIB),
                    reply.status,
                )
            )
        return judge(reply.status, reply.headers, reply.body, Asked.by(body))


def _after_network_error(error: NetworkError, asked: Asked) -> Verdict:
    partial = error.partial
    if partial and (partial.status >= 400 or b"data:" in partial.body[:4000]):
        # A stream may have said all that matters, an error or its end, before it was cut or left hanging.
        verdict = judge(partial.status, partial.headers, partial.body, asked)
        lacks_its_end = verdict.error and verdict.error.kind in ("truncated", "empty") and verdict.error.retryable
        if not (error.is_timeout and lacks_its_end):
            return verdict
    if error.is_timeout:
        return Verdict(CallError("timeout", Phrase("No complete reply came before the deadline."), None, True))
    return Verdict(
        CallError(
            "network", Phrase("The provider could not be reached: {said}.", said=str(error)), None, not error.is_tls
        )
    )


def _as_json(body: Mapping[str, Any]) -> bytes:
    # The body holds the caller's objects, and their `model_dump` may raise anything.
    with swallow("encoding a request", foreign=True) as encoding:
        return json.dumps(body, allow_nan=False, default=_plain).encode()
    encoding.raise_if_interrupted()
    raise BadRequestError(str(encoding.error))


def _plain(value: Any) -> Any:
    """A message object from the `openai` package may be passed back as it came."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")
