"""An outbox without Redis, so that a timeline can pass days in a moment. Records still go through the codec."""

from notif_router.model.channel import ChannelState
from notif_router.model.delivery import Delivery, Lane
from notif_router.model.outbox import Item, View
from notif_router.model.progress import Progress
from notif_router.store import codec
from notif_router.store.scripts import checksum


def stored(record):
    return codec.decode(type(record), codec.encode(record))


class MemoryOutbox:
    def __init__(self, channel, clock, add_elsewhere):
        self.channel = channel
        self.state = ChannelState()
        self.now = clock
        self.progress = {}
        self.dead = {}
        # By delivery id: (lane, position), and the stored delivery.
        self.places = {}
        self._payloads = {}
        self._additions = 0
        self._critical_added_at = 0
        self._add_elsewhere = add_elsewhere

    def add(self, delivery):
        self._additions += 1
        if delivery.lane.is_critical:
            self._critical_added_at = self.now()
        place = delivery.lane, self._additions
        self.places[delivery.id] = min(place, self.places.get(delivery.id, place))
        self._payloads[delivery.id] = codec.encode(delivery)
        self.dead.pop(delivery.id, None)

    def look(self):
        return View(self.now(), self.state, self.read(list(Lane), most=1), self._critical_added_at)

    def read(self, lanes, *, skip=0, most):
        ordered = sorted(self.places, key=lambda key: (self.places[key], key))
        in_lanes = ([key for key in ordered if self.places[key][0] == lane] for lane in lanes)
        return [self._item(key) for keys in in_lanes for key in keys[skip : skip + most]]

    def renew_lease(self):
        pass

    def save(self, update, *, then_look=False):
        self.state = stored(update.state)
        for settlement in update.settlements:
            self._settle(settlement)
        for copy in update.copies:
            self._add_elsewhere(copy)
        for delivery in update.ahead:
            self.places[delivery.id] = Lane(0), 0
            self._payloads[delivery.id] = codec.encode(delivery)

    def claim_post(self, key, post_id):
        return post_id

    def _settle(self, settlement):
        key = settlement.id
        self.progress[key] = stored(settlement.progress)
        if settlement.action == "keep" or checksum(self._payloads.get(key, b"")) != settlement.checksum:
            return
        if settlement.action == "move":
            self.places[key] = settlement.lane, settlement.moment
            return
        del self.places[key], self._payloads[key]
        if settlement.action == "give up":
            self.dead[key] = settlement.reason

    def _item(self, key):
        (lane, position), payload = self.places[key], self._payloads[key]
        not_before = position if lane == Lane.EDIT else 0
        return Item(
            codec.decode(Delivery, payload), self.progress.get(key, Progress()), lane, not_before, checksum(payload)
        )
