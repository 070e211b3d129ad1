"""When a failing channel is tried again, when it is given up on, and when a post itself comes under suspicion."""

from notif_router import limits
from notif_router.model.posts.channel import ChannelState, Failure
from notif_router.model.posts.delivery import Delivery
from notif_router.model.posts.outbox import Item, View
from notif_router.model.posts.transport import DeliveryError
from notif_router.support.phrases import Phrase

# Under 15 s, since waking a worker takes a moment too.
_LONGEST_WAIT = 14.5
_FIRST_WAIT = 0.25
_MOST_DOUBLINGS = 10
_SHORTEST_WAIT_OF_A_CRITICAL = 1.0
_SERVER_ERRORS_BEFORE_SUSPICION = 6
# Fewer, since other criticals may be waiting behind it.
_ERRORS_BEFORE_SUSPICION_OF_A_CRITICAL = 4
_REFUSAL_REMEMBERED_FOR = 60


def after_failure(previous: Failure | None, error: DeliveryError, now: float, jitter: float) -> Failure:
    """`jitter` is a random number from 0 to 1. It keeps channels from all trying again at once."""
    tries = previous.tries + 1 if previous else 1
    since = previous.since if previous else now
    wait = min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** min(tries - 1, _MOST_DOUBLINGS)) * (1 - 0.4 * jitter)
    if error.retry_after:
        wait = max(wait, error.retry_after + _FIRST_WAIT * jitter)
    if error.blocked:
        wait = _LONGEST_WAIT
    retry_at = now + min(wait, _LONGEST_WAIT)
    early_retry_at = None if error.retry_after else now + _SHORTEST_WAIT_OF_A_CRITICAL
    return Failure(error.cause, error.mend, error.blocked, since, tries, retry_at, early_retry_at, tried_at=now)


def next_try_at(failure: Failure, view: View) -> float:
    """A new critical does not sit out the wait: the outage may be over. Behind a refused post, nothing new does."""
    has_news = view.additions != failure.additions if failure.refused else view.critical_added_at > failure.tried_at
    if failure.early_retry_at is not None and has_news:
        return min(failure.retry_at, failure.early_retry_at)
    return failure.retry_at


def why_give_up(delivery: Delivery, failure: Failure, *, is_in_routing_file: bool, now: float) -> str | None:
    """None while it is still worth trying. A delivery that waits behind a failing one is failing too."""
    if failure.blocked and not is_in_routing_file:
        # A mistyped name has been corrected, and nothing will ever unblock the old one.
        return Phrase(
            "the routing file no longer names this channel, and {cause}. `replay` routes it anew.", cause=failure.cause
        )
    if now - max(delivery.queued_at, failure.since) >= limits.RETRY_SECONDS:
        return Phrase("it failed for 24 h: {cause}", cause=failure.cause)
    return None


def suspects_the_post(state: ChannelState, error: DeliveryError, item: Item, now: float) -> bool:
    """A receiver may answer the same way to an outage and to a post that it will never take.

    An outage is given time to pass first, so that it costs no alert its details or its place.
    """
    if not error.may_be_the_post:
        return False
    refusals = item.progress.refusals
    if has_just_refused_one(state, now) or (state.failure and state.failure.refused):
        return True
    if error.blocked:
        # A blocked channel is tried seldom, so every other try looks into it.
        return refusals % 2 == 1
    if item.lane.is_critical:
        return refusals >= _ERRORS_BEFORE_SUSPICION_OF_A_CRITICAL
    return refusals >= _SERVER_ERRORS_BEFORE_SUSPICION


def has_just_refused_one(state: ChannelState, now: float) -> bool:
    """And taken another post."""
    return now - state.refused_at < _REFUSAL_REMEMBERED_FOR
