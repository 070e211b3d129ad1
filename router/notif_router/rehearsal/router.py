"""The whole router under one routing table, with a clock that jumps from one thing to the next."""

from collections.abc import Callable, Sequence

from notif_router.delivery.planner.policy import Policy
from notif_router.delivery.planner.queueing import deliveries_for
from notif_router.incidents.decide import decide
from notif_router.incidents.turn import Changes, Routed
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.outcome import Outcome
from notif_router.rehearsal.channel import CountingChannel
from notif_router.routing.table import RoutingTable
from notif_router.store.memory.store import MemoryStore
from notif_router.support.phrases import Phrase

# An incident's id, and when its episode began.
_Episode = tuple[str, float]


class MemoryRouter:
    def __init__(self, table: RoutingTable, policy_of: Callable[[RoutingTable, str], Policy]) -> None:
        self.table = table
        self.channels: dict[str, CountingChannel] = {}
        # The events that made an incident critical by escalating it.
        self.escalating: set[str] = set()
        self._policy_of = policy_of
        self._store = MemoryStore()
        self._told_episodes: set[_Episode] = set()
        self._told_events: set[str] = set()
        self._inhibited: set[_Episode] = set()
        # The events whose incidents had not been posted when they came.
        self._waiting: dict[str, list[_Episode]] = {}

    def take(self, batch: Sequence[Routed], now: float) -> None:
        self.run_until(now)
        changes = self._turn(batch)
        last_event_of = {}
        for event_id, outcomes in changes.outcomes.items():
            for outcome in outcomes:
                self._note(event_id, outcome)
                last_event_of[outcome.group or outcome.incident] = event_id
        for snapshot, *_ in changes.revisions:
            has_escalated = any(it.kind == "escalation" and it.revision == snapshot.revision for it in snapshot.alarms)
            if has_escalated and snapshot.is_critical_by_escalation and snapshot.id in last_event_of:
                self.escalating.add(last_event_of[snapshot.id])

    def run_until(self, end: float) -> None:
        """Fire each timer, and serve each channel, at its moment."""
        store = self._store
        while (due := min([store.next_timer_at(), *(outbox.due_at for outbox in store.outboxes.values())])) < end:
            store.now = max(store.now, due)
            self._turn([])
        store.now = max(store.now, end)

    def has_told(self, event_id: str) -> bool:
        return event_id in self._told_events or not self._told_episodes.isdisjoint(self._waiting.get(event_id, ()))

    def has_inhibited(self, event_id: str) -> bool:
        return not self._inhibited.isdisjoint(self._waiting.get(event_id, ()))

    def _turn(self, batch: Sequence[Routed]) -> Changes:
        store, situation, changes = self._store, self._store.begin_turn(), Changes()
        if batch or situation.timers:
            changes = decide(batch, situation, store, self.table)
            store.commit(changes, deliveries_for(changes, self.table, store.now))
        self._told_episodes.update(_episode(incident) for incident in changes.incidents if _is_shown(incident))
        for name, outbox in store.outboxes.items():
            if name not in self.channels:
                self.channels[name] = CountingChannel(outbox, self._policy_of(self.table, name))
            if outbox.due_at <= store.now:
                self.channels[name].serve()
        return changes

    def _note(self, event_id: str, outcome: Outcome) -> None:
        incident = self._store.all_incidents.get(outcome.incident or "")
        if outcome.outcome == "held":
            # Quiet hours end by themselves, and then all that they held is told.
            is_pending = incident is not None and self._store.all_threads[incident.thread].is_pending
            is_told = outcome.reason == Phrase("quiet hours") and not is_pending
            if incident and not (is_told or is_pending):
                self._inhibited.add(_episode(incident))
        else:
            is_told = outcome.outcome == "queued"
        if is_told or (incident and _is_shown(incident)):
            self._told_events.add(event_id)
        elif incident:
            self._waiting.setdefault(event_id, []).append(_episode(incident))


def _is_shown(incident: Incident) -> bool:
    return any(case.is_shown for case in incident.cases)


def _episode(incident: Incident) -> _Episode:
    return incident.id, incident.started_at
