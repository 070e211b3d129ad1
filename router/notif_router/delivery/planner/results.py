"""What is written to the outbox once a post or an edit has gone out."""

from dataclasses import replace

from notif_router.delivery.planner import rate_limit
from notif_router.delivery.planner.mentions import after_pinging
from notif_router.delivery.planner.owed import first_owed_at
from notif_router.delivery.planner.places import next_place
from notif_router.delivery.planner.policy import Policy
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.outbox import Item, Update
from notif_router.model.posts.progress import InFlight, Told


def posted(
    item: Item, attempt: InFlight, post_id: str | None, state: ChannelState, policy: Policy, now: float
) -> Update:
    told = attempt.told_after
    if told.root_key == attempt.key and policy.has_threads:
        # The wait before an edit runs from the answer. From the request, a slow answer would shorten it.
        told = replace(told, root_id=post_id, edited_at=now)
    state = rate_limit.after_counting_post(state, item, now)
    state = after_pinging(state, item.delivery, attempt.mentions, now)
    update = answered(item, told, state, policy, now)._replace(has_posted=True)
    if told.posts == 1:
        return update._replace(latency=max(0, now - first_owed_at(item.delivery)))
    return update


def answered(item: Item, told: Told, state: ChannelState, policy: Policy, now: float) -> Update:
    """The receiver has answered, so the channel works. `told` is what it now knows."""
    progress = replace(item.progress, told=told, in_flight=None, refusals=0, refused=False)
    place = next_place(item._replace(progress=progress), policy, now)
    if state.failure:
        state = replace(state, failure=None, fallback_due_at=0)
    return Update(state, [place])
