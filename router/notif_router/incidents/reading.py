"""What one turn reads before it decides. Each read may show what must be read next."""

from collections.abc import Collection, Sequence
from typing import Protocol

from notif_router.incidents.batch import Prefetched, Routed, Situation
from notif_router.incidents.crowding import crowded_ids, share_of
from notif_router.incidents.recovery import Caller, RecentCalls, caller_of
from notif_router.incidents.targets import command_targets
from notif_router.model.command import Command
from notif_router.model.incident import Incident
from notif_router.routing.table import RoutingTable


class Reader(Protocol):
    def seen_and_incidents(
        self, event_ids: Sequence[str], incident_ids: Collection[str]
    ) -> tuple[frozenset[str], dict[str, Incident | None]]:
        """Those of the events that were routed before, and the incidents. One that does not exist is None."""

    def recent_calls(self, callers: Collection[Caller]) -> dict[Caller, RecentCalls]:
        """Of the callers that telemetry has heard from."""

    def reserve(self, shares: Collection[str]) -> dict[str, int]:
        """The live incidents in each share."""


def prefetch(
    inputs: Sequence[Routed | Command], situation: Situation, table: RoutingTable, reader: Reader
) -> Prefetched:
    events = [item for item in inputs if isinstance(item, Routed)]
    commands = [item for item in inputs if isinstance(item, Command)]
    targets = {key for command in commands for key in command_targets(command, situation, table)}
    ids = {key for routed in events for key in routed.incident_ids} | targets | _named_by_the_situation(situation)
    shares = set()
    if situation.live_incidents + sum(len(routed.incident_ids) for routed in events) >= situation.incident_cap:
        for routed in events:
            for destination in routed.routing.destinations:
                ids.update(crowded_ids(routed.event, destination))
                shares.add(share_of(routed.event, destination))

    seen, incidents = reader.seen_and_incidents([routed.event.id for routed in events], ids)
    twins = {twin for incident in filter(None, map(incidents.get, targets)) for twin in incident.twins}
    if unread := twins - incidents.keys():
        incidents |= reader.seen_and_incidents([], unread)[1]

    due = [incident.event for incident in filter(None, map(incidents.get, situation.timers))]
    callers = set(filter(None, map(caller_of, [*(routed.event for routed in events), *due])))
    calls = reader.recent_calls(callers) if callers else {}
    return Prefetched(incidents, seen, calls, reader.reserve(shares) if shares else {})


def _named_by_the_situation(situation: Situation) -> set[str]:
    ids = set(situation.timers)
    for hold in situation.holds:
        if hold.silence and hold.silence.incident:
            ids.add(hold.silence.incident)
    return ids
