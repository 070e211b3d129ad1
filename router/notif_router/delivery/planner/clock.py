"""A channel's state whose times lie ahead, because the clock was set back."""

from dataclasses import replace

from notif_router.limits import CLOCK_SLACK_SECONDS
from notif_router.model.posts.channel import ChannelState


def mended_for_a_clock_set_back(state: ChannelState, now: float) -> ChannelState | None:
    """None when all is well. Otherwise its waits are forgotten: a post too soon is better than an hour of silence."""
    failure = state.failure
    past = [state.summarised_at, state.refused_at, state.over_budget_since or 0, failure.tried_at if failure else 0]
    past += [*state.posts, *state.critical_posts, *state.pinged.values()]
    if max(past) < now + CLOCK_SLACK_SECONDS:
        return None
    if failure:
        since = failure.since - max(0, failure.tried_at - now)
        failure = replace(failure, since=min(since, now), tried_at=now, retry_at=now, early_retry_at=None)
    rechecks = [replace(recheck, at=now, since=min(recheck.since, now)) for recheck in state.rechecks]
    leftovers = [replace(leftover, at=now, since=min(leftover.since, now)) for leftover in state.leftovers]
    return ChannelState(failure, rechecks=rechecks, leftovers=leftovers)
