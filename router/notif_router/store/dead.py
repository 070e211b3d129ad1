"""The dead list: what was given up on, and the way back."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import redis

from notif_router.model.delivery import Delivery
from notif_router.model.progress import Progress
from notif_router.model.summary import Summary
from notif_router.store import codec, keys, unreadable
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
            Dead(key.decode(), at, reason.decode(), payload, codec.decode_or_none(Delivery, payload))
            for (key, at), reason, payload in zip(order, reasons, payloads, strict=True)
            if reason is not None and payload is not None
        ]

    def replay(self, dead: Dead, now: float, outboxes: Collection[str]) -> bool:
        """What was meant for none of `outboxes` is routed anew."""
        if unreadable.is_record(dead.id):
            return unreadable.restore(self._client, dead.id, dead.payload)
        if dead.delivery is None:
            is_an_event = "@" not in dead.id
            return is_an_event and bool(run(self._client, "replay_event", dead.id, dead.id, dead.payload))
        subject = dead.delivery.subject
        if dead.delivery.channel not in outboxes and not isinstance(subject, Summary):
            event = subject.event
            return bool(run(self._client, "replay_event", dead.id, event.id, event.model_dump_json()))
        # Its 24 hours of retries start again.
        return self._put_back(replace(dead.delivery, queued_at=now))

    def _put_back(self, delivery: Delivery) -> bool:
        progress = codec.decode_or_none(Progress, self._client.hget(keys.PROGRESS, delivery.id)) or Progress()
        progress = replace(progress, refused=False, refusals=0)
        arguments = delivery.channel, int(delivery.lane), codec.encode(delivery), codec.encode(progress)
        return bool(run(self._client, "replay_delivery", delivery.id, *arguments))
