"""A channel whose receiver takes every post at once, and only counts them."""

import math
import sys

from notif_router.delivery.planner import results
from notif_router.delivery.planner.owed import after_post
from notif_router.delivery.planner.places import keep
from notif_router.delivery.planner.plan import Action, Send, Summarise, Wait, plan
from notif_router.delivery.planner.policy import Policy
from notif_router.delivery.planner.summary import fold_criticals, summarise
from notif_router.model.posts.delivery import Lane
from notif_router.model.posts.outbox import Update
from notif_router.model.posts.progress import InFlight
from notif_router.store.memory.outbox import MemoryOutbox


class CountingChannel:
    def __init__(self, outbox: MemoryOutbox, policy: Policy) -> None:
        self.posts = 0
        self.pings = 0
        self.outbox = outbox
        self._policy = policy

    def serve(self) -> None:
        while True:
            view = self.outbox.look()
            # An edit is no post, so none is made.
            action = plan(view._replace(heads=[head for head in view.heads if head.lane != Lane.EDIT]), self._policy)
            if isinstance(action, Wait):
                self.outbox.due_at = action.until or math.inf
                return
            self._carry_out(action, view.now)

    def _carry_out(self, action: Action, now: float) -> None:
        outbox = self.outbox
        match action:
            case Send(item, "edit"):
                outbox.save(Update(outbox.state, [keep(item)._replace(action="remove")]))
            case Send(item, kind, mentions):
                self.posts += 1
                self.pings += bool(mentions.pinged)
                key = f"{item.delivery.id}#{item.progress.told.posts}"
                told = after_post(item.delivery, item.progress.told, kind, key, mentions.pinged)
                attempt = InFlight(key, now, kind, told, mentions.pinged)
                outbox.save(results.posted(item, attempt, key, outbox.state, self._policy, now))
            case Summarise(lanes):
                gather = fold_criticals if lanes[0].is_critical else summarise
                items = outbox.read(lanes, most=sys.maxsize)
                self._carry_out(gather(items, outbox.channel, outbox.state, self._policy, now), now)
            case Update():
                outbox.save(action)
            case _:
                raise AssertionError(f"{type(action).__name__} follows a failure, and this receiver never fails")
