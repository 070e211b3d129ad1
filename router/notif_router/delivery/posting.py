"""Send one post or edit, and record the result."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import redis
import structlog

from notif_router.delivery import duplicates, leftovers
from notif_router.delivery.channel import Call, OpenChannel, about
from notif_router.delivery.planner import results
from notif_router.delivery.planner.owed import after_edit, after_losing_root, after_post, after_refused_edit, is_news
from notif_router.delivery.planner.places import keep
from notif_router.delivery.planner.plan import Send
from notif_router.delivery.returns import later_thread
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.outbox import Update
from notif_router.model.posts.progress import Attempt, InFlight, Told
from notif_router.model.posts.transport import DeliveryError, RootGoneError, SomeMissedError, Threads
from notif_router.store.scripts import LeaseLostError
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

log = structlog.get_logger()


class Failed(NamedTuple):
    # Its progress has the failed attempt, and is not saved yet.
    send: Send
    error: DeliveryError


def try_to_send(channel: OpenChannel, send: Send, *, minimal: bool = False) -> Failed | None:
    """None when it went out, and that is recorded."""
    with swallow("sending a post", let_through=(redis.RedisError, LeaseLostError)) as bug:
        return _Sending(channel, send, minimal=minimal).run()
    # A bug of ours, met on one delivery, counts as a refusal: it must not hold up the channel either.
    return Failed(
        send,
        DeliveryError(Phrase("notif-router failed ({error})", error=type(bug.error).__name__), may_be_the_post=True),
    )


class _Sending:
    """One attempt at one post."""

    def __init__(self, channel: OpenChannel, send: Send, *, minimal: bool) -> None:
        self._channel = channel
        self._outbox = channel.outbox
        self._threads = channel.transport.threads
        self._send = send
        self._item = send.item
        self._minimal = minimal

    def run(self) -> Failed | None:
        try:
            with self._channel.transport.before_each_request(self._outbox.renew_lease):
                self._deliver()
        except RootGoneError:
            log.info("root_post_deleted", **about(self._item.delivery))
            self._note(self._send.kind, Phrase("its first post had been deleted"))
            self._record_answer(after_losing_root(self._item.progress.told))
        except DeliveryError as error:
            post = f"{self._send.kind}, minimal" if self._minimal else self._send.kind
            self._add(Attempt(self._outbox.now(), post, error.cause, failed=True))
            if error.blocked:
                self._report_call(None)
            return Failed(self._send._replace(item=self._item), error)
        except LeaseLostError:
            if attempt := self._item.progress.in_flight:
                duplicates.after_losing_lease(self._channel, attempt)
            raise
        return None

    def _deliver(self) -> None:
        threads, subject = self._threads, self._item.delivery.subject
        if threads and self._adopt_earlier_attempt(threads):
            return
        if threads and self._send.kind == "edit" and isinstance(subject, Snapshot):
            self._edit(threads, subject)
        else:
            self._post()

    def _adopt_earlier_attempt(self, threads: Threads) -> bool:
        """True when an attempt that got no answer had made its post after all."""
        attempt = self._item.progress.in_flight
        if attempt is None:
            return False
        found = threads.find(attempt.key, attempt.since)
        if not found:
            return False
        post_id = duplicates.keep_one(self._channel, attempt.key, found)
        result = Phrase("found in the channel after an attempt that got no answer")
        self._record_post(attempt, post_id, result, self._outbox.state)
        return True

    def _post(self) -> None:
        outbox, kind, mentions = self._outbox, self._send.kind, self._send.mentions.pinged
        delivery, told, earlier = self._item.delivery, self._item.progress.told, self._item.progress.in_flight
        outbox.renew_lease()
        now, key = outbox.now(), f"{delivery.id}#{told.posts}"
        later = later_thread(outbox.records, delivery)
        if later and kind == "closing" and not is_news(delivery, told, kind):
            self._note(kind, Phrase("not posted, since it had already come back"))
            self._record_answer(replace(after_post(delivery, told, kind, key), posts=told.posts))
            return
        composer = replace(
            self._channel.composer(delivery, now, mentions), has_come_back_as=later.standing if later else None
        )
        notice = composer.notice(delivery, kind, told)
        attempt = InFlight(
            key, earlier.since if earlier else now, kind, after_post(delivery, told, kind, key, mentions), mentions
        )
        if self._threads:
            # Saved first, so that whoever takes over after a crash looks for the post before making it again.
            self._set_in_flight(attempt)
            outbox.save(Update(outbox.state, [keep(self._item)]))
        try:
            post_id = self._channel.transport.send(notice, key=key, root_id=told.root_id, minimal=self._minimal)
        except SomeMissedError as missed:
            state = leftovers.with_leftovers(self._channel, outbox.state, missed.leftovers)
            self._record_post(attempt, None, Phrase("posted, but {cause}", cause=missed.cause), state)
            return
        except DeliveryError as error:
            if not error.may_have_arrived:
                self._set_in_flight(earlier)
            elif self._threads:
                # If another worker has taken over meanwhile, this raises, and our copy of the post is removed.
                outbox.renew_lease()
            raise

        state = outbox.state
        if earlier and post_id:
            post_id = duplicates.keep_one(self._channel, key, [post_id])
            state = duplicates.with_recheck(state, attempt, post_id, now)
        self._record_post(attempt, post_id, self._result_of_a_post(), state)

    def _result_of_a_post(self) -> str:
        if self._channel.transport.is_stand_in:
            return Phrase("drawn in the terminal, and posted nowhere")
        return Phrase("posted in a minimal form") if self._minimal else "posted"

    def _edit(self, threads: Threads, thread: Snapshot) -> None:
        delivery, told = self._item.delivery, self._item.progress.told
        composer = self._channel.composer(delivery, self._outbox.now())
        if not threads.edit(told.root_id or "", composer.notice(delivery, "edit", told), key=told.root_key or ""):
            log.warning("edit_refused", **about(delivery))
            self._note("edit", Phrase("the edit was refused, so the first post is out of date"))
            self._record_answer(after_refused_edit(thread, told, self._outbox.now()))
            return
        if self._item.progress.has_just_failed or {thread.state, thread.ended}.isdisjoint(told.root_shows or ()):
            # A new count alone is not worth a line in the story.
            self._note("edit", "edited")
        self._record_answer(after_edit(thread, told, self._outbox.now()))

    def _record_post(self, attempt: InFlight, post_id: str | None, result: str, state: ChannelState) -> None:
        paused = self._send.mentions.paused
        self._add(Attempt(self._outbox.now(), attempt.post, result, post_id, attempt.mentions, paused))
        how = None if result == "posted" else result
        log.info("posted", **about(self._item.delivery), post=attempt.post, how=how)
        self._save(results.posted(self._item, attempt, post_id, state, self._channel.policy, self._outbox.now()))
        self._report_call(post_id)

    def _report_call(self, post_id: str | None) -> None:
        thread, channel = self._item.delivery.subject, self._outbox.channel
        # A direct message pings by itself.
        names = (channel,) if channel.startswith("@") else self._send.mentions.pinged
        is_a_call = self._send.kind not in ("edit", "acknowledged", "closing")
        if self._threads and names and is_a_call and isinstance(thread, Snapshot) and thread.state == "open":
            self._channel.after_calling(Call(channel, thread, names, post_id))

    def _record_answer(self, told: Told) -> None:
        self._save(results.answered(self._item, told, self._outbox.state, self._channel.policy, self._outbox.now()))

    def _save(self, update: Update) -> None:
        if failure := self._outbox.state.failure:
            log.info("channel_recovered", channel=self._outbox.channel, tries=failure.tries)
        duplicates.retry_until_saved(self._channel, partial(self._outbox.save, update, then_look=True))

    def _set_in_flight(self, attempt: InFlight | None) -> None:
        self._item = self._item._replace(progress=replace(self._item.progress, in_flight=attempt))

    def _note(self, post: str, result: str) -> None:
        self._add(Attempt(self._outbox.now(), post, result))

    def _add(self, attempt: Attempt) -> None:
        self._item = self._item._replace(progress=self._item.progress.with_attempt(attempt))
