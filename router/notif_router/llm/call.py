"""`agent_call`: retries, a deadline, better models, and exactly one alert for a failure (rules E1, E7, E8)."""

import contextvars
import inspect
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from notif_router.llm import known_prices, reporting, stalls, stops
from notif_router.llm.dialects.reader import ReplyReader
from notif_router.llm.endpoint import BadRequestError, Endpoint
from notif_router.llm.judge import Verdict
from notif_router.llm.privacy import without_prompt
from notif_router.llm.result import Answer, CallError, CallResult, ToldError
from notif_router.producer.attribute_dict import AttributeDict
from notif_router.support.durations import parse_duration
from notif_router.support.late_threads import start_daemon
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

Messages = str | Sequence[Any]

_FIRST_WAIT = 0.5
_MOST_DOUBLINGS = 9
_LONGEST_WAIT = 8.0
_SHORTEST_REQUEST_SECONDS = 0.001
_LONGEST_CALL_SECONDS = 1e7
# OpenAI's reasoning models. Many other servers know only `max_tokens`, and would ignore the newer name.
_REFUSES_MAX_TOKENS = re.compile(r"o\d\b|gpt-(?:[5-9]|[12]\d)\b")
_USAGE_KEYS = ("prompt_tokens", "completion_tokens", "total_tokens", "cost")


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
    **parameters: Any,
) -> CallResult:
    """Call an OpenAI-compatible endpoint. A failed call is a result, a row and one `llm_error`: it never raises.

    `deadline` is wall-clock seconds for all of it. `accept` is given each answer; when it says no, or raises,
    the call moves to the next of `better_models`. Any other keyword, such as `temperature`, is sent to the provider.
    """
    refuse_async(accept=accept)
    if prompt is not None:
        messages = prompt
    request = Request(model, messages, max_tokens, tools, stream, extra_body, parameters)
    return CallRunner(Endpoint(base_url, api_key), source, deadline, retries).run(request, accept, better_models)


async def agent_call_async(prompt: Messages | None = None, *, model: str, **options: Any) -> CallResult:
    """`agent_call` for asyncio. `accept` may be async. Cancelling it ends the request, with no row and no alert."""
    import asyncio
    from concurrent.futures import Future

    bound = inspect.signature(agent_call).bind(prompt, model=model, **options)
    bound.apply_defaults()
    given = AttributeDict(bound.arguments)
    loop = asyncio.get_running_loop()
    messages = given.messages if prompt is None else prompt
    request = Request(model, messages, given.max_tokens, given.tools, given.stream, given.extra_body, given.parameters)
    endpoint = Endpoint(given.base_url, given.api_key)
    runner = CallRunner(endpoint, given.source, given.deadline, given.retries)

    async def ask_accept(answer: Answer) -> object:
        verdict = given.accept(answer)
        if inspect.isawaitable(verdict):
            return await verdict
        return verdict

    def accept(answer: Answer) -> object:
        return asyncio.run_coroutine_threadsafe(ask_accept(answer), loop).result()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(runner.run(request, given.accept and accept, given.better_models))
            except BaseException as error:
                # The task that awaits the call raises it.
                outcome.set_exception(error)

    # The call gets its own thread, because it can last minutes and the loop's pool has only a few.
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
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # Set once the provider has refused `max_tokens`.
    needs_newer_cap: bool = False

    def body(self) -> dict[str, Any]:
        """The JSON to send. A None in `extra_body` removes a key. Raises BadRequestError."""
        try:
            is_complete = bool(self.messages and self.model)
            tools = self.tools or None
            extra_body = dict(self.parameters) | dict(self.extra_body or {})
        except (TypeError, ValueError) as error:
            raise BadRequestError(str(error)) from None
        if not is_complete:
            raise BadRequestError(Phrase("it needs a model, and a prompt or messages"))
        messages = self.messages
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        is_reasoning_model = self.needs_newer_cap or _REFUSES_MAX_TOKENS.match(str(self.model))
        cap = "max_completion_tokens" if is_reasoning_model else "max_tokens"
        body = {"model": self.model, "messages": messages, cap: self.max_tokens, "tools": tools}
        if self.stream:
            extra_body = {"stream": True, "stream_options": {"include_usage": True}} | extra_body
        return {key: value for key, value in (body | extra_body).items() if value is not None}


