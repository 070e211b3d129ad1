"""The route worker's lease, and the batch that each turn begins with."""

from dataclasses import dataclass
from typing import NamedTuple

import redis

from notif_router import limits
from notif_router.incidents.batch import Situation
from notif_router.model.hold import Hold
from notif_router.store import codec, keys, unreadable
from notif_router.store.scripts import by_name, run

LEASE_SECONDS = 5


class Entry(NamedTuple):
    stream: str
    position: bytes
    # b"event" or b"command".
    kind: bytes
    payload: bytes


@dataclass(frozen=True)
class Batch:
    # Of the lease. It is good for this batch's commit alone.
    token: str
    table_digest: str
    entries: list[Entry]
    situation: Situation
    # Redis is nearly full, so no event is read until the outboxes have drained.
    is_paused: bool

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
        reply = run(self._client, "begin_turn", self._name, self._token, LEASE_SECONDS, most)
        if reply is None:
            return None
        read = by_name(reply)
        entries = _entries(keys.URGENT, read["urgent"]) + _entries(keys.EVENTS, read["events"])
        situation = Situation(
            now=float(read["now"]),
            timers=[timer.decode() for timer in read["timers"]],
            holds=self._readable_holds(by_name(read["holds"])),
            live_incidents=read["live"],
            incident_cap=incident_cap(read["max_memory"]),
        )
        return Batch(self._token, read["table"].decode(), entries, situation, bool(read["is_paused"]))

    def wait_for_entries(self, seconds: float) -> None:
        self._client.xread({keys.URGENT: 0, keys.EVENTS: 0}, count=1, block=int(seconds * 1000))

    def release(self) -> None:
        run(self._client, "release_route_lease", self._token)

    @property
    def _token(self) -> str:
        return f"{self._name}:{self._turn}"

    def _readable_holds(self, stored_holds: dict[str, bytes]) -> list[Hold]:
        holds = []
        for hold_id, stored in stored_holds.items():
            try:
                holds.append(codec.decode(Hold, stored))
            except ValueError:
                unreadable.set_aside(self._client, "hold", hold_id, stored)
        return holds


def incident_cap(max_memory: int) -> int:
    if not max_memory:
        return limits.OPEN_INCIDENTS
    return min(limits.OPEN_INCIDENTS, max_memory // limits.MEMORY_PER_INCIDENT)


def _entries(stream: str, lines: list[bytes]) -> list[Entry]:
    return [Entry(stream, *line.split(b" ", 2)) for line in lines]
