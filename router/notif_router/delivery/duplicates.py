"""Keep one post for each key, through crashes, timeouts and lost leases."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import redis
import structlog

from notif_router.delivery.channel import OpenChannel
from notif_router.model.posts.channel import ChannelState, Recheck
from notif_router.model.posts.outbox import Update
from notif_router.model.posts.progress import InFlight
from notif_router.model.posts.transport import DeliveryError

log = structlog.get_logger()

T = TypeVar("T")

_RECHECK_AFTER = 60
_SECONDS_BETWEEN_WRITES = 0.1


def retry_until_saved(channel: OpenChannel, write: Callable[[], T]) -> T:
    """The post is out. Giving up on its record because Redis is away would mean posting it twice."""
    while True:
        try:
            return write()
        except redis.RedisError:
            if channel.is_stopping():
                raise
            time.sleep(_SECONDS_BETWEEN_WRITES)


def keep_one(channel: OpenChannel, key: str, post_ids: list[str]) -> str:
    """Two workers may each hold a post for one key. Both ask Redis which stays, with or without the lease."""
    kept = retry_until_saved(channel, lambda: channel.outbox.claim_post(key, post_ids[0]))
    _remove_others(channel, post_ids, kept)
    return kept


def with_recheck(state: ChannelState, attempt: InFlight, kept: str, now: float) -> ChannelState:
    """The receiver may still save an earlier attempt that we did not find, so it is looked for again later."""
    return replace(state, rechecks=[*state.rechecks, Recheck(attempt.key, kept, attempt.since, now + _RECHECK_AFTER)])


def recheck(channel: OpenChannel, due: Recheck) -> None:
    outbox = channel.outbox
    remaining = [other for other in outbox.state.rechecks if other is not due]
    try:
        with channel.transport.before_each_request(outbox.renew_lease):
            _remove_others(channel, _find(channel, due.key, due.since), due.keep)
    except DeliveryError as error:
        log.warning("recheck_failed", channel=outbox.channel, cause=error.cause)
        if not error.blocked:
            remaining.append(replace(due, at=outbox.now() + _RECHECK_AFTER))
    outbox.save(Update(replace(outbox.state, rechecks=remaining)))


def after_losing_lease(channel: OpenChannel, attempt: InFlight) -> None:
    """Whoever has the channel now may have made our last post again."""
    try:
        if found := _find(channel, attempt.key, attempt.since):
            keep_one(channel, attempt.key, found)
    except DeliveryError as error:
        log.warning("recheck_failed", channel=channel.outbox.channel, cause=error.cause)


def _find(channel: OpenChannel, key: str, since: float) -> list[str]:
    threads = channel.transport.threads
    return threads.find(key, since) if threads else []


def _remove_others(channel: OpenChannel, post_ids: list[str], kept: str) -> None:
    threads = channel.transport.threads
    for post_id in post_ids:
        if threads and post_id != kept:
            threads.delete(post_id)
            log.info("duplicate_removed", channel=channel.outbox.channel, post_id=post_id)
