"""How two routing tables place the same events."""

from collections import Counter, defaultdict
from typing import NamedTuple

from notif_router.incidents.fingerprint.identity import coarse_fingerprint
from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.model.events import Event
from notif_router.routing.table import Routing

# Each channel that an event goes to, with its severity there.
Places = tuple[tuple[str, str], ...]

# For one change of one source's event. Its further causes are counted together.
_MOST_CAUSES = 5
# Reading a cause is slow. Past so many different texts, an event is known by its name, source and fields alone.
_MOST_TEXTS_READ = 20_000


class Change(NamedTuple):
    event: str
    source: str
    before: Places
    after: Places
    dropped_by: str | None
    # Only criticals are told apart by it.
    cause: str = ""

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
        self._causes: defaultdict[Change, set[str]] = defaultdict(set)
        self._masked_texts: dict[tuple[str, str], str] = {}
        # Of the new table.
        self.matched_routes: set[str] = set()

    def add(self, event: Event, before: Routing, after: Routing) -> None:
        self.matched_routes.update(after.routes)
        old, new = _places(before), _places(after)
        if old == new:
            return
        change = Change(event.event, event.source, old, new, after.dropped_by)
        if before.is_critical or after.is_critical:
            change = self._with_cause(change, self.cause_of(event))
        self.changes[change] += 1
        self.latest[change] = event

    def cause_of(self, event: Event) -> str:
        """The same for events that differ only by a number, a time or an id."""
        texts = event.message, event.error
        if texts not in self._masked_texts and len(self._masked_texts) < _MOST_TEXTS_READ:
            self._masked_texts[texts] = mask_variable_parts(event.cause)
        return coarse_fingerprint(event) + "\0" + self._masked_texts.get(texts, "")

    def _with_cause(self, change: Change, cause: str) -> Change:
        known = self._causes[change]
        if cause not in known and len(known) >= _MOST_CAUSES:
            return change
        known.add(cause)
        return change._replace(cause=cause)


def _places(routing: Routing) -> Places:
    return tuple(sorted((place.channel, place.rule.severity) for place in routing.destinations))
