"""The route worker's lease, and the batch that each turn begins with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import redis

from notif_router import limits
from notif_router.incidents.turn import Situation
from notif_router.model.incidents.hold import Hold
from notif_router.store import keys
from notif_router.store.outbox import unreadable
from notif_router.store.scripts import by_name, run, section

LEASE_SECONDS = 5


class Entry(NamedTuple):
    stream: str
    position: bytes
    # Such as b"event" or b"command".
    kind: bytes
    payload: bytes

    @property
    def arrived_at(self) -> float:
        return int(self.position.partition(b"-")[0]) / 1000


@dataclass(frozen=True)
class Batch:
    # Of the lease. It is good for this batch's commit alone.
    token: str
    table_digest: str
    entries: list[Entry]
    situation: Situation
    # Events in the streams, with those of this batch.
    unread: int
    # Redis is nearly full, so only criticals are read until the outboxes have drained.
    is_paused: bool
    # Set while Redis is short of memory: an outbox of this length gets large events in a shortened form.
    shorten_from: int | None
    has_reports: bool = False

    @property
    def size(self) -> int:
        return len(self.entries) + len(self.situation.timers)


class Turns:
    def __init__(self, client: redis.Redis, worker_name: str) -> None:
        self._client = client
        self._name = worker_name
        self._turn = 0

    def begin(self, most: int) -> Batch | None:
        """None while another worker holds the lease."""
        # A token lasts one turn, so a commit that timed out cannot land after its entries were read again.
        self._turn += 1
        reply = run(self._client, "routing/begin_turn", self._name, self._token, LEASE_SECONDS, most)
        if reply is None:
            return None
        read = by_name(reply)
        entries = _entries(keys.FIRST, read["first"])
        entries += _entries(keys.URGENT, read["urgent"]) + _entries(keys.EVENTS, read["events"])
        situation = Situation(
            now=float(read["now"]),
            timers=[timer.decode() for timer in read["timers"]],
            holds=self._readable_holds(by_name(read["holds"])),
            live_incidents=read["live"],
            incident_cap=incident_cap(read["max_memory"]),
            read_until=float(read["read_until"]),
        )
        return Batch(
            token=self._token,
            table_digest=read["table"].decode(),
            entries=entries,
            situation=situation,
            unread=read["unread"],
            is_paused=bool(read["is_paused"]),
            shorten_from=read["max_memory"] // limits.MEMORY_PER_WHOLE_DELIVERY if read["is_short_of_memory"] else None,
            has_reports=bool(read["reports"]),
        )

    def look_ahead(self, stream: str, after: bytes) -> list[Entry]:
        """The next page of unread events. They stay where they are."""
        return _entries(stream, run(self._client, "routing/look_ahead", stream, after))

    def move_to_front(self, entries: Sequence[Entry]) -> None:
        """Raises LeaseLostError."""
        rows = [(entry.stream, entry.position) for entry in entries]
        run(self._client, "routing/move_to_front", self._token, *section("entries", "stream position", rows))

    def follow_clock(self) -> int:
        """Gives by how many seconds the clock was set back since the last call, or 0."""
        return int(run(self._client, "routing/follow_clock"))

    def wait_for_entries(self, seconds: float) -> None:
        self._client.xread(dict.fromkeys((*keys.STREAMS, keys.REPORTS), 0), count=1, block=int(seconds * 1000))

    def release(self) -> None:
        run(self._client, "routing/release_route_lease", self._token)

    @property
    def _token(self) -> str:
        return f"{self._name}:{self._turn}"

    def _readable_holds(self, stored_holds: dict[str, bytes]) -> list[Hold]:
        holds = []
        for hold_id, stored in stored_holds.items():
            try:
                holds.append(unreadable.read_hold(stored))
            except ValueError:
                unreadable.set_aside(self._client, "hold", hold_id, stored)
        return holds


def first_unread(entries: Sequence[Entry]) -> dict[str, bytes]:
    """By stream. Each is read from its start, so everything up to its last entry has been read."""
    last_read = {entry.stream: entry.position.partition(b"-") for entry in entries}
    return {stream: b"%s-%d" % (at, int(sequence) + 1) for stream, (at, _, sequence) in last_read.items()}


def incident_cap(max_memory: int) -> int:
    if not max_memory:
        return limits.OPEN_INCIDENTS
    return min(limits.OPEN_INCIDENTS, max_memory // limits.MEMORY_PER_INCIDENT)


def _entries(stream: str, lines: list[bytes]) -> list[Entry]:
    return [Entry(stream, *line.split(b" ", 2)) for line in lines]
