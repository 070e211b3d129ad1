"""Hand what a channel cannot post to its fallback. The copy is the alert itself, and the original stays owed."""

import math
from collections.abc import Iterable
from dataclasses import replace

from notif_router.delivery.planner.owed import first_owed_at, owed, untold_alarms
from notif_router.delivery.planner.places import keep, lane_for_news
from notif_router.delivery.planner.policy import FallbackPolicy, Policy
from notif_router.model.events import RANK
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import CRITICAL_LANES, Delivery, Lane, id_of_copy
from notif_router.model.posts.outbox import Item, Settlement, Update
from notif_router.model.posts.progress import Attempt, HandOver
from notif_router.support.phrases import Phrase

_LOOK_EVERY = 2.0
# A failing channel is tried far more often than this, so nothing can be owed so long after its last try.
_AHEAD = 120
# A long outbox is read less often, so that reading it takes a small part of a worker's time.
_READ_PER_SECOND = 1000


def lanes_to_read(fallback: FallbackPolicy) -> list[Lane]:
    if fallback.severity == "critical":
        return [*CRITICAL_LANES, Lane.CLOSING]
    return [lane for lane in Lane if lane != Lane.EDIT]


def hand_over_what_is_due(items: Iterable[Item], state: ChannelState, policy: Policy, now: float) -> Update:
    """For a channel that is failing."""
    settlements: list[Settlement] = []
    copies: list[Delivery] = []
    look_again_at, read = now + _LOOK_EVERY, 0
    for item in items:
        read += 1
        due_at = _due_at(item, state, policy)
        update = hand_over(item, state, policy, now) if due_at <= now else follow_up(item, state, now)
        if update:
            settlements += update.settlements
            copies += update.copies
        if due_at > now:
            look_again_at = min(look_again_at, due_at)
    state = replace(state, fallback_due_at=max(look_again_at, now + read / _READ_PER_SECOND))
    return Update(state, settlements, copies=copies)


def hand_over(item: Item, state: ChannelState, policy: Policy, now: float) -> Update | None:
    """However briefly it has been owed. None when it has nothing for the fallback."""
    if policy.fallback is None or _due_at(item, state, policy) == math.inf:
        return None
    outboxes = policy.fallback.outboxes
    kind = owed(item.delivery, item.progress.told, policy) or "first"
    attempt = Attempt(now, kind, Phrase("handed over to the fallback"))
    item = item._replace(progress=item.progress.with_attempt(attempt))
    subject = item.delivery.subject
    lane = lane_for_news(subject) if isinstance(subject, Snapshot) else item.lane
    return _copy(item, replace(item.delivery, lane=lane), outboxes, state, now)


def follow_up(item: Item, state: ChannelState, now: float) -> Update | None:
    """A fallback that was told of an incident also learns that it was acknowledged, is over, or is back."""
    handed, thread = item.progress.handed, item.delivery.subject
    if handed is None or not isinstance(thread, Snapshot) or thread.state == handed.state:
        return None
    if not (thread.is_live or thread.is_over):
        return None
    # Alarms since the hand-over were for the first channel, unless they are handed over in their turn.
    alarms = tuple(alarm for alarm in thread.alarms if alarm.revision <= handed.revision or alarm.kind == "back")
    lane = lane_for_news(thread) if handed.state == "resolved" else Lane.CLOSING
    copy = replace(item.delivery, lane=lane, subject=replace(thread, alarms=alarms))
    update = _copy(item, copy, handed.outboxes, state, now)
    progress = replace(item.progress, handed=replace(handed, state=thread.state))
    return update._replace(settlements=[keep(item._replace(progress=progress))])


def _copy(item: Item, copy: Delivery, outboxes: tuple[str, ...], state: ChannelState, now: float) -> Update:
    handed = HandOver(outboxes, now)
    if isinstance(copy.subject, Snapshot):
        thread = copy.subject
        handed = replace(handed, revision=thread.revision, state=thread.state)
    meant_for = copy.addressee
    copies = [
        replace(copy, id=id_of_copy(copy.id, meant_for, outbox), channel=outbox, queued_at=now, meant_for=meant_for)
        for outbox in outboxes
    ]
    return Update(state, [keep(item._replace(progress=replace(item.progress, handed=handed)))], copies=copies)


def _due_at(item: Item, state: ChannelState, policy: Policy) -> float:
    """Never, for what is not grave enough, owes nothing that calls for attention, or was handed over already."""
    delivery, progress, fallback = item.delivery, item.progress, policy.fallback
    severity = "critical" if item.lane.is_critical else delivery.severity
    if fallback is None or RANK[severity] < RANK[fallback.severity]:
        return math.inf
    owed_since, failing_since = [], state.failure.since if state.failure else 0
    if progress.handed is None and owed(delivery, progress.told, policy) == "first":
        owed_since.append(first_owed_at(delivery))
    for alarm in untold_alarms(delivery, progress.told):
        if progress.handed is None or alarm.revision > progress.handed.revision:
            # An alarm keeps only the time of its first raising. A repeat cannot have been owed before the failure.
            owed_since.append(alarm.at if alarm.times == 1 else max(alarm.at, failing_since))
    since = min(owed_since, default=math.inf)
    if state.failure and state.failure.tried_at + _AHEAD < since < math.inf:
        # The clock was set back since.
        since = state.failure.since
    return since + fallback.after
