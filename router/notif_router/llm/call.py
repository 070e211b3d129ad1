"""`agent_call`: retries, a deadline, better models, and exactly one alert for a failure (rules E1, E7, E8)."""

import contextlib
import contextvars
import inspect
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict, Unpack

from notif_router.llm import reporting
from notif_router.llm.endpoint import Endpoint
from notif_router.llm.judge import Verdict
from notif_router.llm.privacy import without_private_text
from notif_router.llm.result import Answer, CallError, CallResult
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.support.durations import parse_duration
from notif_router.support.late_threads import start_daemon

Messages = str | Sequence[Any]

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 8.0
_NO_USAGE = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens", "cost"))


class CallOptions(TypedDict, total=False):
    messages: Messages | None
    base_url: str | None
    api_key: str | None
    source: str | None
    max_tokens: int | None
    tools: Sequence[Any] | None
    stream: bool
    deadline: float | str
    retries: int
    accept: Callable[[Any], object] | None
    better_models: Sequence[str] | None
    extra_body: Mapping[str, Any] | None


def agent_call(
    prompt: Messages | None = None,
    *,
    model: str,
    messages: Messages | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    source: str | None = None,
    max_tokens: int | None = None,
    tools: Sequence[Any] | None = None,
    stream: bool = False,
    deadline: float | str = 300,
    retries: int = 2,
    accept: Callable[[Any], object] | None = None,
    better_models: Sequence[str] | None = None,
    extra_body: Mapping[str, Any] | None = None,
) -> CallResult:
    """Call an OpenAI-compatible endpoint. A failed call is a result, a row and one `llm_error`: it never raises.

    `deadline` is wall-clock seconds for all of it. `accept` is given each answer; when it says no, or raises,
    the call moves to the next of `better_models`.
    """
    refuse_async(accept=accept)
    request = Request(model, messages if prompt is None else prompt, max_tokens, tools, stream, extra_body)
    return Call(Endpoint(base_url, api_key), source, deadline, retries).run(request, accept, better_models)


async def agent_call_async(prompt: Messages | None = None, *, model: str, **options: Unpack[CallOptions]) -> CallResult:
    """`agent_call` for asyncio. `accept` may be async. Cancelling it ends the request, with no row and no alert."""
    import asyncio
    from concurrent.futures import Future

    bound = inspect.signature(agent_call).bind(prompt, model=model, **options)
    bound.apply_defaults()
    given, loop = AttributeDict(bound.arguments), asyncio.get_running_loop()
    messages = given.messages if prompt is None else prompt
    request = Request(model, messages, given.max_tokens, given.tools, given.stream, given.extra_body)
    endpoint = Endpoint(given.base_url, given.api_key)
    call = Call(endpoint, given.source, given.deadline, given.retries)

    async def ask_accept(answer: Answer) -> object:
        verdict = given.accept(answer)
        return await verdict if inspect.isawaitable(verdict) else verdict

    def accept(answer: Answer) -> object:
        return asyncio.run_coroutine_threadsafe(ask_accept(answer), loop).result()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(call.run(request, given.accept and accept, given.better_models))
            except BaseException as error:
                outcome.set_exception(error)

    # A thread of its own: the loop's pool has a handful, and a call can last minutes.
    outcome: Future[CallResult] = Future()
    if not start_daemon(partial(contextvars.copy_context().run, work), "call"):
        work()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        endpoint.cancel()
        raise


@dataclass(frozen=True)
class Request:
    model: str
    messages: Messages | None
    max_tokens: int | None = None
    tools: Sequence[Any] | None = None
    stream: bool = False
    extra_body: Mapping[str, Any] | None = None

    def body(self) -> dict[str, Any]:
        """A None in `extra_body` removes a key."""
        if not self.messages or not self.model:
            raise ValueError("it needs a model, and a prompt or messages")
        messages = [{"role": "user", "content": self.messages}] if isinstance(self.messages, str) else self.messages
        body: dict[str, Any] = {"model": self.model, "messages": messages}
        body |= {"max_tokens": self.max_tokens, "tools": self.tools or None}
        body |= {"stream": True, "stream_options": {"include_usage": True}} if self.stream else {}
        return {key: value for key, value in (body | dict(self.extra_body or {})).items() if value is not None}


