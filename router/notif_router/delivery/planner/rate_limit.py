"""How many posts a channel takes in a minute. It applies when sending, so it also holds after an outage."""

import math
from dataclasses import replace

from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import Lane
from notif_router.model.posts.outbox import Item
from notif_router.model.posts.summary import Summary

_MINUTE = 60
_LEAST_CRITICAL_POSTS = 20
# Long enough for a burst to end and for its counts to reach the outbox, so that it takes one summary.
_GATHER_FOR = 12
GATHER_CRITICALS_FOR = 2
_POSTS_FOR_NAMING_CRITICALS = 60


def next_free(state: ChannelState, lane: Lane, per_minute: int | None, now: float) -> float:
    """When a post of this lane may go out: `now` or later. Critical posts are counted apart."""
    if per_minute is None:
        return now
    if lane.is_critical:
        posts, room = state.critical_posts, max(per_minute, _LEAST_CRITICAL_POSTS)
    else:
        posts, room = state.posts, per_minute
    for second in sorted(posts, reverse=True):
        room -= posts[second]
        if room <= 0:
            return max(now, second + _MINUTE)
    return now


def is_exempt(item: Item) -> bool:
    """The summary of what the limit holds back cannot wait for that limit, nor can a post that may be out already."""
    return _is_summary_of_the_limit(item) or item.progress.in_flight is not None


def after_counting_post(state: ChannelState, item: Item, now: float) -> ChannelState:
    subject = item.delivery.subject
    if isinstance(subject, Summary) and subject.of_criticals:
        return replace(state, critical_posts=_with_one_more(state.critical_posts, now))
    if _is_summary_of_the_limit(item):
        return state
    if item.lane.is_critical:
        posts = _with_one_more(state.critical_posts, now)
        return replace(state, critical_posts=posts, criticals_due_at=now + GATHER_CRITICALS_FOR)
    return replace(state, posts=_with_one_more(state.posts, now))


def spare_critical_posts(state: ChannelState, per_minute: int | None, now: float) -> int:
    """How many more posts this minute may take to name the criticals that are over the limit."""
    sent = sum(count for second, count in state.critical_posts.items() if second + _MINUTE > now)
    return max(per_minute or 0, _LEAST_CRITICAL_POSTS) + _POSTS_FOR_NAMING_CRITICALS - sent


def _is_summary_of_the_limit(item: Item) -> bool:
    return isinstance(item.delivery.subject, Summary) and item.delivery.subject.reason == "budget"


def summary_due(waiting_since: float, summarised_at: float) -> float:
    """A channel gets at most one summary a minute."""
    return max(waiting_since + _GATHER_FOR, summarised_at + _MINUTE)


def _with_one_more(posts: dict[int, int], now: float) -> dict[int, int]:
    recent = {second: count for second, count in posts.items() if second + _MINUTE > now}
    second = math.ceil(now)
    recent[second] = recent.get(second, 0) + 1
    return recent
