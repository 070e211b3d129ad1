"""In a storm, most events only repeat one of the same turn. They are gathered here, and counted together."""

from typing import NamedTuple

from notif_router.incidents.cases import counting
from notif_router.incidents.desk import Desk
from notif_router.model.events import Event
from notif_router.model.incidents.case import Case, Place
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.outcome import Outcome
from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import Destination


class _Run(NamedTuple):
    thread: Thread
    incident: Incident
    case: Case
    outcome: Outcome
    events: list[Event]


class Repeats:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._runs: dict[tuple[str, Place], _Run] = {}

    def expect(self, thread: Thread, incident: Incident, case: Case, outcome: Outcome) -> None:
        """Not where the next event could fare otherwise than this one."""
        if not (thread.is_pending or self._desk.table.inhibit or self._desk.holds.may_hold(case.rule)):
            self._runs[incident.id, case.place] = _Run(thread, incident, case, outcome, [])

    def take(self, event: Event, destination: Destination, key: str, place: Place) -> Outcome | None:
        """None for an event that is more than a repeat."""
        run = self._runs.get((key, place))
        if run is None:
            return None
        if destination is run.case.destination and not event.lasts:
            run.events.append(event)
            return run.outcome
        self._count(self._runs.pop((key, place)))
        return None

    def count_all(self) -> None:
        """Before anything else may change their cases."""
        while self._runs:
            self._count(self._runs.popitem()[1])

    def _count(self, run: _Run) -> None:
        if run.events:
            counting.count_repeats(self._desk, run.thread, run.incident, run.case, run.events)
