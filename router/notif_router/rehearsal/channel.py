"""A channel whose receiver takes every post at once, and only counts them."""

import math
from collections import OrderedDict

from notif_router.delivery.planner import results
from notif_router.delivery.planner.owed import after_post
from notif_router.delivery.planner.plan import Action, Send, Summarise, Wait, plan
from notif_router.delivery.planner.policy import Policy
from notif_router.delivery.planner.summary import fold_criticals, summarise
from notif_router.model.channel import ChannelState
from notif_router.model.delivery import Delivery, Lane
from notif_router.model.outbox import Item, Update, View
from notif_router.model.progress import InFlight, Progress

_NOTHING_TOLD = Progress()


class MemoryChannel:
    def __init__(self, name: str, policy: Policy) -> None:
        self.posts = 0
        self.pings = 0
        self.due_at = math.inf
        self._name = name
        self._policy = policy
        self._state = ChannelState()
        self._progress: dict[str, Progress] = {}
        # There is no lane for edits, which are not counted.
        self._lanes: dict[Lane, OrderedDict[str, Delivery]] = {
            lane: OrderedDict() for lane in Lane if lane != Lane.EDIT
        }
        self._lane_of: dict[str, Lane] = {}

    @property
    def waiting(self) -> int:
        return len(self._lane_of)

    def add(self, delivery: Delivery, now: float) -> None:
        """One that is there already keeps the earlier of the two places."""
        lane = min(delivery.lane, self._lane_of.get(delivery.id, Lane.EDIT))
        if lane != Lane.EDIT:
            self._place(delivery, lane)
            self.due_at = now

    def serve(self, now: float) -> None:
        while True:
            heads = [self._item(next(iter(waiting.values()))) for waiting in self._lanes.values() if waiting]
            action = plan(View(now, self._state, heads), self._policy)
            if isinstance(action, Wait):
                self.due_at = action.until or math.inf
                return
            self._carry_out(action, now)

    def _carry_out(self, action: Action, now: float) -> None:
        match action:
            case Send(item, kind, mentions):
                self.posts += 1
                self.pings += bool(mentions.pinged)
                key = f"{item.delivery.id}#{item.progress.told.posts}"
                told = after_post(item.delivery, item.progress.told, kind, key, mentions.pinged)
                attempt = InFlight(key, now, kind, told, mentions.pinged)
                self._save(results.posted(item, attempt, key, self._state, self._policy, now))
            case Summarise(lanes):
                items = [self._item(delivery) for lane in lanes for delivery in self._lanes[lane].values()]
                gather = fold_criticals if lanes[0].is_critical else summarise
                self._carry_out(gather(items, self._name, self._state, self._policy, now), now)
            case Update():
                self._save(action)
            case _:
                raise AssertionError(f"{type(action).__name__} follows a failure, and this receiver never fails")

    def _save(self, update: Update) -> None:
        self._state = update.state
        for settlement in update.settlements:
            self._progress[settlement.id] = settlement.progress
            if settlement.action == "keep":
                continue
            delivery = self._lanes[self._lane_of.pop(settlement.id)].pop(settlement.id)
            if settlement.action == "move" and settlement.lane != Lane.EDIT:
                self._place(delivery, settlement.lane)
        for delivery in reversed(update.ahead):
            self._place(delivery, delivery.lane)
            self._lanes[delivery.lane].move_to_end(delivery.id, last=False)

    def _place(self, delivery: Delivery, lane: Lane) -> None:
        earlier = self._lane_of.get(delivery.id, lane)
        if earlier != lane:
            del self._lanes[earlier][delivery.id]
        self._lanes[lane][delivery.id] = delivery
        self._lane_of[delivery.id] = lane

    def _item(self, delivery: Delivery) -> Item:
        return Item(delivery, self._progress.get(delivery.id, _NOTHING_TOLD), self._lane_of[delivery.id], 0, "")
