"""What operators look up: history, incidents, holds, channels and the dead list."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import redis

from notif_router.incidents.model import Delivery, Hold, Incident, Outcome, Summary, evolve
from notif_router.incidents.progress import Progress
from notif_router.model.events import Event
from notif_router.store import codec, keys
from notif_router.store.outbox import ChannelState
from notif_router.store.scripts import run

_PAGE = 500


@dataclass(frozen=True)
class History:
    routed_at: float
    table_digest: str
    outcomes: list[Outcome]
    event: Event | None
    # For a command: why it was not carried out.
    refusal: str | None


@dataclass(frozen=True)
class Totals:
    counts: dict[str, int]
    backlog: int
    oldest_unread_at: float | None
    outbox: int
    dead: int
    live_incidents: int
    calls: int
    refused_calls: int


@dataclass(frozen=True)
class ChannelRecord:
    name: str
    waiting: int
    due_at: float
    state: ChannelState


@dataclass(frozen=True)
class Dead:
    id: str
    at: float
    reason: str
    # None for an entry that could not be routed or read.
    delivery: Delivery | None


class Records:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def totals(self) -> Totals:
        """Read at one instant, so that an event is never counted in two places or in none."""
        pipeline = self._client.pipeline().hgetall(keys.COUNTS)
        for stream in (keys.EVENTS, keys.URGENT):
            pipeline.xlen(stream).xrange(stream, count=1)
        pipeline.hlen(keys.DELIVERIES).hlen(keys.DEAD).zcard(keys.TIMERS).hlen(keys.HOLDS)
        pipeline.xlen(keys.CALLS).xlen(keys.CALLS_REFUSED)
        counts, events, first, urgent, first_urgent, outbox, dead, timers, holds, *calls = pipeline.execute()
        arrivals = [int(position.split(b"-")[0]) / 1000 for position, _ in first + first_urgent]
        counts = {name.decode(): int(count) for name, count in counts.items()}
        return Totals(counts, events + urgent, min(arrivals, default=None), outbox, dead, timers - holds, *calls)

    def memory(self) -> tuple[int, int]:
        """Bytes in use and the limit, which is 0 when there is none or it cannot be read."""
        try:
            info = self._client.info("memory")
        except redis.ResponseError:
            return 0, 0
        return info["used_memory"] - info.get("mem_not_counted_for_evict", 0), info.get("maxmemory", 0)

    def channels(self) -> list[ChannelRecord]:
        """Those that are owed something."""
        due = [(name.decode(), at) for name, at in self._client.zrange(keys.DUE, 0, -1, withscores=True)]
        pipeline = self._client.pipeline()
        for name, _ in due:
            pipeline.zcard(keys.OUTBOX + name).hget(keys.CHANNEL + name, "state")
        replies = pipeline.execute()
        return [
            ChannelRecord(name, waiting, at, codec.decode(ChannelState, state) if state else ChannelState())
            for (name, at), waiting, state in zip(due, replies[::2], replies[1::2], strict=True)
            if waiting
        ]

    def history(self, event_id: str) -> History | None:
        stored = self._client.hget(keys.HISTORY, event_id)
        if stored is None:
            return None
        first_line, _, payload = stored.partition(b"\n")
        header = json.loads(first_line)
        outcomes = [Outcome(**outcome) for outcome in header.get("outcomes", ())]
        event = Event.model_validate_json(payload) if payload else None
        return History(header["at"], header["table"], outcomes, event, header.get("refusal"))

    def unread(self) -> Iterator[bytes]:
        for stream in (keys.URGENT, keys.EVENTS):
            start = b"-"
            while page := self._client.xrange(stream, start, count=_PAGE):
                yield from (fields[b"event"] for _, fields in page if b"event" in fields)
                start = b"(" + page[-1][0]

    def incident(self, incident_id: str) -> Incident | None:
        stored = self._client.hget(keys.INCIDENTS, incident_id)
        return codec.decode(Incident, stored) if stored else None

    def incidents(self) -> list[Incident]:
        stored = dict(self._client.hscan_iter(keys.INCIDENTS, count=_PAGE))
        return [codec.decode(Incident, incident) for incident in stored.values()]

    def page_of_incidents(
        self, words: Collection[str], *, resolved: bool, skip: int, most: int
    ) -> tuple[int, list[Incident]]:
        total, stored = run(self._client, "list_incidents", int(resolved), skip, most, *words)
        return total, [codec.decode(Incident, incident) for incident in stored]

    def recent_events(self, most: int) -> list[Event]:
        commits = self._client.lrange(keys.HISTORY_ORDER, -most, -1)
        ids = [key.decode() for commit in commits for key in commit.split()[1:][-5:]][-most:]
        return [history.event for history in map(self.history, reversed(ids)) if history and history.event]

    def holds(self) -> list[Hold]:
        return [codec.decode(Hold, hold) for hold in self._client.hvals(keys.HOLDS)]

    def delivery(self, delivery_id: str) -> tuple[Progress | None, bool, str | None]:
        """Its progress, whether it is in an outbox, and why it is dead if it is."""
        pipeline = self._client.pipeline().hget(keys.PROGRESS, delivery_id)
        pipeline.hexists(keys.DELIVERIES, delivery_id).hget(keys.DEAD_WHY, delivery_id)
        progress, waiting, why = pipeline.execute()
        return codec.decode(Progress, progress) if progress else None, waiting, why.decode() if why else None

    def dead(self, first: int = 0, last: int = -1) -> list[Dead]:
        """Oldest first. The bounds are Redis's: both are included, and -1 is the newest."""
        order = self._client.zrange(keys.DEAD_ORDER, first, last, withscores=True)
        ids = [key for key, _ in order] or [""]
        reasons, payloads = (self._client.hmget(key, ids) for key in (keys.DEAD_WHY, keys.DEAD))
        return [
            Dead(key.decode(), at, reason.decode(), _delivery_or_none(payload))
            for (key, at), reason, payload in zip(order, reasons, payloads, strict=False)
            if reason is not None and payload is not None
        ]

    def replay(self, dead: Dead, now: float, channel_names: Collection[str]) -> bool:
        """What was meant for a channel that is not among `channel_names` is routed anew."""
        if dead.delivery is None:
            return "@" not in dead.id and bool(run(self._client, "replay", dead.id, ""))
        subject = dead.delivery.subject
        if dead.delivery.channel not in channel_names and not isinstance(subject, Summary):
            return bool(run(self._client, "replay", dead.id, "", subject.event.id, subject.event.model_dump_json()))
        # Its 24 hours of retries start again.
        delivery = evolve(dead.delivery, queued_at=now)
        progress = evolve(self.delivery(dead.id)[0] or Progress(), refused=False, refusals=0)
        arguments = delivery.channel, int(delivery.lane), codec.encode(delivery), codec.encode(progress)
        return bool(run(self._client, "replay", dead.id, *arguments))


def _delivery_or_none(payload: bytes) -> Delivery | None:
    try:
        return codec.decode(Delivery, payload)
    except ValueError:
        return None
