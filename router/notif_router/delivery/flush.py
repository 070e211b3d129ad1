"""Serve one channel's outbox for a bounded time: what goes next, and what a failure leads to."""

import time
from collections.abc import Callable, Mapping

import structlog

from notif_router.delivery import budget, retries
from notif_router.delivery.courier import Courier, about, edit_due, next_place
from notif_router.delivery.summary import summarise
from notif_router.incidents.model import Lane, Summary, evolve
from notif_router.incidents.progress import Attempt, PostKind, Progress, owed
from notif_router.mattermost.buttons import Controls
from notif_router.mattermost.senders import Senders
from notif_router.mattermost.transport import DeliveryError
from notif_router.mattermost.words import Words
from notif_router.routing.table import RoutingTable
from notif_router.store.outbox import Item, Outbox, Settlement, UnreadableDeliveryError
from notif_router.store.scripts import LeaseLostError

log = structlog.get_logger()

# Then the channel goes to the back of the queue, so that a long outbox starves no other.
_SECONDS_PER_JOB = 1.0
_INCIDENT_LANES = (Lane.CRITICAL_INCIDENT, Lane.INCIDENT)
_WITNESSES_AMONG = 50
_AT_ONCE = 0.0


class Flush:
    def __init__(
        self,
        outbox: Outbox,
        table: RoutingTable,
        senders: Senders,
        variables: Mapping[str, str],
        stopping: Callable[[], bool],
    ) -> None:
        self._outbox = outbox
        self._state = outbox.state
        self._per_minute = table.channel(outbox.channel).max_posts_per_minute
        self._is_named = outbox.channel in table.channel_names
        self._stopping = stopping
        self._courier: Courier | DeliveryError
        try:
            sender = senders.for_channel(outbox.channel, table, variables)
            outbox.is_only_drawn = senders.without_settings is not None
            words, controls = (
                Words(table.file.language, table.file.timezone),
                Controls.of(table.channel(outbox.channel), variables),
            )
            self._courier = Courier(outbox, sender, words, controls, stopping)
        except DeliveryError as error:
            self._courier = error

    def run(self) -> bool:
        """True when there is more to send at once."""
        until = time.monotonic() + _SECONDS_PER_JOB
        due: float | None = _AT_ONCE
        while due == _AT_ONCE and time.monotonic() < until and not self._stopping():
            try:
                due = self._advance()
            except UnreadableDeliveryError as error:
                log.error("delivery_dead", channel=self._outbox.channel, delivery=str(error), cause="unreadable")
            except LeaseLostError:
                log.warning("lease_lost", channel=self._outbox.channel)
                if isinstance(self._courier, Courier):
                    self._courier.after_losing_lease()
                return False
        failure = self._state.failure
        return self._outbox.close(due, failing=failure is not None and due == failure.retry_at)

    def _advance(self) -> float | None:
        """Do the next thing. Gives the time at which there is more to do, or None."""
        heads, state = self._outbox.heads(), self._state
        now, courier = self._outbox.now, self._courier
        if heads and state.failure and state.failure.retry_at > now:
            return state.failure.retry_at
        if isinstance(courier, DeliveryError):
            attempt = Attempt(now, "first", courier.cause)
            return self._fail(heads[0], heads[0].progress.after(attempt), courier) if heads else None

        waits = [recheck.at for recheck in state.rechecks]
        held_lanes = []
        for head in heads:
            kind = owed(head.delivery, head.progress.told, threads=courier.threads)
            ready_at = now if kind is None else self._ready_at(head, kind, now)
            if head.not_before > now:
                waits.append(head.not_before)
            elif kind is not None and ready_at <= now:
                return self._send(courier, head, kind)
            elif (move := next_place(head, head.progress, threads=courier.threads, now=now)).action != "keep":
                self._outbox.settle(move)
                return _AT_ONCE
            else:
                waits.append(ready_at)
                held_lanes += [head.lane] if head.lane in _INCIDENT_LANES else []
            if held_lanes and budget.summary_due(state, now) <= now:
                summarise(self._outbox, self._held_lanes(now), threads=courier.threads)
                return _AT_ONCE

        if state.rechecks and state.rechecks[0].at <= now:
            return self._recheck(courier)
        if held_lanes or state.over_budget_since:
            waits += [budget.summary_due(state, now)] if held_lanes else []
            state.over_budget_since = state.over_budget_since if held_lanes else None
            self._outbox.settle()
        return min(waits, default=None)

    def _held_lanes(self, now: float) -> list[Lane]:
        return [lane for lane in _INCIDENT_LANES if budget.next_free(self._state, lane, self._per_minute, now) > now]

    def _ready_at(self, item: Item, kind: PostKind, now: float) -> float:
        if kind == "edit":
            return edit_due(item, item.progress)
        if isinstance(subject := item.delivery.subject, Summary) and subject.reason == "budget":
            return now
        return budget.next_free(self._state, item.lane, self._per_minute, now)

    def _send(self, courier: Courier, item: Item, kind: PostKind) -> float:
        if item.progress.refused:
            return self._give_up(item, item.progress, "Mattermost refused its earlier post")
        error = self._try(courier, item, kind)
        if error is None:
            return _AT_ONCE
        refusals = item.progress.refusals + 1 if error.may_be_the_post else 0
        item = item._replace(progress=evolve(courier.progress, refusals=refusals))
        if retries.suspects_the_post(self._state, error, refusals, self._outbox.now):
            return self._test_suspicion(courier, item, kind, error)
        return self._fail(item, item.progress, error)

    def _try(self, courier: Courier, item: Item, kind: PostKind, *, minimal: bool = False) -> DeliveryError | None:
        try:
            courier.send(item, kind, minimal=minimal)
        except DeliveryError as error:
            return error
        except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
            log.exception("delivery_crashed", **about(item.delivery))
            # A bug of ours, met on one delivery, counts as a refusal: it must not hold up the channel either.
            return DeliveryError(f"notif-router failed ({type(error).__name__})", may_be_the_post=True)
        return None

    def _test_suspicion(self, courier: Courier, item: Item, kind: PostKind, error: DeliveryError) -> float:
        """Is it this post, or the channel? Try its minimal form, then see whether another post goes through."""
        if self._stopping():
            return self._fail(item, item.progress, error)
        again = error if kind == "edit" else self._try(courier, item, kind, minimal=True)
        if again is None:
            log.warning("post_refused", **about(item.delivery), cause=error.cause)
            return self._note_refusal()
        item = item._replace(progress=courier.progress)
        if again.may_be_the_post and self._another_goes_through(courier, item):
            # The outage may have ended just now, so it gets one more chance.
            again = self._try(courier, item, kind)
            if again is None:
                return _AT_ONCE
            item = item._replace(progress=courier.progress)
            if again.may_be_the_post:
                self._note_refusal()
                reason = "Mattermost refuses this post, even in a minimal form, and accepts others"
                return self._give_up(item, evolve(item.progress, refused=True), reason)
        return self._fail(item, item.progress, again)

    def _another_goes_through(self, courier: Courier, suspect: Item) -> bool:
        now = self._outbox.now
        witnesses = [
            (item, kind)
            for item in self._outbox.read(list(Lane), most=_WITNESSES_AMONG)
            if item.delivery.id != suspect.delivery.id and not item.progress.refused
            if (kind := owed(item.delivery, item.progress.told, threads=courier.threads)) not in (None, "edit")
            if kind and self._ready_at(item, kind, now) <= now
        ]
        # The next keeps the order. The last is the least likely to be refused for the same reason.
        for item, kind in witnesses[:1] + witnesses[1:][-1:]:
            error = None if self._stopping() else self._try(courier, item, kind)
            if error is None:
                return not self._stopping()
            self._outbox.settle(Settlement(item, courier.progress, "keep"))
            if not error.may_be_the_post:
                break
        return False

    def _note_refusal(self) -> float:
        self._state.refused_at = self._outbox.now
        self._outbox.settle()
        return _AT_ONCE

    def _fail(self, item: Item, progress: Progress, error: DeliveryError) -> float:
        self._outbox.renew()
        now = self._outbox.now
        failure = self._state.failure = retries.after_failure(self._state.failure, error, now)
        log.warning(
            "channel_blocked" if error.blocked else "delivery_failed",
            **about(item.delivery),
            cause=error.cause,
            **({"mend": error.mend} if error.blocked else {}),
            retry_in=round(failure.retry_at - now, 1),
        )
        # A mistyped name has been corrected, and nothing will ever unblock the old one.
        is_abandoned = error.blocked and not self._is_named
        if not (is_abandoned or retries.has_expired(item.delivery, failure, now)):
            self._outbox.settle(Settlement(item, progress, "keep"))
            return failure.retry_at
        reason = f"it failed for 24 h: {error.cause}"
        if is_abandoned:
            reason = f"the routing file no longer names this channel, and {error.cause}. `replay` routes it anew."
        self._give_up(item, progress, reason)
        for waiting in self._outbox.read(list(Lane), most=500):
            if is_abandoned or retries.has_expired(waiting.delivery, failure, now):
                self._give_up(waiting, waiting.progress, reason)
        return failure.retry_at

    def _give_up(self, item: Item, progress: Progress, reason: str) -> float:
        self._outbox.settle(Settlement(item, progress, "bury", reason))
        log.error("delivery_dead", **about(item.delivery), cause=reason)
        return _AT_ONCE

    def _recheck(self, courier: Courier) -> float:
        recheck, now = self._state.rechecks.pop(0), self._outbox.now
        try:
            courier.recheck(recheck)
        except DeliveryError as error:
            log.warning("recheck_failed", channel=self._outbox.channel, cause=error.cause)
            if not error.blocked:
                self._state.rechecks.append(evolve(recheck, at=now + 60))
        self._outbox.settle()
        return _AT_ONCE
