"""A deliver worker's side of Redis: one channel's outbox, under that channel's lease."""

import math
import os
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import redis

from notif_router.limits import CHANNEL_LEASE_SECONDS, DAY
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import Delivery, Lane
from notif_router.model.posts.outbox import Item, Records, Settlement, Update, View
from notif_router.model.posts.progress import Progress
from notif_router.store import codec, keys
from notif_router.store.outbox import unreadable
from notif_router.store.routing.reader import RedisReader
from notif_router.store.scripts import Argument, checksum, run, section

LATENCY_BOUNDS = (0.025, 0.1, 0.5, 2.5, 15.0, 60.0, 300.0, 3600.0, float("inf"))
# Nobody can take a lease that has nearly all its time left.
_JUST_RENEWED = 0.25


def _digits(lanes: Sequence[Lane]) -> str:
    return "".join(str(int(lane)) for lane in lanes)


_ALL_LANES = _digits(list(Lane))


class _Reading(NamedTuple):
    # The count of additions to the outbox, as it stood.
    additions: bytes
    critical_added_at: bytes
    rows: list[Any]


class RedisOutbox:
    """`model.posts.outbox.Outbox` says what each method does."""

    def __init__(self, client: redis.Redis, channel: str, token: str, state: ChannelState, table_digest: str) -> None:
        self.channel = channel
        self.records: Records = RedisReader(client)
        self.state = state
        self.table_digest = table_digest
        self.has_posted = False
        self._client = client
        self._token = token
        self._last_look = _Reading(b"", b"", [])
        # Redis's time at the last read, and our own monotonic time when we asked.
        self._redis_time = self._asked_at = 0.0
        self._heads_from_last_save: _Reading | None = None

    @classmethod
    def open(cls, client: redis.Redis, channel: str, worker_name: str = "") -> Self | None:
        """None when another worker is serving the channel."""
        token = f"{worker_name}:{os.urandom(8).hex()}"
        reply = run(client, "outbox/open_outbox", channel, token, CHANNEL_LEASE_SECONDS)
        if reply is None:
            return None
        stored_state, table_digest = reply
        state = codec.decode_or_none(ChannelState, stored_state or b"{}")
        if state is None:
            unreadable.set_aside(client, "channel", channel, stored_state)
        return cls(client, channel, token, state or ChannelState(), table_digest.decode())

    def close(self, due: float | None, *, is_failing: bool = False) -> bool:
        """Give the lease back. True when the caller should wake the channel again at once."""
        when: Argument = "" if due is None else due
        seen = self._last_look.additions, self._last_look.critical_added_at
        return bool(run(self._client, "outbox/close_outbox", self.channel, self._token, *seen, when, int(is_failing)))

    def now(self) -> float:
        return self._redis_time + time.monotonic() - self._asked_at

    def look(self) -> View:
        while True:
            reading = self._heads_from_last_save or self._read(_ALL_LANES, skip=0, most=1)
            self._heads_from_last_save = None
            heads = self._items(reading)
            # Otherwise a head was set aside, and the delivery behind it is still to be read.
            if len(heads) == len(reading.rows):
                self._last_look = reading
                return View(
                    self._redis_time, self.state, heads, float(reading.critical_added_at), int(reading.additions)
                )

    def read(self, lanes: Sequence[Lane], *, skip: int = 0, most: int) -> list[Item]:
        return self._items(self._read(_digits(lanes), skip=skip, most=most))

    def renew_lease(self) -> None:
        if time.monotonic() - self._asked_at > _JUST_RENEWED:
            self._read("", skip=0, most=0)

    def save(self, update: Update, *, then_look: bool = False) -> None:
        settlements = [_row(settlement) for settlement in update.settlements]
        ahead = [(delivery.id, codec.encode(delivery)) for delivery in update.ahead]
        copies = [(it.channel, it.id, int(it.lane), int(it.lane.is_critical), codec.encode(it)) for it in update.copies]
        self._heads_from_last_save, asked_at = None, time.monotonic()
        reply = run(
            self._client,
            "outbox/settle",
            self.channel,
            self._token,
            codec.encode(update.state),
            CHANNEL_LEASE_SECONDS,
            _ALL_LANES if then_look else "",
            *section("settlements", "id checksum progress is_final action lane position reason", settlements),
            *section("ahead", "id delivery", ahead),
            *section("copies", "channel id lane is_critical delivery", copies),
            *section("counts", "name increase", _latency_counts(update.latency)),
        )
        self.state = update.state
        self.has_posted |= update.has_posted
        if then_look:
            self._heads_from_last_save = self._received(reply, asked_at)

    def claim_post(self, key: str, post_id: str) -> str:
        with self._client.pipeline() as pipeline:
            pipeline.set(keys.CLAIM + key, post_id, nx=True, ex=DAY)
            pipeline.get(keys.CLAIM + key)
            _, claimed = pipeline.execute()
        return str(claimed.decode())

    def _read(self, lanes: str, *, skip: int, most: int) -> _Reading:
        self._heads_from_last_save, asked_at = None, time.monotonic()
        reply = run(
            self._client, "outbox/read_outbox", self.channel, self._token, CHANNEL_LEASE_SECONDS, skip, most, lanes
        )
        return self._received(reply, asked_at)

    def _received(self, reply: Any, asked_at: float) -> _Reading:
        now, additions, critical_added_at, rows = reply
        self._redis_time, self._asked_at = float(now), asked_at
        return _Reading(additions, critical_added_at, rows)

    def _items(self, reading: _Reading) -> list[Item]:
        items = []
        for delivery_id, lane, position, payload, stored_progress in reading.rows:
            delivery = codec.decode_or_none(Delivery, payload)
            if delivery is None:
                unreadable.set_aside(self._client, "delivery", delivery_id.decode(), payload, channel=self.channel)
                continue
            not_before = position / 1000 if lane == Lane.EDIT else 0
            progress = self._progress(delivery.id, stored_progress)
            items.append(Item(delivery, progress, Lane(lane), not_before, checksum(payload)))
        return items

    def _progress(self, delivery_id: str, stored: bytes) -> Progress:
        if not stored:
            return Progress()
        try:
            return codec.decode(Progress, stored)
        except ValueError:
            # The channel is told again from the start, since a second post is better than none.
            unreadable.set_aside(self._client, "progress", delivery_id, stored)
            return Progress()


def _row(settlement: Settlement) -> tuple[Argument, ...]:
    delivery_id, its_checksum, progress, action, is_final, lane, moment, reason = settlement
    # Rounded up, so that an edit is never looked at before its time.
    position = math.ceil(moment * 1000)
    return (
        delivery_id,
        its_checksum,
        codec.encode(progress),
        int(is_final),
        action,
        int(lane),
        position,
        codec.encode_said(reason),
    )


def _latency_counts(seconds: float | None) -> list[tuple[str, int]]:
    if seconds is None:
        return []
    bound = next(bound for bound in LATENCY_BOUNDS if seconds <= bound)
    return [(f"latency {bound}", 1), ("latency ms", round(seconds * 1000))]
