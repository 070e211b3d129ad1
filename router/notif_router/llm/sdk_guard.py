"""Watch a client of the `openai` or the `anthropic` package. It reads the bytes that pass, and changes none."""

import asyncio
import contextlib
import functools
import inspect
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

from notif_router.llm import reporting, stalls
from notif_router.llm.dialects.reader import ReplyReader
from notif_router.llm.dialects.request import Asked, is_a_call
from notif_router.llm.judge import Verdict, judge, judge_read, judge_unfinished
from notif_router.llm.result import CallError
from notif_router.producer.reported import mark_reported
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

Client = TypeVar("Client")

_SOURCE = "_notif_router_source"
_current: ContextVar["_WatchedCall | None"] = ContextVar("notif_router_watched", default=None)


def guard(client: Client, *, source: str | None = None) -> Client:
    """Give back `client`, whose calls now each leave a row and, when they fail, one `llm_error`."""
    watched: Any = client
    if not _can_be_watched(client):
        name = client.__name__ if isinstance(client, type) else type(client).__name__
        raise TypeError(
            f"guard cannot watch {name}. It takes a client such as OpenAI(), AsyncOpenAI(), Anthropic() or "
            "AsyncAnthropic(). For any other, point its base URL at the gateway: see `notif-router connect llm`."
        )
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


def _can_be_watched(client: object) -> bool:
    has_hooks = all(hasattr(client, name) for name in ("request", "_process_response", "copy"))
    has_a_dialect = hasattr(client, "chat") or hasattr(client, "messages")
    # Bedrock streams in a binary form of its own.
    return has_hooks and has_a_dialect and not isinstance(client, type) and "Bedrock" not in type(client).__name__


@contextlib.contextmanager
def _watching(client: Any, options: Any) -> Iterator[None]:
    call = None
    with swallow("watching a request"):
        if is_a_call(options.method, options.url) and isinstance(options.json_data, Mapping):
            call = _WatchedCall(client, {**options.json_data, **(options.extra_json or {})})
    token = _current.set(call)
    try:
        yield
    except (Exception, asyncio.CancelledError) as error:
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
        self._reader = ReplyReader()
        self._progress = stalls.Progress(self._reader.reply)
        self._response: Any = None
        self._task: asyncio.Task[Any] | None = None
        self._is_reading = self._is_over = self._has_alerted = self._is_waiting_in_vain = self._was_cancelled = False

    def receive(self, response: Any, retries_taken: int) -> None:
        self._response, self._attempts = response, retries_taken + 1
        if response.is_stream_consumed:
            self._reader.feed(response.content)
            self._end()
        else:
            self._tap(response)

    def fail(self, error: BaseException) -> None:
        with swallow("judging a failed request"):
            names = " ".join(kind.__name__ for kind in type(error).__mro__)
            response = getattr(error, "response", None)
            if response is not None:
                self._attempts = int(response.request.headers.get("x-stainless-retry-count", 0)) + 1
                self._report(judge(response.status_code, response.headers, response.content, Asked()))
            elif "Timeout" in names or isinstance(error, asyncio.CancelledError):
                self._was_cancelled = isinstance(error, asyncio.CancelledError)
                # `asyncio.wait_for` and `asyncio.timeout` end a call by cancelling it.
                self._report(
                    Verdict(CallError("timeout", Phrase("No complete reply came before the timeout."), None, True))
                )
            elif self._reader.size:
                self._end()
            elif "APIConnectionError" in names or "TransportError" in names:
                cause = type(error.__cause__ or error).__name__
                self._report(
                    Verdict(
                        CallError(
                            "network", Phrase("The provider could not be reached ({said}).", said=cause), None, True
                        )
                    )
                )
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
                    # The clients also run on trio, which has no such task.
                    with contextlib.suppress(RuntimeError):
                        self._follow(asyncio.current_task())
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

    def _follow(self, task: "asyncio.Task[Any] | None") -> None:
        """A task that is cancelled between two reads raises nothing in here, so its end is watched."""
        task = None if self._is_over else task
        if task is self._task:
            return
        if self._task:
            self._task.remove_done_callback(self._on_task_done)
        self._task = task
        if task:
            task.add_done_callback(self._on_task_done)

    def _on_task_done(self, task: "asyncio.Task[Any]") -> None:
        if task.cancelled() and not self._reader.reply.finish_reasons:
            self.fail(asyncio.CancelledError())

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        self._is_reading = True
        try:
            yield
        except (Exception, asyncio.CancelledError) as error:
            self.fail(error)
            raise
        finally:
            self._is_reading = False

    def _take(self, chunk: bytes | None) -> None:
        if chunk and not self._is_over:
            with swallow("reading a reply"):
                self._reader.feed(chunk)
                self._progress.note()
                # Measured as a chunk comes, since a reader that is slow to ask for the next has not waited.
                self._is_waiting_in_vain = self._progress.idle_for >= stalls.GIVEN_UP_AFTER
                if self._progress.seconds_left <= 0 and not reporting.is_of_the_gateway(str(self._client.base_url)):
                    reporting.alert_if_stalled(self._progress, self._body.get("model"), getattr(self._client, _SOURCE))
        if chunk is None or self._reader.reply.is_done:
            self._end()

    def _on_close(self) -> None:
        """The response is closed: by the package, on an error in the stream, or by a reader who has seen enough."""
        if self._is_reading:
            return
        if self._task:
            self._on_task_done(self._task)
        raised = sys.exception()
        if isinstance(raised, asyncio.CancelledError) and not self._reader.reply.finish_reasons:
            self.fail(raised)
            return
        self._end(closed_early=True)
        # The package raises for an error inside a stream, and closes the response on its way out.
        if self._has_alerted and raised:
            mark_reported(raised, for_good=True)

    def _end(self, *, closed_early: bool = False) -> None:
        if self._is_over:
            return
        with swallow("judging a reply"):
            judging = judge_unfinished if closed_early or self._reader.is_too_large else judge_read
            response = self._response
            verdict = judging(response.status_code, response.headers, self._reader, Asked.by(self._body))
            is_unfinished = closed_early and self._is_waiting_in_vain and not self._reader.reply.finish_reasons
            if is_unfinished and verdict.error is None:
                verdict = replace(verdict, error=stalls.gave_up(self._progress.idle_for))
            self._report(verdict)

    def _report(self, verdict: Verdict) -> None:
        if self._is_over:
            return
        self._is_over, self._has_alerted = True, verdict.error is not None
        self._follow(None)
        client, seconds = self._client, time.monotonic() - self._started
        key = getattr(client, "api_key", None) or getattr(client, "auth_token", None) or ""
        result = reporting.result_of(verdict, self._body, str(key), seconds, self._attempts)
        source = getattr(client, _SOURCE)
        error = verdict.error
        has_timed_out = error is not None and error.kind == "timeout"
        if reporting.is_left_to_the_gateway(str(client.base_url), error):
            # The gateway takes a client that is cancelled so soon for one that has changed its mind.
            if self._was_cancelled and self._progress.idle_for < stalls.GIVEN_UP_AFTER:
                reporting.alert(result, source)
            return
        row = reporting.row_of(verdict, self._body, client.base_url.host)
        reporting.record(result, source, **row)
        if not (has_timed_out and self._progress.was_told):
            reporting.alert(result, source, **verdict.facts)
        reporting.alert_if_looping(self._body, result.model, source, row)
