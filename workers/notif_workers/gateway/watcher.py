"""Turn each exchange into a row and, when it has failed, an alert."""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from notif_router.llm import loops as tool_loops
from notif_router.llm import reporting, stalls
from notif_router.llm.classify import classify
from notif_router.llm.complaint import Complaint
from notif_router.llm.dialects.request import Asked
from notif_router.llm.faults import THINK_LESS
from notif_router.llm.judge import Verdict
from notif_router.llm.result import CallError, CallResult
from notif_router.support.phrases import Phrase, joined
from notif_router.support.swallow import swallow
from notif_workers.gateway.cuts import Loops
from notif_workers.gateway.exchange import Exchange
from notif_workers.gateway.held import HeldAlert, send_what_was_left
from notif_workers.gateway.refusals import RefusalError
from notif_workers.gateway.retries import Retries

# Clients try again after these, whatever the body says.
_RETRIED_STATUSES = (408, 409, 429)
_VIA = "gateway"


class Watcher:
    """It runs on the event loop. Only sending, which may wait for Redis or the disk, is left to a thread."""

    def __init__(self) -> None:
        self.loops = Loops()
        self._retries = Retries()
        self._sender = ThreadPoolExecutor(1)
        self._sender.submit(send_what_was_left)

    def sent(self, exchange: Exchange) -> None:
        """The whole request has come."""
        if self._retries.knows(exchange.source):
            with swallow("comparing a request"):
                self._retries.began(exchange.identity)

    @contextlib.contextmanager
    def watching_for_a_stall(self, exchange: Exchange) -> Iterator[None]:
        loop, progress = asyncio.get_running_loop(), exchange.progress
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            if exchange.can_stall and not exchange.has_finished and (error := progress.stall()):
                result = self._result(exchange, Verdict(error), exchange.request())
                self._sender.submit(reporting.alert, result, exchange.source)
            elif not progress.was_told:
                timer = loop.call_later(min(max(progress.seconds_left, 1), stalls.WITHIN_AN_ANSWER / 4), look)

        timer = loop.call_later(stalls.WITHIN_AN_ANSWER / 4, look)
        try:
            yield
        finally:
            timer.cancel()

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
        # Keep-alives and empty deltas are silence too.
        silence, waited = exchange.progress.idle_for, time.monotonic() - exchange.started_at
        # The client's clock started a little before ours.
        has_given_up = silence >= min(stalls.GIVEN_UP_AFTER, 0.9 * exchange.timeout or math.inf)
        if exchange.has_finished:
            self._end(exchange, None, is_whole=False)
        elif has_given_up or waited >= (0.9 * exchange.deadline or math.inf):
            self._end(exchange, stalls.gave_up(silence if has_given_up else waited))
        elif exchange.status and (exchange.has_content or exchange.status >= 400):
            self._end(exchange, None, is_whole=False)
        else:
            self._end(exchange, CallError("cancelled", Phrase("The client hung up before the reply.")))

    def stopped(self, exchange: Exchange, refusal: RefusalError, kind: str) -> None:
        """The team has been told why, by the alert of the budget or of the loop."""
        exchange.is_over = True
        result = self._result(exchange, Verdict(CallError(kind, refusal.message, refusal.status)), exchange.request())
        self._sender.submit(reporting.record, result, exchange.source, stopped=True, via=_VIA)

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
                verdict = replace(verdict, error=error, facts={}, may_quote=False, retry_after=None)
            result = self._result(exchange, verdict, request)
            if exchange.is_a_call:
                self._record(exchange, result, verdict, request)
            if result.error is None:
                self._succeeded(exchange)
            elif result.error.kind != "cancelled" and not (exchange.progress.was_told and result.error.retryable):
                self._failed(exchange, result, result.error, verdict, asked)

    def _record(self, exchange: Exchange, result: CallResult, verdict: Verdict, request: dict[str, Any]) -> None:
        row = reporting.row_of(verdict, request, exchange.host)
        self._sender.submit(reporting.record, result, exchange.source, via=_VIA, **row)
        # Here and not in the sender's thread, where prompts would pile up while Redis hangs.
        loop = tool_loops.loop_of(request)
        if loop and tool_loops.is_news(loop, exchange.source):
            self._sender.submit(tool_loops.alert, loop, exchange.source, result.model, row)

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
        alert = HeldAlert(result, exchange.source, facts, self._sender.submit)
        self._retries.failed(exchange.identity, exchange.source, alert, verdict.retry_after, at_once=at_once)
