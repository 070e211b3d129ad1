"""What operators look up: totals, history, incidents, holds and channels."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeVar

import redis

from notif_router.limits import DAY, HOUR
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.outcome import Outcome
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.progress import Progress
from notif_router.model.said import Said
from notif_router.store import codec, keys
from notif_router.store.outbox import unreadable
from notif_router.store.scripts import by_name, run

T = TypeVar("T")

_PAGE = 500
_MEMBERS_ON_A_PAGE = 2000


@dataclass(frozen=True)
class _HistoryHeader:
    at: float
    table: str
    outcomes: tuple[dict[str, Said], ...] = ()
    refusal: Said | None = None


@dataclass(frozen=True)
class History:
    # None when the record cannot be read.
    routed_at: float | None
    table_digest: str
    outcomes: list[Outcome]
    event: Event | None
    # For a command: why it was not carried out.
    refusal: Said | None


@dataclass(frozen=True)
class Totals:
    counts: dict[str, int]
    backlog: int
    oldest_unread_at: float | None
    outbox: int
    dead: int
    live_incidents: int
    live_groups: int
    calls: int
    refused_calls: int


@dataclass(frozen=True)
class ChannelRecord:
    name: str
    waiting: int
    due_at: float
    state: ChannelState


class Records:
    def __init__(self, client: redis.Redis) -> None:
        self._client: Any = client

    def totals(self) -> Totals:
        """Read at one instant, so that an event is never counted in two places or in none."""
        pipeline = self._client.pipeline().hgetall(keys.COUNTS)
        pipeline.hlen(keys.DELIVERIES).hlen(keys.DEAD).zcard(keys.LIVE).zcard(keys.LIVE_GROUPS)
        pipeline.xlen(keys.CALLS).xlen(keys.CALLS_REFUSED)
        for stream in keys.STREAMS:
            pipeline.xlen(stream).xrange(stream, count=1)
        counts, outbox, dead, live, groups, calls, refused_calls, *streams = pipeline.execute()
        lengths, first_entries = streams[::2], streams[1::2]
        arrivals = [_arrival(position) for entries in first_entries for position, _ in entries]
        return Totals(
            counts={name.decode(): int(count) for name, count in counts.items()},
            backlog=sum(lengths),
            oldest_unread_at=min(arrivals, default=None),
            outbox=outbox,
            dead=dead,
            live_incidents=live,
            live_groups=groups,
            calls=calls,
            refused_calls=refused_calls,
        )

    def memory(self) -> tuple[int, int]:
        """Bytes in use and the limit, which is 0 when there is none or it cannot be read."""
        used, limit = run(self._client, "lookup/read_memory")
        return used, limit

    def unreadable_since(self, moment: float) -> list[str]:
        """The ids in the dead list of the records that were set aside."""
        return [dead_id.decode() for dead_id in self._client.zrangebyscore(keys.UNREADABLE, moment, "+inf")]

    def channels(self) -> list[ChannelRecord]:
        """Those that are owed something."""
        due = [(name.decode(), at) for name, at in self._client.zrange(keys.DUE, 0, -1, withscores=True)]
        pipeline = self._client.pipeline()
        for name, _ in due:
            pipeline.zcard(keys.OUTBOX + name).hget(keys.CHANNEL + name, "state")
        replies = pipeline.execute()
        channels = [
            ChannelRecord(name, waiting, at, codec.decode_or_none(ChannelState, state) or ChannelState())
            for (name, at), waiting, state in zip(due, replies[::2], replies[1::2], strict=True)
        ]
        return [channel for channel in channels if channel.waiting or channel.state.leftovers]

    def history(self, event_id: str) -> History | None:
        stored = self._client.hget(keys.HISTORY, event_id)
        if stored is None:
            return None
        first_line, _, payload = stored.partition(b"\n")
        header = codec.decode_or_none(_HistoryHeader, first_line)
        if header is None:
            return History(None, "", [], None, None)
        event = codec.decode_or_none(Event, payload)
        outcomes = [Outcome(*map(outcome.get, Outcome._fields)) for outcome in header.outcomes]  # type: ignore[arg-type]
        return History(header.at, header.table, outcomes, event, header.refusal)

    def unread(self) -> Iterator[bytes]:
        for stream in keys.STREAMS:
            start = b"-"
            while page := self._client.xrange(stream, start, count=_PAGE):
                yield from (fields[b"event"] for _, fields in page if b"event" in fields)
                start = b"(" + page[-1][0]

    def incident(self, incident_id: str) -> Incident | None:
        stored = self._client.hget(keys.INCIDENTS, incident_id)
        found = self._readable(Incident, {incident_id: stored})
        return found[0] if found else None

    def incidents_by_id(self, ids: Collection[str]) -> dict[str, Incident]:
        stored = self._client.hmget(keys.INCIDENTS, list(ids)) if ids else []
        return {incident.id: incident for incident in self._readable(Incident, dict(zip(ids, stored, strict=True)))}

    def threads_by_id(self, ids: Collection[str]) -> dict[str, Thread]:
        """Without their incidents."""
        stored = self._client.hmget(keys.THREADS, list(ids)) if ids else []
        return {thread.id: thread for thread in self._readable(Thread, dict(zip(ids, stored, strict=True)))}

    def thread_named(self, key: str) -> Thread | None:
        """With its incidents. `key` is its own id, or that of one of them."""
        incident = self.incident(key)
        threads = self.threads_by_id([incident.thread if incident else key])
        return next(iter(self._with_incidents(threads.values())), None)

    def live_groups(self, *, skip: int, most: int) -> list[Thread]:
        """With their incidents. Those that most need someone are first, and then the latest."""
        ids = [key.decode() for key in self._client.zrange(keys.LIVE_GROUPS, 0, -1, desc=True)]
        threads = sorted(
            self.threads_by_id(ids).values(), key=lambda it: (not it.standing.is_calling, -RANK[it.severity])
        )
        page = threads[skip : skip + most]
        # Each member is read, so a page of very large groups is shorter.
        sizes = accumulate((len(thread.incident_ids) for thread in page), initial=0)
        return self._with_incidents(
            [it for it, before in zip(page, sizes, strict=False) if before < _MEMBERS_ON_A_PAGE]
        )

    def live_threads(self) -> list[Thread]:
        """With their incidents. Those that are still below their threshold are left out."""
        live = self.incident_ids(resolved_since=math.inf)
        incidents = [incident for page in self.pages_of_incidents(live) for incident in page]
        threads = self.threads_by_id({incident.thread for incident in incidents}).values()
        by_id = {incident.id: incident for incident in incidents}
        by_id |= self.incidents_by_id({key for thread in threads for key in thread.incident_ids} - by_id.keys())
        for thread in threads:
            thread.attach([by_id[key] for key in thread.incident_ids if key in by_id])
        return [thread for thread in threads if thread.is_live and not thread.is_pending]

    def incident_ids(self, resolved_since: float) -> list[str]:
        """Of the live incidents, and of those resolved since that time."""
        pipeline = self._client.pipeline().zrange(keys.LIVE, 0, -1).zrangebyscore(keys.RESOLVED, resolved_since, "+inf")
        return [key.decode() for some in pipeline.execute() for key in some]

    def pages_of_incidents(self, ids: list[str]) -> Iterator[list[Incident]]:
        for start in range(0, len(ids), _PAGE):
            yield list(self.incidents_by_id(ids[start : start + _PAGE]).values())

    def page_of_incidents(
        self, words: Collection[str], *, resolved: bool, skip: int, most: int
    ) -> tuple[int, list[Incident]]:
        total, stored = run(self._client, "lookup/list_incidents", int(resolved), skip, most, *words)
        return total, self._readable(Incident, by_name(stored))

    def recent_events(self, most: int, *, of_each_turn: int = 0) -> list[Event]:
        """With `of_each_turn` it is a sample, which a storm does not fill."""
        commits = self._client.lrange(keys.HISTORY_ORDER, -most, -1)
        ids = [key.decode() for commit in commits for key in commit.split()[1:][-of_each_turn:]][-most:]
        return [history.event for history in map(self.history, reversed(ids)) if history and history.event]

    def unfolded(self, since: float, until: float) -> tuple[int, int]:
        """How many events made no incident, and how many of those were failures."""
        pipeline = self._client.pipeline(transaction=False)
        for day in range(int(since // DAY), int(until // DAY) + 1):
            pipeline.hgetall(f"{keys.UNFOLDED}{day}")
        rows = [(*map(int, field.split()), int(count)) for day in pipeline.execute() for field, count in day.items()]
        inside = [(is_failure, count) for hour, is_failure, count in rows if since // HOUR <= hour < until / HOUR]
        return sum(count for _, count in inside), sum(is_failure * count for is_failure, count in inside)

    def holds(self) -> list[Hold]:
        holds = self._client.hgetall(keys.HOLDS)
        return self._readable(Hold, {hold_id.decode(): stored for hold_id, stored in holds.items()})

    def delivery(self, delivery_id: str) -> tuple[Progress | None, bool, str | None]:
        """Its progress, whether it is in an outbox, and why it is dead if it is."""
        pipeline = self._client.pipeline().hget(keys.PROGRESS, delivery_id)
        pipeline.hexists(keys.DELIVERIES, delivery_id).hget(keys.DEAD_WHY, delivery_id)
        progress, waiting, why = pipeline.execute()
        return codec.decode_or_none(Progress, progress), waiting, codec.decode_said(why.decode()) if why else None

    def not_pushed(self, post_id: str) -> dict[str, str]:
        stored = self._client.hgetall(keys.NOT_PUSHED + post_id)
        return {name.decode(): codec.decode_said(reason.decode()) for name, reason in stored.items()}

    def _with_incidents(self, threads: Collection[Thread]) -> list[Thread]:
        """One whose incidents have all gone on elsewhere, or been forgotten, is left out."""
        for thread in threads:
            thread.attach(list(self.incidents_by_id(thread.incident_ids).values()))
        return [thread for thread in threads if thread.incidents]

    def _readable(self, kind: type[T], stored_by_id: Mapping[str, bytes | None]) -> list[T]:
        records = []
        for record_id, stored in stored_by_id.items():
            if record := codec.decode_or_none(kind, stored):
                records.append(record)
            elif stored is not None:
                unreadable.show_to_route_worker(self._client, record_id)
        return records


def _arrival(position: bytes) -> float:
    """A position in a stream starts with its time in milliseconds."""
    return int(position.partition(b"-")[0]) / 1000
