"""Serve one channel's outbox: ask the planner what is next, and do it."""

import time

import structlog

from notif_router.delivery import duplicates, failures, leftovers
from notif_router.delivery.channel import OpenChannel, about
from notif_router.delivery.planner.fallback import hand_over_what_is_due
from notif_router.delivery.planner.plan import Action, GiveUp, LookForFallback, Send, Summarise, Wait, plan
from notif_router.delivery.planner.summary import MOST_CRITICALS_AT_ONCE, fold_criticals, summarise
from notif_router.delivery.posting import try_to_send
from notif_router.model.posts.channel import Leftover, Recheck
from notif_router.model.posts.outbox import Update
from notif_router.model.posts.summary import Summary
from notif_router.support.phrases import Phrase

log = structlog.get_logger()

# Then the channel goes to the back of the queue, so that a long outbox starves no other.
_SECONDS_PER_JOB = 1.0
_AT_ONCE = Wait(until=0)


def serve(channel: OpenChannel) -> Wait:
    """Gives when the channel next needs a worker. Raises LeaseLostError."""
    until = time.monotonic() + _SECONDS_PER_JOB
    while time.monotonic() < until and not channel.is_stopping():
        action = plan(channel.look(), channel.policy)
        if isinstance(action, Wait):
            return action
        _carry_out(channel, action)
    # A request that hung has used the time up. Its channel must not count as one that has more to send.
    if channel.outbox.state.failure and isinstance(action := plan(channel.look(), channel.policy), Wait):
        return action
    return _AT_ONCE


def _carry_out(channel: OpenChannel, action: Action) -> None:
    outbox, policy = channel.outbox, channel.policy
    match action:
        case Send():
            if failed := try_to_send(channel, action):
                failures.handle(channel, failed)
        case Update():
            outbox.save(action)
            _log(outbox.channel, action)
        case Summarise(lanes) if lanes[0].is_critical:
            criticals = channel.read(lanes, most=MOST_CRITICALS_AT_ONCE)
            _carry_out(channel, fold_criticals(criticals, outbox.channel, outbox.state, policy, outbox.now()))
        case Summarise(lanes):
            incidents = channel.read_all(lanes, yields_to_criticals=True)
            _carry_out(channel, summarise(incidents, outbox.channel, outbox.state, policy, outbox.now()))
        case LookForFallback(lanes):
            _carry_out(channel, hand_over_what_is_due(channel.read_all(lanes), outbox.state, policy, outbox.now()))
        case Recheck():
            duplicates.recheck(channel, action)
        case Leftover():
            leftovers.try_again(channel, action)
        case GiveUp(item):
            answer = next(
                (it.result for it in reversed(item.progress.attempts) if it.failed), Phrase("no answer is known")
            )
            failures.give_up(
                channel,
                item,
                Phrase("{receiver} refused its earlier post ({cause})", receiver=channel.transport.name, cause=answer),
            )


def _log(channel: str, update: Update) -> None:
    for delivery in update.ahead:
        if isinstance(summary := delivery.subject, Summary):
            log.info("over_budget", channel=channel, incidents=summary.incidents, events=summary.events)
    for copy in update.copies:
        log.info("handed_over", **about(copy), meant_for=copy.meant_for)
