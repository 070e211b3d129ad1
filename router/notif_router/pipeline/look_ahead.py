"""Take criticals out of a long backlog. Only the routing table knows them all, so producers cannot mark them."""

import time
from collections import Counter

from notif_router.model.events import Event
from notif_router.routing.table import RoutingTable
from notif_router.store import codec, keys
from notif_router.store.routing.turns import Batch, Entry, Turns

# Looking ahead reads each event twice. A backlog that is gone within this time is not worth it.
_LONGEST_WAIT = 2.0
_SECONDS_PER_TURN = 0.5
# For each source and event name. A flood of criticals stays in the backlog, or it would only move there.
_MOST_CRITICALS = 1000
_MOST_THAT_MAY_ESCALATE = 20
_MOST_COUNTED = 50_000
_START = b"0-0"


class LookAhead:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._seen_until = {keys.URGENT: _START, keys.EVENTS: _START}
        self._moved: Counter[tuple[str, str, bool]] = Counter()

    def after_turn(self, batch: Batch, table: RoutingTable, seconds: float) -> None:
        """`seconds` is how long the turn took. Raises LeaseLostError."""
        read = sum(entry.stream != keys.FIRST for entry in batch.entries)
        still_unread = batch.unread - read
        if still_unread <= 0 or len(self._moved) > _MOST_COUNTED:
            self._moved.clear()
        is_long = still_unread * seconds > _LONGEST_WAIT * max(len(batch.entries), 1)
        if is_long or batch.is_paused:
            self._look(table)

    def _look(self, table: RoutingTable) -> None:
        streams = [keys.URGENT, keys.EVENTS] if table.can_make_critical else [keys.URGENT]
        until = time.monotonic() + _SECONDS_PER_TURN
        while streams and time.monotonic() < until:
            found = []
            for stream in list(streams):
                entries = self._turns.look_ahead(stream, self._seen_until[stream])
                if entries:
                    self._seen_until[stream] = entries[-1].position
                else:
                    streams.remove(stream)
                found += [entry for entry in entries if self._goes_first(entry, table)]
            if found:
                self._turns.move_to_front(found)
                return

    def _goes_first(self, entry: Entry, table: RoutingTable) -> bool:
        event = codec.decode_or_none(Event, entry.payload) if entry.kind == b"event" else None
        if event is None:
            return False
        routing = table.route(event)
        is_critical = routing.is_critical
        if not is_critical and not routing.may_escalate_to_critical:
            return False
        kind = event.source, event.event, is_critical
        self._moved[kind] += 1
        return self._moved[kind] <= (_MOST_CRITICALS if is_critical else _MOST_THAT_MAY_ESCALATE)