@dataclass
class _Spent:
    """The number of requests made to one model, and what the failed ones were billed."""

    attempts: int = 0
    billed: Counter[str] = field(default_factory=Counter)
    # Of the latest reply: its usage with a cost only if the provider gave one, and who served it.
    row: dict[str, Any] = field(default_factory=dict)
    # The gateway has taken it, and reports it itself.
    is_watched: bool = False
    was_stopped: bool = False
    has_stalled: bool = False


class CallRunner:
    """Makes the requests of one call. One deadline covers every retry and every model."""

    def __init__(self, endpoint: Endpoint, source: str | None, deadline: float | str, retries: int) -> None:
        self._endpoint = endpoint
        self._source = source
        self._deadline = deadline
        self._retries = retries
        self._started = time.monotonic()
        self.tokens_when_cut: float | None = None
        self._facts: dict[str, object] = {}

    def run(
        self, request: Request, accept: Callable[[Any], object] | None, better_models: Sequence[str] | None
    ) -> CallResult:
        """Try each model until an answer is accepted, and alert once if the call fails."""
        if isinstance(better_models, str):
            better_models = [better_models]
        untried = list(better_models or ())
        attempts = 0
        while True:
            result = self.ask_and_record(request, accept)
            attempts += result.attempts
            if result.accepted or not result.success or not untried or self._seconds_left() <= 0:
                break
            request = replace(request, model=untried.pop(0))
        result = replace(result, attempts=attempts, latency_ms=_milliseconds_since(self._started))
        if not self._endpoint.cancelled.is_set():
            reporting.alert(result, self._source, **self._facts)
        return replace(result, error=result.error and result.error.in_plain_text())

    def ask_and_record(self, request: Request, accept: Callable[[Any], object] | None = None) -> CallResult:
        """Get one model's answer or failure, and record its row. This alerts nobody."""
        started = time.monotonic()
        spent = _Spent()
        with swallow("calling a model") as calling:
            result = self._ask(request, spent)
        if calling.error is not None:
            calling.raise_if_interrupted()
            result = CallResult(False, None, None, _internal_error(calling.error))
        if not result.success:
            # A failure's latency runs from the start of the whole call (rule E8).
            started = self._started
        result = replace(result, model=request.model, attempts=spent.attempts, latency_ms=_milliseconds_since(started))
        result = replace(result, usage=self._with_cost(result, spent))
        result = replace(result, accepted=result.success and _is_accepted(result, accept))
        if not (self._endpoint.cancelled.is_set() or spent.is_watched):
            row = spent.row if result.success else spent.row | {"usage": None}
            more = {"billed": spent.billed, "stopped": spent.was_stopped or None, "via": "agent_call"}
            reporting.record(result, self._source, **row, **more)
            reporting.alert_if_looping({"messages": request.messages}, request.model, self._source, spent.row)
        return result

    def _with_cost(self, result: CallResult, spent: _Spent) -> AttributeDict | None:
        if not result.success:
            return None
        given = {} if spent.row.get("is_estimated") else spent.row["usage"]
        usage = AttributeDict({name: given.get(name) for name in _USAGE_KEYS})
        if not usage.cost and usage.prompt_tokens is not None:
            with swallow("pricing a call"):
                usage["cost"] = known_prices.cost_of(result.model, given, spent.row)
        return usage

    def _ask(self, request: Request, spent: _Spent) -> CallResult:
        is_direct = not reporting.is_of_the_gateway(self._endpoint.base_url)
        if is_direct and (refusal := stops.refusal(reporting.source_of(self._source), str(request.model))):
            spent.was_stopped = True
            return CallResult(False, None, None, refusal)
        try:
            verdict = self._ask_with_retries(request, spent)
        except BadRequestError as error:
            verdict = Verdict(
                CallError("bad_request", Phrase("The request could not be made: {said}", said=str(error))),
                may_quote=True,
            )
        spent.row = reporting.row_of(
            verdict, {"messages": request.messages, "tools": request.tools}, self._endpoint.host
        )
        spent.is_watched = reporting.is_left_to_the_gateway(self._endpoint.base_url, verdict.error)
        if verdict.error is None:
            return CallResult(True, verdict.content, None, None, verdict.tool_calls, message=verdict.message)
        self.tokens_when_cut, self._facts = verdict.usage.get("completion_tokens"), verdict.facts
        prompt = request.messages if verdict.may_quote else None
        message = without_prompt(verdict.error.message, prompt, self._endpoint.api_key, request.model)
        failure = replace(verdict.error, message=message)
        is_told = spent.is_watched or (spent.has_stalled and failure.kind == "timeout")
        return CallResult(False, None, None, ToldError.of(failure) if is_told else failure)

    def _stall_watch(self, request: Request, spent: _Spent) -> Callable[[bytes], None] | None:
        """A shorter deadline ends a stream that stalls soon enough."""
        is_long = self._seconds_left() > stalls.BEFORE_AN_ANSWER
        if not (request.stream and is_long) or reporting.is_of_the_gateway(self._endpoint.base_url):
            return None
        reader = ReplyReader()
        progress = stalls.Progress(reader.reply)

        def take(chunk: bytes) -> None:
            reader.feed(chunk)
            progress.note()
            if not spent.has_stalled:
                reporting.alert_if_stalled(progress, request.model, self._source)
                spent.has_stalled = progress.was_told

        return take

    def _ask_with_retries(self, request: Request, spent: _Spent) -> Verdict:
        while True:
            spent.attempts += 1
            seconds = max(_SHORTEST_REQUEST_SECONDS, self._seconds_left())
            verdict = self._endpoint.ask(request.body(), seconds, self._stall_watch(request, spent))
            if verdict.error is None:
                return verdict
            if _asks_for_newer_cap(verdict.error) and "max_tokens" in request.body() and not request.needs_newer_cap:
                request = replace(request, needs_newer_cap=True)
                continue
            spent.billed.update({name: value for name, value in verdict.usage.items() if value is not None})
            if not verdict.error.retryable or not self._may_retry_after(spent.attempts):
                return verdict
            wait = verdict.retry_after or _backoff(spent.attempts)
            # A wait that would outlast the deadline is not begun, so the caller gets the real reason now.
            if wait >= self._seconds_left() or self._endpoint.cancelled.wait(wait):
                return verdict

    def _may_retry_after(self, attempts: int) -> bool:
        try:
            return attempts <= self._retries
        except TypeError:
            raise BadRequestError(Phrase("retries must be a number")) from None

    def _seconds_left(self) -> float:
        if isinstance(self._deadline, int | float):
            seconds = min(self._deadline, _LONGEST_CALL_SECONDS)
        else:
            try:
                seconds = parse_duration(self._deadline or "365d")
            except ValueError as error:
                raise BadRequestError(str(error)) from None
        return self._started + seconds - time.monotonic()


