"""Serve one channel's outbox: ask the planner what is next, and do it."""

import time

import structlog

from notif_router.delivery import duplicates, failures
from notif_router.delivery.channel import OpenChannel
from notif_router.delivery.planner.plan import GiveUp, Send, Summarise, Wait, plan
from notif_router.delivery.planner.summary import summarise
from notif_router.delivery.posting import try_to_send
from notif_router.model.channel import Recheck
from notif_router.model.outbox import Update
from notif_router.model.summary import Summary

log = structlog.get_logger()

# Then the channel goes to the back of the queue, so that a long outbox starves no other.
_SECONDS_PER_JOB = 1.0
_AT_ONCE = Wait(until=0)


def serve(channel: OpenChannel) -> Wait:
    """Gives when the channel next needs a worker. Raises LeaseLostError."""
    until = time.monotonic() + _SECONDS_PER_JOB
    while time.monotonic() < until and not channel.is_stopping():
        match action := plan(channel.look(), channel.policy):
            case Wait():
                return action
            case Send():
                if failed := try_to_send(channel, action):
                    failures.handle(channel, failed)
            case Update():
                channel.outbox.save(action)
            case Summarise():
                _summarise(channel, action)
            case Recheck():
                duplicates.recheck(channel, action)
            case GiveUp():
                failures.give_up(channel, action.item, f"{channel.transport.name} refused its earlier post")
    return _after_time_is_up(channel)


def _after_time_is_up(channel: OpenChannel) -> Wait:
    """A request that hung has used the time up. Its channel must not count as one that has more to send."""
    if failure := channel.outbox.state.failure:
        return Wait(failure.retry_at, is_failing=True)
    return _AT_ONCE


def _summarise(channel: OpenChannel, action: Summarise) -> None:
    outbox, items = channel.outbox, channel.read_all(action.lanes)
    update = summarise(items, outbox.channel, outbox.state, has_threads=channel.policy.has_threads, now=outbox.now())
    outbox.save(update)
    for delivery in update.ahead:
        if isinstance(summary := delivery.subject, Summary):
            log.info("over_budget", channel=outbox.channel, incidents=summary.incidents, events=summary.events)
