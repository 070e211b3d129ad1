"""The dead list: what was given up on, and the way back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import redis

from notif_router.model.events import Event
from notif_router.model.posts.delivery import Delivery
from notif_router.model.posts.progress import Progress
from notif_router.store import codec, keys
from notif_router.store.lookup.records import ChannelRecord
from notif_router.store.outbox import unreadable
from notif_router.store.scripts import run


@dataclass(frozen=True)
class Dead:
    id: str
    at: float
    reason: str
    payload: bytes
    # None for an entry that could not be routed or read.
    delivery: Delivery | None


class DeadList:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def entries(self, first: int = 0, last: int = -1) -> list[Dead]:
        """Oldest first. The bounds are Redis's: both are included, and -1 is the newest."""
        order = self._client.zrange(keys.DEAD_ORDER, first, last, withscores=True)
        if not order:
            return []
        ids = [key for key, _ in order]
        reasons, payloads = self._client.hmget(keys.DEAD_WHY, ids), self._client.hmget(keys.DEAD, ids)
        return [
            Dead(key.decode(), at, codec.decode_said(reason.decode()), payload, codec.decode_or_none(Delivery, payload))
            for (key, at), reason, payload in zip(order, reasons, payloads, strict=True)
            if reason is not None and payload is not None
        ]

    def given_up_since(self, moment: float) -> int:
        """Without the records that could not be read."""
        everything: int = self._client.zcount(keys.DEAD_ORDER, moment, "+inf")
        unreadable_records: int = self._client.zcount(keys.UNREADABLE, moment, "+inf")
        return everything - unreadable_records

    def given_up_before(self, moment: float) -> int:
        count: int = self._client.zcount(keys.DEAD_ORDER, "-inf", f"({moment}")
        return count

    def refused(self, channels: Iterable[ChannelRecord]) -> list[Dead]:
        """Deliveries that a receiver refuses, and that are still tried, since no other has shown that it works."""
        found = []
        for failure in (channel.state.failure for channel in channels):
            if failure is None or failure.refused is None:
                continue
            payload = self._client.hget(keys.DELIVERIES, failure.refused)
            if payload:
                reason, delivery = failure.with_its_mend, codec.decode_or_none(Delivery, payload)
                found.append(Dead(failure.refused, failure.since, reason, payload, delivery))
        return found

    def replay(self, dead: Dead) -> bool:
        """For an entry that is no delivery."""
        if unreadable.is_record(dead.id):
            return unreadable.restore(self._client, dead.id, dead.payload)
        is_an_event = "@" not in dead.id
        return is_an_event and bool(run(self._client, "outbox/replay_event", dead.id, dead.id, dead.payload))

    def route_anew(self, dead: Dead, event: Event) -> bool:
        return bool(run(self._client, "outbox/replay_event", dead.id, event.id, event.model_dump_json()))

    def put_back(self, dead: Dead, delivery: Delivery) -> bool:
        """`delivery` may be the entry's own, addressed to another channel."""
        progress = codec.decode_or_none(Progress, self._client.hget(keys.PROGRESS, delivery.id)) or Progress()
        progress = replace(progress, refused=False, refusals=0)
        arguments = delivery.channel, int(delivery.lane), codec.encode(delivery), codec.encode(progress)
        return bool(run(self._client, "outbox/replay_delivery", dead.id, delivery.id, *arguments))