def _asks_for_newer_cap(error: CallError) -> bool:
    """A deployment's name need not show that it is one of OpenAI's reasoning models."""
    return error.kind == "bad_request" and "max_completion_tokens" in error.message and "support" in error.message


def _backoff(attempts: int) -> float:
    doublings = min(attempts - 1, _MOST_DOUBLINGS)
    return min(_LONGEST_WAIT, _FIRST_WAIT * 2.0**doublings) * random.uniform(0.5, 1)


def _internal_error(error: BaseException) -> CallError:
    # The exception's text is left out, since it may quote the key or the prompt.
    message = Phrase(
        "notif-router failed ({error}). This is a bug in it, not a fault of the request.", error=type(error).__name__
    )
    return CallError("internal", message)


def refuse_async(**callbacks: object) -> None:
    """An async callback would never be awaited, and would seem to say yes."""
    for name, callback in callbacks.items():
        if inspect.iscoroutinefunction(callback):
            raise TypeError(f"{name} is async, and this function is not. Give it a plain function.")


def _is_accepted(result: CallResult, accept: Callable[[Any], object] | None) -> bool:
    if accept is None:
        return True
    answer = Answer.of(result.content, result)
    with swallow("running accept", foreign=True) as asking:
        return bool(accept(answer))
    asking.raise_if_interrupted()
    return False


def _milliseconds_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)