class Call:
    """One deadline, over every retry and every model."""

    def __init__(self, endpoint: Endpoint, source: str | None, deadline: float | str, retries: int) -> None:
        self._endpoint = endpoint
        self._source = source
        self._deadline = deadline
        self._retries = retries
        self._started = time.monotonic()
        self.tokens_when_cut: float | None = None

    def run(
        self, request: Request, accept: Callable[[Any], object] | None, better_models: Sequence[str] | None
    ) -> CallResult:
        better = [better_models] if isinstance(better_models, str) else list(better_models or ())
        attempts = 0
        while True:
            result = self.recorded(request, accept)
            attempts += result.attempts
            if result.accepted or not result.success or not better or self._seconds_left() <= 0:
                break
            request = replace(request, model=better.pop(0))
        result = replace(result, attempts=attempts, latency_ms=_milliseconds_since(self._started))
        if not self._endpoint.cancelled.is_set():
            reporting.alert(result, self._source)
        return result

    def recorded(self, request: Request, accept: Callable[[Any], object] | None = None) -> CallResult:
        """One model's answer or failure, and its row. Alerts nobody."""
        started = time.monotonic()
        verdict, attempts, billed = self._with_retries(request)
        if error := verdict.error:
            self.tokens_when_cut = verdict.usage.get("completion_tokens")
            message = without_private_text(error.message, request.messages, self._endpoint.api_key, request.model)
            result = CallResult(False, None, None, replace(error, message=message))
        else:
            result = CallResult(
                True, verdict.content, AttributeDict(_NO_USAGE | verdict.usage), None, verdict.tool_calls
            )
        latency = _milliseconds_since(self._started if error else started)
        result = replace(result, model=request.model, attempts=attempts, latency_ms=latency)
        result = replace(result, accepted=result.success and _is_accepted(result, accept))
        if not self._endpoint.cancelled.is_set():
            reporting.record(result, self._source, billed)
        return result

    def _with_retries(self, request: Request) -> tuple[Verdict, int, Mapping[str, float]]:
        """The last verdict, the number of requests, and what the failed ones were billed."""
        billed: Counter[str] = Counter()
        attempts = 0
        try:
            while True:
                attempts += 1
                verdict = self._endpoint.ask(request.body(), max(0.001, self._seconds_left()))
                if verdict.error:
                    billed.update({name: value for name, value in verdict.usage.items() if value is not None})
                if not (verdict.error and verdict.error.retryable) or attempts > self._retries:
                    return verdict, attempts, billed
                backoff = min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** min(attempts - 1, 9)) * random.uniform(0.5, 1)
                wait = verdict.retry_after or backoff
                # A wait that would outlast the deadline is not begun, so the caller gets the real reason now.
                if wait >= self._seconds_left() or self._endpoint.cancelled.wait(wait):
                    return verdict, attempts, billed
        except Exception as error:
            return Verdict(CallError("bad_request", f"The request could not be made: {error}")), attempts, billed

    def _seconds_left(self) -> float:
        is_number = isinstance(self._deadline, int | float)
        seconds = min(float(self._deadline), 1e7) if is_number else parse_duration(self._deadline or "365d")
        return self._started + seconds - time.monotonic()


def refuse_async(**callbacks: object) -> None:
    """An async callback would never be awaited, and would seem to say yes."""
    for name, callback in callbacks.items():
        if inspect.iscoroutinefunction(callback):
            raise TypeError(f"{name} is async, and this function is not. Give it a plain function.")


def _is_accepted(result: CallResult, accept: Callable[[Any], object] | None) -> bool:
    with contextlib.suppress(Exception):
        return accept is None or bool(accept(Answer.of(result.content, result)))
    return False


def _milliseconds_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)
