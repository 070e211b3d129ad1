"""A deliver worker's side: `model.posts.outbox.Outbox` says what each method does."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Sequence
from typing import Any

from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import Delivery, Lane
from notif_router.model.posts.outbox import Item, Records, Settlement, Update, View
from notif_router.model.posts.progress import Progress

_NOTHING_TOLD = Progress()


class MemoryOutbox:
    def __init__(
        self,
        channel: str,
        records: Records,
        clock: Callable[[], float],
        enqueue: Callable[[Delivery], None],
        copy: Callable[[Any], Any],
    ) -> None:
        self.channel = channel
        self.records = records
        self.state = ChannelState()
        self.progress: dict[str, Progress] = {}
        # By delivery id: why it was given up on.
        self.dead: dict[str, str] = {}
        # When it next needs serving.
        self.due_at = math.inf
        self._clock = clock
        self._enqueue = enqueue
        self._copy = copy
        self._deliveries: dict[str, Delivery] = {}
        self._places: dict[str, tuple[Lane, float]] = {}
        # Each lane in its order: a position and an id for each delivery.
        self._lanes: dict[Lane, list[tuple[float, str]]] = {lane: [] for lane in Lane}
        self._additions = 0
        self._critical_added_at = 0.0

    @property
    def waiting(self) -> int:
        """Without the edits."""
        return len(self._places) - len(self._lanes[Lane.EDIT])

    def add(self, delivery: Delivery) -> None:
        """One that is there already keeps the earlier of the two places."""
        self._additions += 1
        if delivery.lane.is_critical:
            self._critical_added_at = self.now()
        place = delivery.lane, self._additions
        self._put(self._copy(delivery), *min(place, self._places.get(delivery.id, place)))
        self.dead.pop(delivery.id, None)
        self.due_at = self.now()

    def now(self) -> float:
        return self._clock()

    def look(self) -> View:
        return View(self.now(), self.state, self.read(list(Lane), most=1), self._critical_added_at, self._additions)

    def read(self, lanes: Sequence[Lane], *, skip: int = 0, most: int) -> list[Item]:
        return [self._item(key) for lane in lanes for _, key in self._lanes[lane][skip : skip + most]]

    def renew_lease(self) -> None:
        """Nobody else could take it."""

    def save(self, update: Update, *, then_look: bool = False) -> None:
        self.state = self._copy(update.state)
        for settlement in update.settlements:
            self._settle(settlement)
        for copy in update.copies:
            self._enqueue(copy)
        for delivery in update.ahead:
            self._put(self._copy(delivery), Lane(0), 0)

    def claim_post(self, key: str, post_id: str) -> str:
        return post_id

    def _settle(self, settlement: Settlement) -> None:
        key = settlement.id
        self.progress[key] = self._copy(settlement.progress)
        if settlement.action == "move":
            self._put(self._deliveries[key], settlement.lane, settlement.moment)
        elif settlement.action != "keep":
            self._remove(key)
        if settlement.action == "give up":
            self.dead[key] = settlement.reason

    def _put(self, delivery: Delivery, lane: Lane, position: float) -> None:
        self._remove(delivery.id)
        self._deliveries[delivery.id], self._places[delivery.id] = delivery, (lane, position)
        insort(self._lanes[lane], (position, delivery.id))

    def _remove(self, key: str) -> None:
        if self._deliveries.pop(key, None):
            lane, position = self._places.pop(key)
            del self._lanes[lane][bisect_left(self._lanes[lane], (position, key))]

    def _item(self, key: str) -> Item:
        """Nothing replaces a delivery while it is being served, so it needs no checksum."""
        lane, position = self._places[key]
        not_before = position if lane == Lane.EDIT else 0
        return Item(self._deliveries[key], self.progress.get(key, _NOTHING_TOLD), lane, not_before, "")
