"""Send one post of one delivery, and record the result."""

import time
from collections.abc import Callable
from typing import TypeVar

import redis
import structlog

from notif_router.delivery import budget
from notif_router.incidents.model import Delivery, Incident, Lane, Single, Summary, evolve
from notif_router.incidents.progress import (
    Attempt,
    InFlight,
    PostKind,
    Progress,
    Told,
    after_losing_root,
    after_sending,
    owed,
    state_shown,
)
from notif_router.incidents.step import EDIT_EVERY
from notif_router.mattermost.bot import Bot, RootGoneError
from notif_router.mattermost.buttons import Controls
from notif_router.mattermost.render import render
from notif_router.mattermost.transport import DeliveryError, Sender
from notif_router.mattermost.words import Words
from notif_router.store.outbox import Item, Outbox, Recheck, Settlement, place

log = structlog.get_logger()

T = TypeVar("T")

_RECHECK_AFTER = 60


def about(delivery: Delivery) -> dict[str, str]:
    """What every log line about a delivery carries."""
    subject = delivery.subject
    if isinstance(subject, Summary):
        return {"channel": delivery.channel, "summary": subject.reason}
    incident = {} if isinstance(subject, Single) else {"incident": subject.id}
    return {"event_id": subject.event.id, **incident, "channel": delivery.channel}


def _first_owed(delivery: Delivery) -> float:
    subject = delivery.subject
    return (subject.opened_at if isinstance(subject, Incident) else None) or delivery.queued_at


def edit_due(item: Item, progress: Progress) -> float:
    """Counts are edited every 10 s at most. What a person did shows at once."""
    subject, shown = item.delivery.subject, progress.told.root_shows
    has_changed_state = isinstance(subject, Incident) and shown is not None and shown[1] != state_shown(subject)
    return 0 if has_changed_state else progress.told.edited_at + EDIT_EVERY


def next_place(item: Item, progress: Progress, *, threads: bool, now: float) -> Settlement:
    """Where a delivery belongs, given what it still owes."""
    kind = owed(item.delivery, progress.told, threads=threads)
    if kind is None:
        return Settlement(item, progress, "remove")
    if kind == "edit":
        return Settlement(item, progress, "move", place(Lane.EDIT, max(now, edit_due(item, progress))))
    if kind == "closing" and item.lane != Lane.CLOSING:
        return Settlement(item, progress, "move", place(Lane.CLOSING, now))
    if item.lane == Lane.EDIT:
        return Settlement(item, progress, "move", place(Lane.INCIDENT, now))
    return Settlement(item, progress, "keep")


