"""What Redis keeps for the route worker, kept in memory instead."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from notif_router.incidents.batch import Changes, Situation
from notif_router.incidents.recent_calls import Caller, RecentCalls
from notif_router.incidents.timers import next_timer
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.model.recovery import Recoveries
from notif_router.model.roster import Sighting


class MemoryStore:
    """The `Reader` of `incidents.reading`, with the commit of a turn."""

    def __init__(self) -> None:
        self.incidents: dict[str, Incident] = {}
        self._holds: dict[str, Hold] = {}
        self._live: set[str] = set()
        self._sightings: dict[str, Sequence[Sighting]] = {}
        self._listed: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._recoveries: dict[str, Recoveries] = {}
        self._reserve: Counter[str] = Counter()
        # By the id of a group or a hold: the incidents whose timers fire when it moves or ends.
        self._followers: defaultdict[str, set[str]] = defaultdict(set)
        self._timers: dict[str, float] = {}
        # It also holds times that have since been replaced. They are skipped.
        self._timer_heap: list[tuple[float, str]] = []

    def seen_and_incidents(
        self, event_ids: Sequence[str], incident_ids: Collection[str]
    ) -> tuple[frozenset[str], dict[str, Incident | None]]:
        return frozenset(), {key: self.incidents.get(key) for key in incident_ids}

    def sightings(self, sign_keys: Collection[str]) -> dict[str, Sequence[Sighting]]:
        return {key: self._sightings.get(key, ()) for key in sign_keys}

    def recent_calls(self, callers: Collection[Caller]) -> dict[Caller, RecentCalls]:
        return {}

    def reserve(self, shares: Collection[str]) -> dict[str, int]:
        return {share: self._reserve[share] for share in shares}

    def listed(self, origins: Collection[str]) -> dict[str, dict[str, str]]:
        return {origin: self._listed[origin] for origin in origins}

    def recoveries(self, origins: Collection[str]) -> dict[str, Recoveries]:
        return {origin: self._recoveries[origin] for origin in origins if origin in self._recoveries}

    def next_timer_at(self) -> float:
        heap = self._timer_heap
        while heap and self._timers.get(heap[0][1]) != heap[0][0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else math.inf

    def begin_turn(self, now: float) -> Situation:
        timers = []
        while self.next_timer_at() <= now:
            _, key = heapq.heappop(self._timer_heap)
            del self._timers[key]
            timers.append(key)
        return Situation(now, timers, list(self._holds.values()), len(self._live))

    def commit(self, changes: Changes, now: float) -> None:
        for incident in changes.incidents.values():
            self._save(incident)
        for hold_id, hold in changes.holds.items():
            self._set_timer(hold_id, hold.next_timer(now) if hold else None)
            if hold:
                self._holds[hold_id] = hold
            else:
                self._holds.pop(hold_id, None)
        for leader in (*changes.moved_groups, *(hold.id for hold in changes.ended_holds)):
            for key in self._followers[leader] & self._timers.keys():
                self._set_timer(key, now)
        for origin, key, marks in changes.listings:
            if marks is None:
                self._listed[origin].pop(key, None)
            else:
                self._listed[origin][key] = marks
        self._sightings |= changes.sightings
        self._recoveries |= changes.recoveries
        self._reserve.update(changes.reserve)

    def _save(self, incident: Incident) -> None:
        # An edit is no post, so the timer that would only bring a count up to date is spared.
        self.incidents[incident.id] = incident = incident.changed(revised_count=incident.count)
        self._set_timer(incident.id, next_timer(incident))
        if incident.is_live and not incident.is_group:
            self._live.add(incident.id)
        else:
            self._live.discard(incident.id)
        for leader in filter(None, (incident.group, incident.held_by)):
            self._followers[leader].add(incident.id)

    def _set_timer(self, key: str, at: float | None) -> None:
        if at is None:
            self._timers.pop(key, None)
        elif self._timers.get(key) != at:
            self._timers[key] = at
            heapq.heappush(self._timer_heap, (at, key))
