"""`plan(view, policy)`: the next thing that a channel's outbox does."""

from dataclasses import replace
from typing import NamedTuple

from notif_router.delivery.planner import fallback, rate_limit, retries
from notif_router.delivery.planner.clock import mended_for_a_clock_set_back
from notif_router.delivery.planner.mentions import Mentions, mentions_for
from notif_router.delivery.planner.owed import edit_due, owed
from notif_router.delivery.planner.places import next_place
from notif_router.delivery.planner.policy import Policy
from notif_router.limits import CLOCK_SLACK_SECONDS, LONGEST_EDIT_SECONDS
from notif_router.model.posts.channel import ChannelState, Failure, Leftover, Recheck
from notif_router.model.posts.delivery import CRITICAL_LANES, Lane
from notif_router.model.posts.outbox import Item, Update, View
from notif_router.model.posts.progress import PostKind


class Send(NamedTuple):
    item: Item
    kind: PostKind
    mentions: Mentions = Mentions()


class GiveUp(NamedTuple):
    """The receiver has refused this delivery before."""

    item: Item


class Summarise(NamedTuple):
    """Read these lanes, and give them to `summary`."""

    lanes: list[Lane]


class LookForFallback(NamedTuple):
    """Read these lanes, and give them to `fallback.hand_over_what_is_due`."""

    lanes: list[Lane]


class Wait(NamedTuple):
    # None when nothing is owed.
    until: float | None
    is_failing: bool = False


Action = Send | GiveUp | Summarise | LookForFallback | Recheck | Leftover | Update | Wait


def plan(view: View, policy: Policy) -> Action:
    now, state, heads = view.now, view.state, view.heads
    if mended := mended_for_a_clock_set_back(state, now):
        return Update(mended)
    if heads and state.failure and (action := _while_failing(view, state.failure, policy)):
        return action
    if heads and not policy.is_set_up:
        # What is owed depends on the transport, which is unknown. The attempt records what is wrong.
        return Send(heads[0], "first")

    waits = []
    for head in heads:
        action = _plan_lane(head, state, policy, now)
        if not isinstance(action, Wait):
            return action
        waits.append(action.until)

    if state.rechecks and state.rechecks[0].at <= now:
        return state.rechecks[0]
    if leftover := next((it for it in state.leftovers if it.at <= now), None):
        return leftover
    if state.over_budget_since and not any(head.lane == Lane.INCIDENT for head in heads):
        return Update(replace(state, over_budget_since=None))
    waits += [recheck.at for recheck in state.rechecks] + [leftover.at for leftover in state.leftovers]
    return Wait(min(filter(None, waits), default=None))


def send_now(item: Item, state: ChannelState, policy: Policy, now: float) -> Send | None:
    """None when it owes nothing, or when its time has not come."""
    delivery, told = item.delivery, item.progress.told
    kind = owed(delivery, told, policy)
    if kind is None:
        return None
    if kind == "edit":
        return Send(item, kind) if edit_due(delivery, told, now) <= now else None
    is_over_limit = rate_limit.next_free(state, item.lane, policy.posts_per_minute, now) > now
    if is_over_limit and not rate_limit.is_exempt(item):
        return None
    return Send(item, kind, mentions_for(delivery, kind, told, state, policy, now))


def _while_failing(view: View, failure: Failure, policy: Policy) -> Action | None:
    """None when it is time to try again."""
    until = retries.next_try_at(failure, view)
    if policy.fallback:
        if view.state.fallback_due_at <= view.now:
            return LookForFallback(fallback.lanes_to_read(policy.fallback))
        if view.now < until:
            until = min(until, view.state.fallback_due_at)
    # A channel that only refuses one post is woken for any other.
    return Wait(until, is_failing=not failure.refused) if view.now < until else None


def _plan_lane(head: Item, state: ChannelState, policy: Policy, now: float) -> Action:
    if update := fallback.follow_up(head, state, now):
        return update
    if now < head.not_before <= now + LONGEST_EDIT_SECONDS + CLOCK_SLACK_SECONDS:
        return Wait(head.not_before)
    if send := send_now(head, state, policy, now):
        # News is worth another try: the receiver may have been mended since it refused.
        is_hopeless = head.progress.refused and head.lane in (Lane.CLOSING, Lane.EDIT)
        return GiveUp(head) if is_hopeless else send
    place = next_place(head, policy, now)
    if place.action != "keep":
        return Update(state, [place])
    return _over_the_limit(head.lane, state, policy, now)


def _over_the_limit(lane: Lane, state: ChannelState, policy: Policy, now: float) -> Action:
    free_at = rate_limit.next_free(state, lane, policy.posts_per_minute, now)
    if lane.is_critical:
        summary_at, lanes = state.criticals_due_at, CRITICAL_LANES
    elif lane != Lane.INCIDENT:
        return Wait(free_at)
    elif state.over_budget_since is None:
        return Update(replace(state, over_budget_since=now))
    else:
        summary_at, lanes = rate_limit.summary_due(state.over_budget_since, state.summarised_at), [lane]
    if summary_at > now:
        return Wait(min(free_at, summary_at))
    return Summarise(lanes)
