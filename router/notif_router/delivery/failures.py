"""What a failed attempt leads to: a later one, a plainer post, or the dead list."""

import random
from dataclasses import replace

import structlog

from notif_router.delivery.channel import OpenChannel, about
from notif_router.delivery.planner import fallback, places, retries
from notif_router.delivery.planner.plan import Send, send_now
from notif_router.delivery.posting import Failed, try_to_send
from notif_router.model.posts.delivery import Lane
from notif_router.model.posts.outbox import Item, Update
from notif_router.model.posts.transport import DeliveryError
from notif_router.support.phrases import Phrase

log = structlog.get_logger()

_WITNESSES_AMONG = 50
_MOST_GIVEN_UP_AT_ONCE = 500


def handle(channel: OpenChannel, failed: Failed) -> None:
    item, error = failed.send.item, failed.error
    refusals = item.progress.refusals + 1 if error.may_be_the_post else 0
    item = item._replace(progress=replace(item.progress, refusals=refusals))
    failed = Failed(failed.send._replace(item=item), error)
    is_suspect = retries.suspects_the_post(channel.outbox.state, error, item, channel.outbox.now())
    if is_suspect and not channel.is_stopping():
        _tell_post_from_channel(channel, failed)
    else:
        _back_off(channel, failed)


def give_up(channel: OpenChannel, item: Item, reason: str) -> None:
    outbox = channel.outbox
    # Nothing will look at it again, so its fallback gets it now.
    update = fallback.hand_over(item, outbox.state, channel.policy, outbox.now()) or Update(outbox.state)
    for handed in update.settlements:
        item = item._replace(progress=handed.progress)
    outbox.save(update._replace(settlements=[places.give_up(item, reason)]))
    log.error("delivery_dead", **about(item.delivery), cause=reason)


def _tell_post_from_channel(channel: OpenChannel, failed: Failed) -> None:
    """Is it this post, or the channel? Try its minimal form, then see whether another post goes through."""
    if failed.send.kind != "edit":
        minimal = try_to_send(channel, failed.send, minimal=True)
        if minimal is None:
            log.warning("post_refused", **about(failed.send.item.delivery), cause=failed.error.cause)
            _note_refusal(channel)
            return
        failed = minimal
    if not failed.error.may_be_the_post:
        _back_off(channel, failed)
        return
    answers = _answers(channel)
    if not _another_goes_through(channel, failed.send.item, tries_all=answers):
        if answers and retries.has_just_refused_one(channel.outbox.state, channel.outbox.now()):
            # The post that went through a moment ago speaks against this one too.
            _set_aside(channel, failed)
        else:
            _back_off(channel, failed, is_refused=answers)
        return

    # The outage may have ended just now, so it gets one more chance.
    last = try_to_send(channel, failed.send)
    if last is None:
        return
    if not last.error.may_be_the_post:
        _back_off(channel, last)
        return
    _note_refusal(channel)
    _set_aside(channel, last)


def _set_aside(channel: OpenChannel, last: Failed) -> None:
    refused = last.send.item._replace(progress=replace(last.send.item.progress, refused=True))
    name, answer = channel.transport.name, last.error.answer
    give_up(
        channel,
        refused,
        Phrase(
            "{receiver} refuses this post, even in a minimal form, and accepts others ({cause})",
            receiver=name,
            cause=answer,
        ),
    )


def _answers(channel: OpenChannel) -> bool:
    """Whether the receiver shows, without a post, that it is up. A server that cannot write may, so it is no proof."""
    if not channel.transport.checks_the_server:
        return False
    try:
        channel.outbox.renew_lease()
        channel.transport.check()
    except DeliveryError:
        return False
    return True


def _another_goes_through(channel: OpenChannel, suspect: Item, *, tries_all: bool) -> bool:
    """The next post keeps the order, and the last is the least likely to be refused likewise."""
    witnesses = _witnesses(channel, suspect)
    for witness in witnesses if tries_all else witnesses[:1] + witnesses[1:][-1:]:
        if channel.is_stopping():
            return False
        failed = try_to_send(channel, witness)
        if failed is None:
            return not channel.is_stopping()
        channel.outbox.save(Update(channel.outbox.state, [places.keep(failed.send.item)]))
        if not failed.error.may_be_the_post:
            return False
    return False


def _witnesses(channel: OpenChannel, suspect: Item) -> list[Send]:
    sends = []
    for item in channel.read(list(Lane), most=_WITNESSES_AMONG):
        send = send_now(item, channel.outbox.state, channel.policy, channel.outbox.now())
        if send and send.kind != "edit" and item.delivery.id != suspect.delivery.id and not item.progress.refused:
            sends.append(send)
    return sends


def _note_refusal(channel: OpenChannel) -> None:
    outbox = channel.outbox
    outbox.save(Update(replace(outbox.state, refused_at=outbox.now())))


def _back_off(channel: OpenChannel, failed: Failed, *, is_refused: bool | None = None) -> None:
    """`is_refused` is None when this attempt has not looked into it."""
    outbox, item, error = channel.outbox, failed.send.item, failed.error
    if is_refused is None:
        earlier = outbox.state.failure
        is_refused = error.may_be_the_post and earlier is not None and earlier.refused == item.delivery.id
    outbox.renew_lease()
    now = outbox.now()
    failure = retries.after_failure(outbox.state.failure, error, now, random.random())
    if is_refused:
        cause = Phrase(
            "{receiver} answers, but refuses this post even in a minimal form ({cause})",
            receiver=channel.transport.name,
            cause=error.answer,
        )
        mend = Phrase("It is tried again until another post goes through. The receiver's own log may say why.")
        failure = replace(failure, cause=cause, mend=mend, refused=item.delivery.id, additions=channel.look().additions)
    log.warning(
        "channel_blocked" if error.blocked else "delivery_failed",
        **about(item.delivery),
        cause=failure.cause,
        mend=failure.mend if error.blocked else None,
        retry_in=round(failure.retry_at - now, 1),
    )
    outbox.save(Update(replace(outbox.state, failure=failure), [places.keep(item)]))

    def why_give_up(waiting: Item) -> str | None:
        is_named = channel.policy.is_in_routing_file
        return retries.why_give_up(waiting.delivery, failure, is_in_routing_file=is_named, now=now)

    if why_give_up(item):
        for waiting in channel.read(list(Lane), most=_MOST_GIVEN_UP_AT_ONCE):
            if reason := why_give_up(waiting):
                give_up(channel, waiting, reason)
