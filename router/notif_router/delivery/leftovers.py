"""What some of a channel's recipients did not take. It is tried again for them alone, and holds up nothing."""

from dataclasses import replace

import structlog

from notif_router import limits
from notif_router.delivery.channel import OpenChannel
from notif_router.model.posts.channel import ChannelState, Leftover
from notif_router.model.posts.outbox import Update
from notif_router.model.posts.transport import DeliveryError

log = structlog.get_logger()

_SHORTEST_WAIT, _LONGEST_WAIT = 2, 300


def with_leftovers(channel: OpenChannel, state: ChannelState, new: list[Leftover]) -> ChannelState:
    now = channel.outbox.now()
    leftovers = [*state.leftovers, *(replace(leftover, since=now, at=now + _SHORTEST_WAIT) for leftover in new)]
    for leftover in new:
        _log("recipient_failed", channel, leftover)
    for leftover in leftovers[: -limits.LEFTOVERS]:
        _log("recipient_given_up", channel, leftover)
    return replace(state, leftovers=leftovers[-limits.LEFTOVERS :])


def try_again(channel: OpenChannel, due: Leftover) -> None:
    outbox = channel.outbox
    leftovers = [other for other in outbox.state.leftovers if other is not due]
    try:
        with channel.transport.before_each_request(outbox.renew_lease):
            channel.transport.send_again(due.message)
    except DeliveryError as error:
        age = outbox.now() - due.since
        if age < limits.RETRY_SECONDS:
            leftovers = outbox.state.leftovers
        else:
            _log("recipient_given_up", channel, due)
        # All that this recipient is owed waits, in its order.
        at = outbox.now() + min(max(_SHORTEST_WAIT, age / 4), _LONGEST_WAIT)
        leftovers = [replace(it, at=at, cause=error.cause) if it.number == due.number else it for it in leftovers]
    outbox.save(Update(replace(outbox.state, leftovers=leftovers)))


def _log(what: str, channel: OpenChannel, leftover: Leftover) -> None:
    log.warning(what, channel=channel.outbox.channel, recipient=leftover.number, cause=leftover.cause)
