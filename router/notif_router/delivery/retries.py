"""When a failing channel is tried again, and when a post itself comes under suspicion."""

import random

from notif_router.incidents.model import Delivery
from notif_router.limits import RETRY_SECONDS
from notif_router.mattermost.transport import DeliveryError
from notif_router.store.outbox import ChannelState, Failure

# Under 15 s, since waking a worker takes a moment too.
_LONGEST_WAIT = 14.5
_FIRST_WAIT = 0.25
_SERVER_ERRORS_BEFORE_SUSPICION = 6


def after_failure(previous: Failure | None, error: DeliveryError, now: float) -> Failure:
    tries = previous.tries + 1 if previous else 1
    backoff = min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** min(tries - 1, 10)) * random.uniform(0.6, 1)
    asked = error.retry_after + random.uniform(0, _FIRST_WAIT) if error.retry_after else 0
    wait = _LONGEST_WAIT if error.blocked else min(_LONGEST_WAIT, max(backoff, asked))
    return Failure(error.cause, error.mend, error.blocked, previous.since if previous else now, tries, now + wait)


def has_expired(delivery: Delivery, failure: Failure, now: float) -> bool:
    """A delivery that waits behind a failing one is failing too."""
    return now - max(delivery.queued_at, failure.since) >= RETRY_SECONDS


def suspects_the_post(state: ChannelState, error: DeliveryError, refusals: int, now: float) -> bool:
    """Mattermost answers 500 to an outage and to a post that it will never take, and 400 to a dead hook too.

    An outage is given time to pass first, so that it costs no alert its details or its place.
    """
    if not error.may_be_the_post:
        return False
    if now - state.refused_at < 60:
        return True
    return refusals % 2 == 1 if error.blocked else refusals >= _SERVER_ERRORS_BEFORE_SUSPICION