class Courier:
    def __init__(
        self, outbox: Outbox, sender: Sender, words: Words, controls: Controls, stopping: Callable[[], bool]
    ) -> None:
        self._outbox = outbox
        self._sender = sender
        self._bot = sender if isinstance(sender, Bot) else None
        self._words = words
        self._controls = controls
        self._stopping = stopping
        self.threads = self._bot is not None
        # The progress of the delivery last handled, which a failed attempt also changes.
        self.progress = Progress()
        self._last_attempt: InFlight | None = None
        if self._bot:
            self._bot.transport.before_request = outbox.renew

    def send(self, item: Item, kind: PostKind, *, minimal: bool = False) -> None:
        """Raises DeliveryError, and then the caller must save `progress`."""
        self.progress = item.progress
        try:
            if self._bot and self._adopt_earlier_attempt(self._bot, item):
                return
            if self._bot and kind == "edit":
                self._edit(self._bot, item)
            else:
                self._post(item, kind, minimal=minimal)
        except RootGoneError:
            log.info("root_post_deleted", **about(item.delivery))
            self._note(kind, "its first post had been deleted")
            self._finish(item, told=after_losing_root(self.progress.told))
        except DeliveryError as error:
            self._note(f"{kind}, minimal" if minimal else kind, error.cause)
            raise

    def recheck(self, recheck: Recheck) -> None:
        """Remove a copy that Mattermost saved only after we had looked for it. Raises DeliveryError."""
        if self._bot:
            self._remove_copies(self._bot, self._bot.find(recheck.key, recheck.since), recheck.keep)

    def after_losing_lease(self) -> None:
        """Whoever has the channel now may have made our last post again."""
        if self._bot and (attempt := self._last_attempt):
            self._bot.transport.before_request = lambda: None
            try:
                if found := self._bot.find(attempt.key, attempt.since):
                    self._keep_one(self._bot, attempt.key, found)
            except DeliveryError as error:
                log.warning("recheck_failed", channel=self._outbox.channel, cause=error.cause)

    def _post(self, item: Item, kind: PostKind, *, minimal: bool) -> None:
        outbox, delivery, told, earlier = (self._outbox, item.delivery, self.progress.told, self.progress.in_flight)
        outbox.renew()
        now, key = outbox.now, f"{delivery.id}#{told.posts}"
        mentions = budget.allowed_mentions(outbox.state, delivery, kind, told, now)
        post = render(delivery, kind, told, self._words, now, mentions, self._controls)
        told_after = after_sending(delivery, told, kind, key, now)
        attempt = InFlight(key, earlier.since if earlier else now, kind, told_after, tuple(mentions))
        if self._bot:
            self.progress = evolve(self.progress, in_flight=attempt)
            outbox.settle(Settlement(item, self.progress, "keep"))
            self._last_attempt = attempt
        try:
            post_id = self._sender.send(post.minimal or post if minimal else post, key=key, root_id=told.root_id)
        except DeliveryError as error:
            if not error.may_have_arrived:
                self.progress = evolve(self.progress, in_flight=earlier)
            raise
        if self._bot and post_id and earlier:
            post_id = self._keep_one(self._bot, key, [post_id])
            outbox.state.rechecks.append(Recheck(key, post_id, earlier.since, now + _RECHECK_AFTER))
        self._record(item, attempt, post_id, "posted in a minimal form" if minimal else "posted")

    def _adopt_earlier_attempt(self, bot: Bot, item: Item) -> bool:
        attempt = self.progress.in_flight
        found = bot.find(attempt.key, attempt.since) if attempt else []
        if attempt is None or not found:
            return False
        post_id = self._keep_one(bot, attempt.key, found)
        self._record(item, attempt, post_id, "found in the channel after an attempt that got no answer")
        return True

    def _record(self, item: Item, attempt: InFlight, post_id: str | None, result: str) -> None:
        outbox, told = self._outbox, attempt.told_after
        is_budget_summary = isinstance(subject := item.delivery.subject, Summary) and subject.reason == "budget"
        if not is_budget_summary:
            budget.spend(outbox.state, item.lane, outbox.now)
        if told.posts == 1:
            outbox.latency = max(0, outbox.clock() - _first_owed(item.delivery))
        budget.note_pings(outbox.state, attempt.mentions, outbox.now)
        self._note(attempt.post, result, post_id)
        log.info("posted", **about(item.delivery), post=attempt.post, **({"how": result} if result != "posted" else {}))
        self._finish(item, told=evolve(told, root_id=post_id) if told.root_key == attempt.key else told)

    def _edit(self, bot: Bot, item: Item) -> None:
        told, now = self.progress.told, self._outbox.now
        post = render(item.delivery, "edit", told, self._words, now, controls=self._controls)
        if not bot.edit(told.root_id or "", post, key=told.root_key or ""):
            log.warning("edit_refused", **about(item.delivery))
        self._finish(item, told=after_sending(item.delivery, told, "edit", "", self._outbox.now))

    def _keep_one(self, bot: Bot, key: str, post_ids: list[str]) -> str:
        """Two workers may each hold a post for one key. Both ask Redis which stays, lease or no lease."""
        keep = self._patiently(lambda: self._outbox.claim_post(key, post_ids[0]))
        self._remove_copies(bot, post_ids, keep)
        return keep

    def _remove_copies(self, bot: Bot, post_ids: list[str], keep: str) -> None:
        for post_id in post_ids:
            if post_id != keep:
                bot.delete(post_id)
                log.info("duplicate_removed", channel=self._outbox.channel, post_id=post_id)

    def _note(self, post: str, result: str, post_id: str | None = None) -> None:
        self.progress = self.progress.after(Attempt(self._outbox.now, post, result, post_id))

    def _finish(self, item: Item, told: Told) -> None:
        outbox = self._outbox
        if outbox.state.failure:
            log.info("channel_recovered", channel=outbox.channel, tries=outbox.state.failure.tries)
        outbox.state.failure = None
        if told.edited_at != self.progress.told.edited_at:
            # From the answer, not the request, or a slow one would bring the next edit closer.
            told = evolve(told, edited_at=outbox.clock())
        self.progress = evolve(self.progress, told=told, in_flight=None, refusals=0)
        settlement = next_place(item, self.progress, threads=self.threads, now=outbox.now)
        self._patiently(lambda: outbox.settle(settlement, read_heads=True))
        self._last_attempt = None

    def _patiently(self, write: Callable[[], T]) -> T:
        """The post is out. Giving up on its record because Redis is away would mean posting it twice."""
        while True:
            try:
                return write()
            except redis.RedisError:
                if self._stopping():
                    raise
                time.sleep(0.1)
