"""All that one turn has in hand. A record is read when it is first needed, and written if it has changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from notif_router.incidents.cases.failures import listings_of
from notif_router.incidents.holds.active import Holds
from notif_router.incidents.threads import clock, rerouting
from notif_router.incidents.turn import Changes, Situation, Store
from notif_router.model.calls import RecentCalls, caller_of
from notif_router.model.events import Event
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import Thread
from notif_router.routing.table import RoutingTable
from notif_router.support.on_demand import OnDemand


class _AsRead(NamedTuple):
    values: object = None
    is_live: bool = False
    wording: object = None


class Desk:
    def __init__(self, situation: Situation, store: Store, table: RoutingTable) -> None:
        self.now = situation.now
        self.situation = situation
        self.store = store
        self.table = table
        self.changes = Changes()
        self.holds = Holds(situation.holds, table, situation.now)
        self.incidents = OnDemand(self._read_incidents)
        self.stored_threads = OnDemand(store.threads)
        self.candidates = OnDemand(store.candidates)
        self.calls = OnDemand(store.recent_calls)
        self.reserve = OnDemand(store.reserve)
        self.listed = OnDemand(store.listed)
        self.recoveries = OnDemand(store.recoveries)
        self.change_logs = OnDemand(store.change_logs)
        self.memories = OnDemand(store.memories)
        self.jobs = OnDemand(store.job_standings)
        # Each is settled when the turn ends.
        self.threads: dict[str, Thread] = {}
        # By recovery key: the incidents that have failed in this turn, which the store has yet to list.
        self.just_failed: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self.live_incidents = situation.live_incidents
        self._incidents_as_read: dict[str, _AsRead] = {}
        self._threads_as_read: dict[str, object] = {}

    def thread(self, thread_id: str) -> Thread | None:
        """With its incidents, under the routing table in force."""
        if thread_id in self.threads:
            return self.threads[thread_id]
        thread = self.stored_threads.get(thread_id)
        if thread is None:
            return None
        self.threads[thread_id] = thread
        thread.attach(self.incidents.existing(thread.incident_ids))
        self._threads_as_read[thread_id] = tuple(vars(thread).values())
        clock.mend_if_set_back(thread, self.now)
        if thread.table != self.table.digest:
            rerouting.take_rules_in_force(thread, self.table)
            self.changes.reworded.update(thread.incident_ids)
        return thread

    def thread_of(self, incident: Incident) -> Thread | None:
        """A live incident whose thread's record is lost is posted anew."""
        thread = self.thread(incident.thread)
        if thread or not incident.is_live:
            return thread
        incident.episode, incident.started_at = incident.episode + 1, self.now
        for case in incident.cases:
            case.opened_at = None
            case.set_news("new", self.now)
        thread = self.begin_thread(incident)
        thread.count = incident.count
        return thread

    def thread_named(self, key: str) -> Thread | None:
        """By its own id, or by that of one of its incidents."""
        incident = self.incidents.get(key) if key.startswith("inc-") else None
        return self.thread_of(incident) if incident else self.thread(key)

    def calls_around(self, event: Event) -> RecentCalls | None:
        """Those of the source and the model that this event is about."""
        caller = caller_of(event)
        return self.calls.get(caller) if caller else None

    def begin_thread(self, incident: Incident) -> Thread:
        thread = Thread.begun_by(incident, incident.cases[0].destination.channel, self.now)
        thread.table = self.table.digest
        self.threads[thread.id] = thread
        return thread

    def begin_episode(self, incident: Incident) -> None:
        if previous := self.incidents.get(incident.id):
            self.changes.past_episodes.append(previous)
            self._account_for(previous, was_live=self._incidents_as_read.pop(incident.id, _AsRead()).is_live)
        self.incidents.known[incident.id] = incident

    def rewrite(self, incident_id: str) -> None:
        """Though it has not changed, since `replay` has put its record back and no list has it."""
        self._incidents_as_read.pop(incident_id, None)

    def note_what_changed(self) -> None:
        for thread in self.threads.values():
            if tuple(vars(thread).values()) != self._threads_as_read.get(thread.id):
                self.changes.threads.append(thread)
        for incident in filter(None, self.incidents.known.values()):
            as_read = self._incidents_as_read.get(incident.id, _AsRead())
            if _values(incident) != as_read.values or incident.id in self.changes.reworded:
                self.changes.incidents.append(incident)
                self._account_for(incident, was_live=as_read.is_live)
                if _wording(incident) != as_read.wording:
                    self.changes.reworded.add(incident.id)

    def _account_for(self, incident: Incident, *, was_live: bool) -> None:
        self.changes.listed |= listings_of(incident)
        if incident.reserve:
            self.changes.reserve[incident.reserve] += incident.is_live - was_live

    def _read_incidents(self, ids: Collection[str]) -> Mapping[str, Incident]:
        incidents = self.store.incidents(ids)
        for key, incident in incidents.items():
            self._incidents_as_read[key] = _AsRead(_values(incident), incident.is_live, _wording(incident))
        return incidents


def _values(incident: Incident) -> object:
    """A list or a dict of a record changes in place only together with a count."""
    return [tuple(vars(record).values()) for record in (incident, *incident.cases)]


def _wording(incident: Incident) -> object:
    return incident.group, [(it.event.id, it.shown_severity, it.acknowledgement, it.end) for it in incident.cases]
