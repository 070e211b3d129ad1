"""How two routing tables place the same events."""

from collections import Counter
from typing import NamedTuple

from notif_router.model.events import Event
from notif_router.routing.table import Routing

# Each channel that an event goes to, with its severity there.
Places = tuple[tuple[str, str], ...]


class Change(NamedTuple):
    event: str
    source: str
    before: Places
    after: Places
    dropped_by: str | None

    @property
    def kind(self) -> str:
        if not self.after:
            return "dropped"
        if not self.before:
            return "no longer dropped"
        return "severity" if dict(self.before).keys() == dict(self.after).keys() else "channel"


class Differences:
    def __init__(self) -> None:
        self.changes: Counter[Change] = Counter()
        self.latest: dict[Change, Event] = {}
        # Of the new table.
        self.matched_routes: set[str] = set()

    def add(self, event: Event, before: Routing, after: Routing) -> None:
        self.matched_routes.update(after.routes)
        old, new = _places(before), _places(after)
        if old != new:
            change = Change(event.event, event.source, old, new, after.dropped_by)
            self.changes[change] += 1
            self.latest[change] = event


def _places(routing: Routing) -> Places:
    return tuple(sorted((place.channel, place.rule.severity) for place in routing.destinations))
