"""The route worker's side of Redis: its lease, what a turn reads, and the one commit."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import redis
import structlog

from notif_router.incidents.model import Command, Hold, Incident, Outcome, Proportion
from notif_router.incidents.recovery import Caller, RecentCalls
from notif_router.incidents.step import next_timer
from notif_router.incidents.turn import Changes
from notif_router.limits import FORMAT, RATE_MINUTES
from notif_router.model.events import TELLING_FIELDS, as_text
from notif_router.store import codec, keys
from notif_router.store.scripts import Argument, run, section
from notif_router.store.tags import caller_key

log = structlog.get_logger()

LEASE_SECONDS = 5
_WAKE_AGAIN_AFTER = 2


class Entry(NamedTuple):
    stream: str
    position: bytes
    kind: bytes
    payload: bytes


class Wake(NamedTuple):
    channel: str
    failing: bool


class SetAside(NamedTuple):
    """An entry that could not be routed. It is kept as dead, for `replay`."""

    id: str
    payload: bytes
    reason: str


@dataclass(frozen=True)
class Batch:
    now: float
    table_digest: str
    entries: list[Entry]
    timers: list[str]
    holds: list[Hold]
    live_incidents: int
    max_memory: int
    # Redis is nearly full, so no event is read until the outboxes have drained.
    paused: bool


class Turns:
    def __init__(self, client: redis.Redis, worker_name: str) -> None:
        self._client = client
        self._name = worker_name
        self._turn = 0

    @property
    def _token(self) -> str:
        return f"{self._name}:{self._turn}"

    def begin(self, most: int) -> Batch | None:
        """None while another worker holds the lease."""
        # A token lasts one turn, so a commit that timed out cannot land after its entries were read again.
        self._turn += 1
        reply = run(self._client, "begin_turn", self._name, self._token, LEASE_SECONDS, most)
        if reply is None:
            return None
        now, digest, urgent, events, timers, holds, live, max_memory, paused = reply
        entries = [
            Entry(stream, *line.split(b" ", 2))
            for stream, lines in ((keys.URGENT, urgent), (keys.EVENTS, events))
            for line in lines
        ]
        timers = [timer.decode() for timer in timers]
        holds = [hold for key, stored in zip(holds[::2], holds[1::2], strict=True) if (hold := self._hold(key, stored))]
        return Batch(float(now), digest.decode(), entries, timers, holds, live, max_memory, bool(paused))

    def _hold(self, key: bytes, stored: bytes) -> Hold | None:
        """Every turn reads every hold, so one that cannot be read would stop all routing. It ends instead."""
        try:
            return codec.decode(Hold, stored)
        except ValueError:
            log.error("hold_unreadable", hold=key.decode())
            self._client.hdel(keys.HOLDS, key)
            return None

    def wait_for_entries(self, seconds: float) -> None:
        self._client.xread({keys.URGENT: 0, keys.EVENTS: 0}, count=1, block=int(seconds * 1000))

    def load(self, event_ids: Sequence[str], incident_ids: Collection[str]) -> tuple[set[str], dict[str, Incident]]:
        """Which events history holds already, and the incidents that exist."""
        seen, stored = run(self._client, "load_turn", " ".join(event_ids), " ".join(incident_ids))
        incidents = (codec.decode(Incident, incident) for incident in stored)
        return {event_id.decode() for event_id in seen}, {incident.id: incident for incident in incidents}

    def recent_calls(self, callers: Collection[Caller], now: float) -> dict[Caller, RecentCalls]:
        """For those of `callers` that telemetry has heard from."""
        pipeline = self._client.pipeline(transaction=False)
        for key in (caller_key(*caller) for caller in callers):
            pipeline.hgetall(keys.RATES + key)
            pipeline.lrange(keys.SUCCESSES + key, 0, -1)
        replies = pipeline.execute()
        return {
            caller: RecentCalls(_proportion(rates, now), [float(at) for at in successes])
            for caller, rates, successes in zip(callers, replies[::2], replies[1::2], strict=True)
            if rates or successes
        }

    def commit(
        self,
        batch: Batch,
        changes: Changes,
        payloads: Mapping[str, bytes],
        *,
        duplicates: int = 0,
        set_aside: Sequence[SetAside] = (),
    ) -> list[Wake]:
        """`payloads` are the events as they were read, by id."""
        header = b'{"v":%d,"at":%.3f,"table":"%s",' % (FORMAT, batch.now, batch.table_digest.encode())
        outcomes = changes.outcomes | {entry.id: [Outcome("dead", reason=entry.reason)] for entry in set_aside}
        history: list[tuple[Argument, ...]] = [
            (key, b'%s"outcomes":[%s]}\n%s' % (header, b",".join(map(_encoded, its)), payloads.get(key, b"")))
            for key, its in outcomes.items()
        ]
        history += [
            (key, b'%s"refusal":%s}\n' % (header, json.dumps(refusal).encode()))
            for key, refusal in changes.replies.items()
        ]
        names = Counter(outcome.outcome for its in outcomes.values() for outcome in its)
        counts = Counter({f"outcome:{name}": number for name, number in names.items()})
        counts.update(routed=len(outcomes), duplicates=duplicates, crowded=changes.crowded)
        sections: Iterable[Iterable[tuple[Argument, ...]]] = (
            # A turn reads each stream from its start, so all up to the last entry has been read.
            ((stream, _after(last)) for stream, last in {it.stream: it.position for it in batch.entries}.items()),
            history,
            ((timer,) for timer in batch.timers),
            (
                (it.id, codec.encode(it), _or_blank(next_timer(it)), it.last_seen, _searchable(it))
                for it in changes.incidents.values()
            ),
            ((key, codec.encode(it), it.until) if it else (key, "", "") for key, it in changes.holds.items()),
            ((it.channel, it.id, int(it.lane), codec.encode(it)) for it in changes.deliveries.values()),
            (*set_aside, *((it.id, codec.encode(it), reason) for it, reason in changes.dead)),
            counts.items(),
        )
        arguments = [value for rows in sections for value in section(*rows)]
        return _wakes(run(self._client, "commit_turn", self._token, _WAKE_AGAIN_AFTER, *arguments))

    def overdue_channels(self) -> list[Wake]:
        return _wakes(run(self._client, "claim_wakes", _WAKE_AGAIN_AFTER))

    def forget_old(self) -> bool:
        """True when there is more to forget."""
        return bool(run(self._client, "forget"))

    def release(self) -> None:
        run(self._client, "release_route_lease", self._token)


def send_command(client: redis.Redis, command: Command) -> bytes:
    """Gives its position in the stream. Commands pass the memory rule, so a storm can always be silenced."""
    position: Any = client.xadd(keys.URGENT, {"command": codec.encode(command)})
    return bytes(position)


def withdraw_command(client: redis.Redis, position: bytes) -> None:
    client.xdel(keys.URGENT, position)


def _after(position: bytes) -> bytes:
    milliseconds, _, sequence = position.partition(b"-")
    return b"%s-%d" % (milliseconds, int(sequence) + 1)


@lru_cache(maxsize=1024)
def _encoded(outcome: Outcome) -> bytes:
    return json.dumps({name: value for name, value in outcome._asdict().items() if value is not None}).encode()


def _proportion(rates: Mapping[bytes, bytes], now: float) -> Proportion | None:
    counts: Counter[bytes] = Counter()
    for field, count in rates.items():
        minute, outcome = field.split()
        counts[outcome] += int(count) if int(minute) > now // 60 - RATE_MINUTES else 0
    return Proportion(counts[b"failed"], counts.total()) if counts[b"failed"] else None


def _searchable(incident: Incident) -> str:
    event = incident.event
    telling = (as_text(event.fields[name]) for name in TELLING_FIELDS if name in event.fields)
    about = (incident.id, incident.destination.channel, incident.severity, incident.state, event.event, event.source)
    return " ".join((*about, *telling, event.cause))[:600].casefold()


def _or_blank(moment: float | None) -> Argument:
    return "" if moment is None else min(moment, 1e15)


def _wakes(reply: list[Any]) -> list[Wake]:
    return [Wake(name.decode(), bool(failing)) for name, failing in zip(reply[::2], reply[1::2], strict=True)]
