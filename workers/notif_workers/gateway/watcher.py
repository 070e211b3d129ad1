"""Turn each exchange into a row and, when it has failed, an alert."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from notif_router.llm import reporting
from notif_router.llm.classify import classify
from notif_router.llm.complaint import Complaint
from notif_router.llm.dialects.request import Asked
from notif_router.llm.faults import THINK_LESS
from notif_router.llm.judge import Verdict
from notif_router.llm.result import CallError, CallResult
from notif_router.support.phrases import Phrase, joined
from notif_router.support.swallow import swallow
from notif_workers.gateway.exchange import Exchange
from notif_workers.gateway.loops import Loops
from notif_workers.gateway.refusals import RefusalError
from notif_workers.gateway.retries import Retries

# A client that hangs up after hearing nothing for this long has timed out. Sooner, it has changed its mind.
_SILENCE_THAT_IS_A_TIMEOUT = 30
# Clients try again after these, whatever the body says.
_RETRIED_STATUSES = (408, 409, 429)


class Watcher:
    """It runs on the event loop. Only sending, which may wait for Redis or the disk, is left to a thread."""

    def __init__(self) -> None:
        self.loops = Loops()
        self._retries = Retries()
        self._sender = ThreadPoolExecutor(1)

    def sent(self, exchange: Exchange) -> None:
        """The whole request has come."""
        if self._retries.knows(exchange.source):
            with swallow("comparing a request"):
                self._retries.began(exchange.identity)

    def answered(self, exchange: Exchange) -> None:
        if exchange.is_a_call:
            self._end(exchange, None, is_whole=True)
        elif exchange.may_be_billed:
            self._answered_unread(exchange, exchange.status or 0)

    def _answered_unread(self, exchange: Exchange, status: int) -> None:
        """Programs probe for paths and keys, so only a status that speaks of the provider or the account alerts."""
        if status >= 500 or status in (402, 429):
            kind, retryable = classify(status, Complaint())
            message = Phrase("HTTP {number}, on a path whose replies are not read.", number=status)
            self._end(exchange, CallError(kind, message, status, retryable))
        elif status < 300:
            self._succeeded(exchange)

    def broke(self, exchange: Exchange, reason: str) -> None:
        """The upstream could not be reached, or its connection ended in the middle of the reply."""
        if exchange.status and (exchange.has_content or exchange.status >= 400):
            self.answered(exchange)
        else:
            self._end(exchange, CallError("network", reason, None, True))

    def hung_up(self, exchange: Exchange) -> None:
        if not exchange.is_a_call:
            return
        silence = time.monotonic() - (exchange.heard_at if exchange.has_content else exchange.started_at)
        # The client's clock started a little before ours.
        if silence >= min(_SILENCE_THAT_IS_A_TIMEOUT, 0.9 * exchange.timeout or math.inf):
            message = Phrase("The client gave up after {time:seconds} without a reply.", time=silence)
            self._end(exchange, CallError("timeout", message, None, True))
        elif exchange.status and (exchange.has_content or exchange.status >= 400):
            self._end(exchange, None, is_whole=False)
        else:
            self._end(exchange, CallError("cancelled", Phrase("The client hung up before the reply.")))

    def stopped(self, exchange: Exchange, refusal: RefusalError, kind: str) -> None:
        """The team has been told why, by the alert of the budget or of the loop."""
        exchange.is_over = True
        result = self._result(exchange, Verdict(CallError(kind, refusal.message, refusal.status)), exchange.request())
        self._sender.submit(reporting.record, result, exchange.source, stopped=True)

    def close(self) -> None:
        self._retries.send_all()
        self._sender.shutdown()

    def _end(self, exchange: Exchange, error: CallError | None, *, is_whole: bool = False) -> None:
        if exchange.is_over:
            return
        exchange.is_over = True
        with swallow("judging a call"):
            request = exchange.request()
            asked = Asked.by(request)
            verdict = exchange.verdict(asked, is_whole=is_whole) if exchange.status else Verdict()
            if error:
                verdict = Verdict(error, usage=verdict.usage)
            result = self._result(exchange, verdict, request)
            if exchange.is_a_call:
                self._sender.submit(reporting.record, result, exchange.source, host=exchange.host)
            if result.error is None:
                self._succeeded(exchange)
            elif result.error.kind != "cancelled":
                self._failed(exchange, result, result.error, verdict, asked)

    def _result(self, exchange: Exchange, verdict: Verdict, request: dict[str, Any]) -> CallResult:
        return reporting.result_of(verdict, request, exchange.api_key, time.monotonic() - exchange.started_at)

    def _succeeded(self, exchange: Exchange) -> None:
        if self._retries.knows(exchange.source) or self.loops.knows(exchange.source):
            self._retries.succeeded(exchange.identity)
            self.loops.forget(exchange.identity)

    def _failed(self, exchange: Exchange, result: CallResult, error: CallError, verdict: Verdict, asked: Asked) -> None:
        facts, status = verdict.facts, exchange.status or 0
        at_once = not (error.retryable or error.kind == "truncated" or status in _RETRIED_STATUSES or status >= 500)
        # A request for one token is a probe, which is meant to be cut.
        if error.kind == "truncated" and not error.retryable and asked.cap != 1:
            earlier = self.loops.of(exchange.identity)
            cuts = self.loops.add(exchange.identity, exchange.source, verdict, asked.cap)
            if cuts.is_a_loop:
                advice = THINK_LESS if cuts.was_thinking else Phrase("Write the output in parts.")
                message = joined(cuts.in_words(), advice)
                result = replace(result, error=replace(error, message=message))
                facts = facts | {"times_cut": cuts.times}
                at_once = not (earlier and earlier.is_a_loop)
        alert = partial(self._alert, result, exchange.source, facts)
        self._retries.failed(exchange.identity, exchange.source, alert, verdict.retry_after, at_once=at_once)

    def _alert(self, result: CallResult, source: str, facts: dict[str, object], tries: int) -> None:
        self._sender.submit(reporting.alert, replace(result, attempts=tries), source, **facts)
