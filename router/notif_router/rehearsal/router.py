"""The whole router under one routing table, with a clock that jumps from one thing to the next."""

from collections.abc import Callable, Sequence

from notif_router.delivery.planner.policy import Policy
from notif_router.delivery.planner.queueing import deliveries_for
from notif_router.incidents.batch import Changes, Routed
from notif_router.incidents.reading import prefetch
from notif_router.incidents.turn import decide
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.rehearsal.channel import MemoryChannel
from notif_router.rehearsal.store import MemoryStore
from notif_router.routing.table import RoutingTable

# An incident's id, and when its episode began.
_Episode = tuple[str, float]


class MemoryRouter:
    def __init__(self, table: RoutingTable, policy_of: Callable[[RoutingTable, str], Policy]) -> None:
        self.table = table
        self.channels: dict[str, MemoryChannel] = {}
        # The events that made an incident critical by escalating it.
        self.escalating: set[str] = set()
        self._policy_of = policy_of
        self._store = MemoryStore()
        self._now = 0.0
        self._told_episodes: set[_Episode] = set()
        self._told_events: set[str] = set()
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
        for before, after in changes.revisions:
            has_escalated = after.severity_of_events and not (before and before.severity_of_events)
            if has_escalated and after.severity == "critical" and after.id in last_event_of:
                self.escalating.add(last_event_of[after.id])

    def run_until(self, end: float) -> None:
        """Fire each timer, and serve each channel, at its moment."""
        while (due := min([self._store.next_timer_at(), *(it.due_at for it in self.channels.values())])) < end:
            self._now = max(self._now, due)
            self._turn([])
        self._now = max(self._now, end)

    def has_told(self, event_id: str) -> bool:
        return event_id in self._told_events or not self._told_episodes.isdisjoint(self._waiting.get(event_id, ()))

    def _turn(self, batch: Sequence[Routed]) -> Changes:
        situation, changes = self._store.begin_turn(self._now), Changes()
        if batch or situation.timers:
            changes = decide(batch, situation, prefetch(batch, situation, self.table, self._store), self.table)
            self._store.commit(changes, self._now)
        self._told_episodes.update(_episode(it) for it in changes.incidents.values() if it.opened_at is not None)
        for delivery in deliveries_for(changes, self.table, self._now):
            if delivery.channel not in self.channels:
                policy = self._policy_of(self.table, delivery.channel)
                self.channels[delivery.channel] = MemoryChannel(delivery.channel, policy)
            self.channels[delivery.channel].add(delivery, self._now)
        for channel in self.channels.values():
            if channel.due_at <= self._now:
                channel.serve(self._now)
        return changes

    def _note(self, event_id: str, outcome: Outcome) -> None:
        incident = self._store.incidents.get(outcome.incident or "")
        if outcome.outcome == "held":
            # Quiet hours end by themselves, and then all that they held is told.
            is_told = outcome.reason == "quiet hours" and not (incident and incident.state == "pending")
        else:
            is_told = outcome.outcome == "queued"
        if is_told or (incident and incident.opened_at is not None):
            self._told_events.add(event_id)
        elif incident:
            self._waiting.setdefault(event_id, []).append(_episode(incident))


def _episode(incident: Incident) -> _Episode:
    return incident.id, incident.started_at
