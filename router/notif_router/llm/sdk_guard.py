"""Watch a client of the `openai` package. The guard reads the bytes that go past, and changes none of them."""

import contextlib
import functools
import inspect
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

from notif_router.llm import reporting
from notif_router.llm.completion import ends_a_stream
from notif_router.llm.endpoint import LARGEST_REPLY, output_cap
from notif_router.llm.judge import Verdict, judge
from notif_router.llm.privacy import without_private_text
from notif_router.llm.result import CallError, CallResult
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.producer.reported import mark_reported
from notif_router.support.swallow import swallow

Client = TypeVar("Client")

_SOURCE = "_notif_router_source"
_current: ContextVar["_WatchedCall | None"] = ContextVar("notif_router_watched", default=None)


def guard(client: Client, *, source: str | None = None) -> Client:
    """Give back `client`, whose chat completions now each leave a row and, when they fail, one `llm_error`."""
    watched: Any = client
    if not hasattr(client, "_process_response"):
        raise TypeError(f"guard takes an OpenAI or AsyncOpenAI client, not {type(client).__name__}")
    was_guarded = hasattr(client, _SOURCE)
    setattr(client, _SOURCE, source)
    if was_guarded:
        return client
    request, process, copy = watched.request, watched._process_response, watched.copy

    def watched_request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        with _watching(watched, options):
            return request(cast_to, options, *args, **kwargs)

    async def watched_async_request(cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        with _watching(watched, options):
            return await request(cast_to, options, *args, **kwargs)

    def watched_process(**kwargs: Any) -> Any:
        call = _current.get()
        if call:
            with swallow("watching a response"):
                call.receive(kwargs["response"], kwargs.get("retries_taken", 0))
        return process(**kwargs)

    @functools.wraps(copy)
    def watched_copy(**kwargs: Any) -> Any:
        return guard(copy(**kwargs), source=getattr(client, _SOURCE))

    watched.request = watched_async_request if inspect.iscoroutinefunction(request) else watched_request
    watched._process_response = watched_process
    watched.copy = watched.with_options = watched_copy
    return client


@contextlib.contextmanager
def _watching(client: Any, options: Any) -> Iterator[None]:
    call = None
    with swallow("watching a request"):
        is_completion = options.method.lower() == "post" and options.url.endswith("/completions")
        if is_completion and isinstance(options.json_data, Mapping):
            call = _WatchedCall(client, {**options.json_data, **(options.extra_json or {})})
    token = _current.set(call)
    try:
        yield
    except Exception as error:
        if call:
            call.fail(error)
        raise
    finally:
        _current.reset(token)


class _WatchedCall:
    """One call, from its request to the end of its reply."""

    def __init__(self, client: Any, body: dict[str, Any]) -> None:
        self._client = client
        self._body = body
        self._started = time.monotonic()
        self._attempts = 1
        self._content = bytearray()
        self._response: Any = None
        self._is_reading = self._is_over = self._has_alerted = False

    def receive(self, response: Any, retries_taken: int) -> None:
        self._response, self._attempts = response, retries_taken + 1
        if response.is_stream_consumed:
            self._content += response.content
            self._end()
        else:
            self._tap(response)

    def fail(self, error: Exception) -> None:
        with swallow("judging a failed request"):
            names = " ".join(kind.__name__ for kind in type(error).__mro__)
            response = getattr(error, "response", None)
            if response is not None:
                self._attempts = int(response.request.headers.get("x-stainless-retry-count", 0)) + 1
                self._report(judge(response.status_code, response.headers, response.content))
            elif "Timeout" in names:
                self._report(Verdict(CallError("timeout", "No complete reply came before the timeout.", None, True)))
            elif self._content:
                self._end()
            elif "APIConnectionError" in names or "TransportError" in names:
                cause = type(error.__cause__ or error).__name__
                self._report(Verdict(CallError("network", f"The provider could not be reached ({cause}).", None, True)))
            if self._has_alerted:
                mark_reported(error, for_good=True)

    def _tap(self, response: Any) -> None:
        iter_bytes, aiter_bytes, close, aclose = (
            getattr(response, name) for name in ("iter_bytes", "aiter_bytes", "close", "aclose")
        )

        def tapped(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            chunks = iter_bytes(*args, **kwargs)
            while True:
                with self._reading():
                    chunk = next(chunks, None)
                self._take(chunk)
                if chunk is None:
                    return
                yield chunk

        async def async_tapped(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
            async with contextlib.aclosing(aiter_bytes(*args, **kwargs)) as chunks:
                while True:
                    with self._reading():
                        chunk = await anext(chunks, None)
                    self._take(chunk)
                    if chunk is None:
                        return
                    yield chunk

        def closed() -> None:
            self._on_close()
            close()

        async def async_closed() -> None:
            self._on_close()
            await aclose()

        response.iter_bytes, response.aiter_bytes = tapped, async_tapped
        response.close, response.aclose = closed, async_closed

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        self._is_reading = True
        try:
            yield
        except Exception as error:
            self.fail(error)
            raise
        finally:
            self._is_reading = False

    def _take(self, chunk: bytes | None) -> None:
        if chunk and not self._is_over and len(self._content) < LARGEST_REPLY:
            self._content += chunk
        if chunk is None or ends_a_stream(self._content):
            self._end(closed_early=len(self._content) >= LARGEST_REPLY)

    def _on_close(self) -> None:
        """The response is closed: by the package, on an error in the stream, or by a reader who has seen enough."""
        if not self._is_reading:
            self._end(closed_early=True)

    def _end(self, *, closed_early: bool = False) -> None:
        with swallow("judging a reply"):
            response = self._response
            verdict = judge(response.status_code, response.headers, bytes(self._content), output_cap(self._body))
            error = verdict.error
            is_only_unfinished = error and error.retryable and error.kind in ("truncated", "empty", "malformed")
            if closed_early and is_only_unfinished:
                # A stream that its reader closed early is a success.
                verdict = Verdict(usage=verdict.usage)
            self._report(verdict)
            # The package raises for an error inside a stream, and closes the response on its way out.
            raised = sys.exception()
            if closed_early and self._has_alerted and raised:
                mark_reported(raised, for_good=True)

    def _report(self, verdict: Verdict) -> None:
        if self._is_over:
            return
        error = verdict.error
        self._is_over = True
        self._has_alerted = error is not None
        if error:
            prompt = self._body.get("messages") or self._body.get("prompt")
            error = replace(
                error,
                message=without_private_text(error.message, prompt, str(self._client.api_key), self._body.get("model")),
            )
        result = CallResult(not error, None, AttributeDict(verdict.usage), error, accepted=not error)
        latency = round((time.monotonic() - self._started) * 1000)
        result = replace(result, model=str(self._body.get("model")), latency_ms=latency, attempts=self._attempts)
        source = getattr(self._client, _SOURCE)
        reporting.record(result, source)
        reporting.alert(result, source)
