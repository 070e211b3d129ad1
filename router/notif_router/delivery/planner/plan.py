"""`plan(view, policy)`: the next thing that a channel's outbox does."""

from dataclasses import replace
from typing import NamedTuple

from notif_router.delivery.planner import rate_limit
from notif_router.delivery.planner.mentions import mentions_for
from notif_router.delivery.planner.owed import edit_due, owed
from notif_router.delivery.planner.places import next_place
from notif_router.model.channel import ChannelState, Recheck
from notif_router.model.delivery import Lane
from notif_router.model.outbox import Item, Update, View
from notif_router.model.progress import PostKind

_SUMMARISED_LANES = (Lane.CRITICAL_INCIDENT, Lane.INCIDENT)


class Policy(NamedTuple):
    """What the planner must know of a channel's settings and of its transport."""

    posts_per_minute: int | None
    has_threads: bool = False
    is_set_up: bool = True
    is_in_routing_file: bool = True


class Send(NamedTuple):
    item: Item
    kind: PostKind
    mentions: tuple[str, ...] = ()


class GiveUp(NamedTuple):
    """The receiver has refused this delivery before."""

    item: Item


class Summarise(NamedTuple):
    lanes: list[Lane]


class Wait(NamedTuple):
    # None when nothing is owed.
    until: float | None
    is_failing: bool = False


Action = Send | GiveUp | Summarise | Recheck | Update | Wait


def plan(view: View, policy: Policy) -> Action:
    now, state, heads = view
    if heads and state.failure and state.failure.retry_at > now:
        return Wait(state.failure.retry_at, is_failing=True)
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
    if state.over_budget_since and not any(head.lane in _SUMMARISED_LANES for head in heads):
        return Update(replace(state, over_budget_since=None))
    waits += [recheck.at for recheck in state.rechecks]
    return Wait(min(filter(None, waits), default=None))


def send_now(item: Item, state: ChannelState, policy: Policy, now: float) -> Send | None:
    """None when it owes nothing, or when its time has not come."""
    delivery, told = item.delivery, item.progress.told
    kind = owed(delivery, told, has_threads=policy.has_threads)
    if kind is None:
        return None
    if kind == "edit":
        return Send(item, kind) if edit_due(delivery, told) <= now else None
    is_over_limit = rate_limit.next_free(state, item.lane, policy.posts_per_minute, now) > now
    if is_over_limit and not rate_limit.is_exempt(delivery):
        return None
    return Send(item, kind, mentions_for(delivery, kind, told, state, now))


def _plan_lane(head: Item, state: ChannelState, policy: Policy, now: float) -> Action:
    if head.not_before > now:
        return Wait(head.not_before)
    if send := send_now(head, state, policy, now):
        return GiveUp(head) if head.progress.refused else send
    place = next_place(head, has_threads=policy.has_threads, now=now)
    if place.action != "keep":
        return Update(state, [place])

    # Only the rate limit holds it back.
    free_at = rate_limit.next_free(state, head.lane, policy.posts_per_minute, now)
    if head.lane not in _SUMMARISED_LANES:
        return Wait(free_at)
    if state.over_budget_since is None:
        return Update(replace(state, over_budget_since=now))
    summary_at = rate_limit.summary_due(state.over_budget_since, state.summarised_at)
    if summary_at > now:
        return Wait(min(free_at, summary_at))
    per_minute = policy.posts_per_minute
    return Summarise([lane for lane in _SUMMARISED_LANES if rate_limit.next_free(state, lane, per_minute, now) > now])
