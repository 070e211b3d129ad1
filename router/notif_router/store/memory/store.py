"""The route worker's side: `incidents.turn.Store`, with the beginning and the commit of a turn."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from notif_router import limits
from notif_router.incidents.turn import Changes, Situation
from notif_router.model.calls import Caller, RecentCalls
from notif_router.model.changes import ChangeLog
from notif_router.model.incidents.candidate import Candidate
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.memory import Memory
from notif_router.model.incidents.recovery import Recoveries
from notif_router.model.incidents.thread import Thread
from notif_router.model.jobs.job import Standing
from notif_router.model.posts.delivery import Delivery
from notif_router.model.posts.progress import Progress
from notif_router.store.memory.outbox import MemoryOutbox

K = TypeVar("K")
V = TypeVar("V")


class MemoryStore:
    def __init__(self, copy: Callable[[Any], Any] = lambda record: record) -> None:
        """Each record passes through `copy` as it is read. Tests send it through the codec there, as Redis would."""
        self.now = 0.0
        self.incident_cap = limits.OPEN_INCIDENTS
        self.all_incidents: dict[str, Incident] = {}
        self.all_threads: dict[str, Thread] = {}
        self.holds: dict[str, Hold] = {}
        self.calls: dict[Caller, RecentCalls] = {}
        self.all_change_logs: dict[str, ChangeLog] = {}
        self.all_memories: dict[str, Memory] = {}
        self.standings: dict[str, Standing] = {}
        self.outboxes: dict[str, MemoryOutbox] = {}
        self._copy = copy
        self._live: set[str] = set()
        self._candidates: dict[str, Sequence[Candidate]] = {}
        self._listed: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._held: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._recoveries: dict[str, Recoveries] = {}
        self._reserve: Counter[str] = Counter()
        self._timers: dict[str, float] = {}
        # It also holds times that have since been replaced. They are skipped.
        self._timer_heap: list[tuple[float, str]] = []

    def routed_before(self, event_ids: Collection[str]) -> Collection[str]:
        return ()

    def incidents(self, ids: Collection[str]) -> dict[str, Incident]:
        return self._some(self.all_incidents, ids)

    def threads(self, ids: Collection[str]) -> dict[str, Thread]:
        return self._some(self.all_threads, ids)

    def candidates(self, group_keys: Collection[str]) -> dict[str, Sequence[Candidate]]:
        return {key: self._candidates.get(key, ()) for key in group_keys}

    def recent_calls(self, callers: Collection[Caller]) -> dict[Caller, RecentCalls]:
        return {caller: self.calls[caller] for caller in callers if caller in self.calls}

    def reserve(self, shares: Collection[str]) -> dict[str, int]:
        return {share: self._reserve[share] for share in shares}

    def listed(self, recovery_keys: Collection[str]) -> dict[str, dict[str, str]]:
        return {key: dict(sorted(self._listed[key].items())) for key in recovery_keys}

    def recoveries(self, recovery_keys: Collection[str]) -> dict[str, Recoveries]:
        return self._some(self._recoveries, recovery_keys)

    def memories(self, incident_ids: Collection[str]) -> dict[str, Memory]:
        return self._some(self.all_memories, incident_ids)

    def change_logs(self, log_keys: Collection[str]) -> dict[str, ChangeLog]:
        return self._some(self.all_change_logs, log_keys)

    def job_standings(self, job_keys: Collection[str]) -> dict[str, Standing]:
        return self._some(self.standings, job_keys)

    def held_threads(self, hold_id: str, most: int) -> list[str]:
        ranks = self._held[hold_id]
        return heapq.nsmallest(most, ranks, key=lambda key: (-ranks[key], key))

    def progress(self, delivery_ids: Collection[str]) -> dict[str, Progress]:
        return {key: it.progress[key] for key in delivery_ids for it in self.outboxes.values() if key in it.progress}

    def next_timer_at(self) -> float:
        heap = self._timer_heap
        while heap and self._timers.get(heap[0][1]) != heap[0][0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else math.inf

    def fire_all_timers(self) -> None:
        for key, at in list(self._timers.items()):
            self._set_timer(key, min(at, self.now))

    def begin_turn(self) -> Situation:
        timers = []
        while self.next_timer_at() <= self.now:
            _, key = heapq.heappop(self._timer_heap)
            del self._timers[key]
            timers.append(key)
        return Situation(
            self.now, timers, list(map(self._copy, self.holds.values())), len(self._live), self.incident_cap
        )

    def commit(self, changes: Changes, deliveries: Iterable[Delivery]) -> None:
        if changes.fires_all_timers:
            self.fire_all_timers()
        for key, at in changes.timers.items():
            self._set_timer(key, at)
        for incident in changes.incidents:
            self.all_incidents[incident.id] = incident
            (self._live.add if incident.is_live else self._live.discard)(incident.id)
        self.all_threads.update((thread.id, thread) for thread in changes.threads)
        for (key, incident_id), digests in changes.listed.items():
            _put(self._listed[key], incident_id, digests)
        for (hold_id, thread_id), rank in changes.held.items():
            _put(self._held[hold_id], thread_id, rank)
        for hold_id, hold in changes.holds.items():
            _put(self.holds, hold_id, hold)
        self._candidates |= changes.candidates
        self._recoveries |= changes.recoveries
        self.all_change_logs |= changes.change_logs
        self.all_memories |= changes.memories
        self._reserve.update(changes.reserve)
        for delivery in deliveries:
            self.enqueue(delivery)

    def enqueue(self, delivery: Delivery) -> None:
        channel = delivery.channel
        if channel not in self.outboxes:
            self.outboxes[channel] = MemoryOutbox(channel, self, lambda: self.now, self.enqueue, self._copy)
        self.outboxes[channel].add(delivery)

    def _some(self, records: Mapping[str, V], keys: Collection[str]) -> dict[str, V]:
        return {key: self._copy(records[key]) for key in keys if key in records}

    def _set_timer(self, key: str, at: float | None) -> None:
        if at is not None and self._timers.get(key) != at:
            heapq.heappush(self._timer_heap, (at, key))
        _put(self._timers, key, at)


def _put(entries: dict[K, V], key: K, value: V | None) -> None:
    if value is None:
        entries.pop(key, None)
    else:
        entries[key] = value
