"""A deliver worker's side of Redis: one channel's outbox, under that channel's lease."""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import redis

from notif_router.incidents.model import Delivery, Incident, Lane, evolve
from notif_router.incidents.progress import Progress, Told
from notif_router.limits import DAY
from notif_router.store import codec, keys
from notif_router.store.scripts import Argument, run, section

# Longer than a request's deadline, and renewed before each request.
LEASE_SECONDS = 15
LATENCY_BOUNDS = (0.025, 0.1, 0.5, 2.5, 15.0, 60.0, 300.0, 3600.0, float("inf"))
_LANE = 2**44


def _digits(lanes: Iterable[Lane]) -> str:
    return "".join(str(int(lane)) for lane in lanes)


_ALL_LANES = _digits(Lane)


@dataclass(frozen=True)
class Failure:
    cause: str
    mend: str
    blocked: bool
    since: float
    tries: int
    retry_at: float


@dataclass(frozen=True)
class Recheck:
    """A bot's post was sent twice, and the first may still appear."""

    key: str
    keep: str
    since: float
    at: float


@dataclass
class ChannelState:
    failure: Failure | None = None
    # Posts of the last minute, by the second in which they were sent.
    posts: dict[int, int] = field(default_factory=dict)
    critical_posts: dict[int, int] = field(default_factory=dict)
    pinged: dict[str, float] = field(default_factory=dict)
    over_budget_since: float | None = None
    summarised_at: float = 0
    refused_at: float = 0
    rechecks: list[Recheck] = field(default_factory=list)


class Item(NamedTuple):
    """A delivery as it was read, with its place."""

    delivery: Delivery
    progress: Progress
    lane: Lane
    # In the lane of edits, the time before which it must wait.
    not_before: float
    checksum: str


class Settlement(NamedTuple):
    item: Item
    progress: Progress
    action: Literal["keep", "remove", "move", "bury"]
    argument: Argument = ""


# A settlement without its delivery, so that thousands can be held at once.
SettledRow = tuple[Argument, ...]


def to_row(settlement: Settlement) -> SettledRow:
    item, progress, action, argument = settlement
    subject = item.delivery.subject
    is_final = action == "bury" or (action == "remove" and not (isinstance(subject, Incident) and subject.is_live))
    return item.delivery.id, item.checksum, codec.encode(progress), int(is_final), action, argument


def place(lane: Lane, moment: float = 0) -> int:
    """The argument of a move. Additions are numbered from 1, so anything moved comes after them."""
    return lane * _LANE + int(moment * 1000)


class Outbox:
    """Every method but `claim_post` and `close` raises LeaseLostError once another worker has the channel."""

    def __init__(self, client: redis.Redis, channel: str, token: str, state: bytes, digest: bytes) -> None:
        self.channel = channel
        self.state = codec.decode(ChannelState, state) if state else ChannelState()
        self.table_digest = digest.decode()
        self.now = self.read_at = 0.0
        # Of the post just made. It is counted with the next settlement.
        self.latency: float | None = None
        self.is_only_drawn = False
        self._client = client
        self._token = token
        self._additions = b""
        # When the heads were asked for, and the reply, if the last settlement read them.
        self._read_ahead: tuple[float, Any] | None = None

    @classmethod
    def open(cls, client: redis.Redis, channel: str) -> Self | None:
        """None when another worker is serving the channel."""
        token = os.urandom(8).hex()
        reply = run(client, "open_outbox", channel, token, LEASE_SECONDS)
        return None if reply is None else cls(client, channel, token, *reply)

    def clock(self) -> float:
        """Redis's time at this moment. `now` is its time at the last read."""
        return self.now + time.monotonic() - self.read_at

    def heads(self) -> list[Item]:
        """The first delivery of each lane."""
        read, self._read_ahead = self._read_ahead, None
        self._additions, items = self._received(*read) if read else self._read(list(Lane), 0, 1)
        return items

    def read(self, lanes: Sequence[Lane], *, skip: int = 0, most: int) -> list[Item]:
        return self._read(lanes, skip, most)[1]

    def renew(self) -> None:
        """Skipped when that was just done: nobody can take a lease that has nearly all its time left."""
        if time.monotonic() - self.read_at > 0.02:
            self._read((), 0, 0)

    def settle(self, *settlements: Settlement, read_heads: bool = False) -> None:
        """Saves the channel's state too. `read_heads` spares the next `heads()` its round trip."""
        self.settle_rows([to_row(settlement) for settlement in settlements], read_heads=read_heads)

    def settle_rows(
        self, rows: Sequence[SettledRow], ahead: Delivery | None = None, *, read_heads: bool = False
    ) -> None:
        first = [(ahead.id, codec.encode(ahead))] if ahead else []
        state, counts = codec.encode(self.state), list[SettledRow]()
        if (seconds := self.latency) is not None:
            bound = next(bound for bound in LATENCY_BOUNDS if seconds <= bound)
            counts = [(f"latency {bound}", 1), ("latency ms", round(seconds * 1000))]
        head: list[Argument] = [self.channel, self._token, state, LEASE_SECONDS, _ALL_LANES if read_heads else ""]
        self._read_ahead, asked_at = None, time.monotonic()
        reply = run(self._client, "settle", *head, *section(*rows), *section(*first), *section(*counts))
        self.latency, self._read_ahead = None, (asked_at, reply) if read_heads else None

    def claim_post(self, key: str, post_id: str) -> str:
        """Of several posts made for one key, the first that is claimed stays. Gives that one."""
        with self._client.pipeline() as pipeline:
            pipeline.set(keys.CLAIM + key, post_id, nx=True, ex=DAY)
            pipeline.get(keys.CLAIM + key)
            claimed = pipeline.execute()
        return str(claimed[1].decode())

    def close(self, due: float | None, *, failing: bool = False) -> bool:
        """True when the caller should wake the channel again at once."""
        when: Argument = "" if due is None else due
        return bool(run(self._client, "close_outbox", self.channel, self._token, self._additions, when, int(failing)))

    def _read(self, lanes: Sequence[Lane], skip: int, most: int) -> tuple[bytes, list[Item]]:
        self._read_ahead, asked_at = None, time.monotonic()
        reply = run(self._client, "read_outbox", self.channel, self._token, LEASE_SECONDS, skip, most, _digits(lanes))
        return self._received(asked_at, reply)

    def _received(self, asked_at: float, reply: Any) -> tuple[bytes, list[Item]]:
        now, additions, rows = reply
        self.now, self.read_at = float(now), asked_at
        return additions, [self._item(*row) for row in rows]

    def _item(self, delivery_id: bytes, score: Any, payload: bytes, progress: bytes) -> Item:
        lane, position = divmod(int(float(score)), _LANE)
        checksum = hashlib.sha1(payload, usedforsecurity=False).hexdigest()
        try:
            delivery = codec.decode(Delivery, payload)
            known = codec.decode(Progress, progress) if progress else Progress()
        except ValueError:
            self.settle_rows([(delivery_id, checksum, progress, 1, "bury", "this release cannot read it")])
            raise UnreadableDeliveryError(delivery_id.decode()) from None
        if known.drawn != self.is_only_drawn:
            # Once there is a Mattermost, an incident that goes on is news to it.
            is_news = known.drawn and isinstance(delivery.subject, Incident) and delivery.subject.is_live
            known = evolve(known, drawn=self.is_only_drawn, told=Told() if is_news else known.told)
        return Item(delivery, known, Lane(lane), position / 1000 if lane == Lane.EDIT else 0, checksum)


class UnreadableDeliveryError(Exception):
    """It has been set aside as dead. The message is its id."""
