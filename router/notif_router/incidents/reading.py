"""What one turn reads before it decides. Each read may show what must be read next."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

from notif_router.incidents.batch import Prefetched, Routed, Situation
from notif_router.incidents.cases import has_marks
from notif_router.incidents.crowding import crowded_ids, share_of
from notif_router.incidents.groups.finding import candidates
from notif_router.incidents.groups.signs import Sign, may_gather, signs_of
from notif_router.incidents.origins import origin_named_by, origins_of, recovery_of
from notif_router.incidents.recent_calls import Caller, RecentCalls, caller_of
from notif_router.incidents.targets import command_targets
from notif_router.model.command import Command
from notif_router.model.events import Event
from notif_router.model.incident import Incident
from notif_router.model.recovery import Recoveries
from notif_router.model.roster import Sighting
from notif_router.model.rule import Destination
from notif_router.routing.table import RoutingTable

# More would make a turn outlast its lease.
_MOST_ENDED_AT_ONCE = 1000


class Reader(Protocol):
    def seen_and_incidents(
        self, event_ids: Sequence[str], incident_ids: Collection[str]
    ) -> tuple[frozenset[str], dict[str, Incident | None]]:
        """Those of the events that were routed before, and the incidents. One that does not exist is None."""

    def sightings(self, sign_keys: Collection[str]) -> dict[str, Sequence[Sighting]]:
        """The latest incidents that showed each of these signs."""

    def recent_calls(self, callers: Collection[Caller]) -> dict[Caller, RecentCalls]:
        """Of the callers that telemetry has heard from."""

    def reserve(self, shares: Collection[str]) -> dict[str, int]:
        """The live incidents in each share."""

    def listed(self, origins: Collection[str]) -> dict[str, dict[str, str]]:
        """By origin: its live incidents, each with its marks."""

    def recoveries(self, origins: Collection[str]) -> dict[str, Recoveries]:
        """Of the origins that have any."""


def prefetch(
    inputs: Sequence[Routed | Command], situation: Situation, table: RoutingTable, reader: Reader
) -> Prefetched:
    events = [item for item in inputs if isinstance(item, Routed)]
    commands = [item for item in inputs if isinstance(item, Command)]
    targets = {key for command in commands for key in command_targets(command, situation, table)}
    ids = {key for routed in events for key in routed.incident_ids} | targets | _named_by_the_situation(situation)
    recoveries = [routed.event for routed in events if routed.event.recovered]
    named = _named_by_recoveries(recoveries, events, reader) if recoveries else {}
    may_end = {event_id: keys[:_MOST_ENDED_AT_ONCE] for event_id, keys in named.items()}
    may_end_more = frozenset(event_id for event_id, keys in named.items() if len(keys) > _MOST_ENDED_AT_ONCE)
    ids.update(*may_end.values())
    shares = set()
    if situation.live_incidents + sum(len(routed.incident_ids) for routed in events) >= situation.incident_cap:
        for routed in events:
            for destination in routed.routing.destinations:
                ids.update(crowded_ids(routed.event, destination))
                shares.add(share_of(routed.event, destination))

    seen, incidents = reader.seen_and_incidents([routed.event.id for routed in events], ids)
    _read_with_groups([], incidents, reader)
    targets |= {incident.group for incident in filter(None, map(incidents.get, targets)) if incident.group}
    twins = [twin for incident in filter(None, map(incidents.get, targets)) for twin in incident.twins]
    _read_with_groups(twins, incidents, reader)

    signs = _signs_of_newcomers(events, situation, incidents, may_close=bool(commands or recoveries))
    sightings = reader.sightings({sign.key for its_signs in signs.values() for sign in its_signs}) if signs else {}
    _read_with_groups([key for it in signs.values() for key in candidates(it, sightings)], incidents, reader)

    due = [incident.event for incident in filter(None, map(incidents.get, situation.timers))]
    callers = set(filter(None, map(caller_of, [*(routed.event for routed in events), *due])))
    calls = reader.recent_calls(callers) if callers else {}
    reserve = reader.reserve(shares) if shares else {}
    origins = _origins_to_recall(events, recoveries, signs)
    recalled = reader.recoveries(origins) if origins else {}
    return Prefetched(incidents, seen, calls, reserve, signs, sightings, may_end, may_end_more, recalled)


def _named_by_recoveries(recoveries: Sequence[Event], events: Sequence[Routed], reader: Reader) -> dict[str, list[str]]:
    """By the id of each recovery. The incidents that this batch may open are not listed yet, and come first."""
    listed = reader.listed({origin_named_by(event) for event in recoveries})
    of_this_batch: dict[str, list[str]] = {origin: [] for origin in listed}
    for routed in events:
        for origin in of_this_batch.keys() & origins_of(routed.event):
            of_this_batch[origin] += routed.incident_ids
    named = {}
    for event in recoveries:
        origin, wanted = origin_named_by(event), recovery_of(event).marks
        agreeing = [key for key, marks in listed[origin].items() if has_marks(marks, wanted)]
        named[event.id] = list(dict.fromkeys(of_this_batch[origin] + agreeing))
    return named


def _origins_to_recall(events: Sequence[Routed], recoveries: Sequence[Event], newcomers: Collection[str]) -> set[str]:
    """A failure that begins an incident may have been overtaken by its recovery."""
    origins = {origin_named_by(event) for event in recoveries}
    for routed in events if newcomers else ():
        if any(key in newcomers for key in routed.incident_ids):
            origins.update(origins_of(routed.event))
    return origins


def _read_with_groups(ids: Iterable[str], incidents: dict[str, Incident | None], reader: Reader) -> None:
    """Add these to `incidents`, and then the group of each that is there."""
    if unread := set(ids) - incidents.keys():
        incidents |= reader.seen_and_incidents([], unread)[1]
    if unread := {incident.group for incident in incidents.values() if incident and incident.group} - incidents.keys():
        incidents |= reader.seen_and_incidents([], unread)[1]


def _signs_of_newcomers(
    events: Sequence[Routed], situation: Situation, incidents: Mapping[str, Incident | None], *, may_close: bool
) -> dict[str, list[Sign]]:
    """Of each incident that may look for a group in this turn."""
    places: dict[str, tuple[Event, Destination]] = {}
    # A command or a recovery may close an incident before its event opens it again.
    placed = set() if may_close else {key for key, it in incidents.items() if _has_its_place(it, incidents)}
    for routed in reversed(events):
        if placed.issuperset(routed.incident_ids):
            continue
        for key, destination in zip(routed.incident_ids, routed.routing.destinations, strict=True):
            # An event that is its own post opens an incident only if its fault lasts.
            if destination.rule.fold or routed.event.ongoing:
                places[key] = routed.event, destination
    for incident in filter(None, map(incidents.get, situation.timers)):
        if incident.held_by:
            places.setdefault(incident.id, (incident.event, incident.destination))

    return {
        key: signs_of(event, destination) if may_gather(event, destination) else []
        for key, (event, destination) in places.items()
        if key not in placed
    }


def _has_its_place(incident: Incident | None, incidents: Mapping[str, Incident | None]) -> bool:
    if incident is None or not incident.is_live:
        return False
    if incident.group is None:
        return incident.is_group or incident.opened_at is not None
    group = incidents[incident.group]
    return group is not None and group.is_live


def _named_by_the_situation(situation: Situation) -> set[str]:
    ids = set(situation.timers)
    for hold in situation.holds:
        if hold.silence and hold.silence.incident:
            ids.add(hold.silence.incident)
        if hold.inhibition and hold.id in situation.timers:
            ids.update(hold.inhibition.causes)
    return ids
