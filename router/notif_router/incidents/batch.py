"""What goes into one turn of the route worker, and what comes out."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from notif_router import limits
from notif_router.incidents.groups.signs import Sign
from notif_router.incidents.origins import Listing
from notif_router.incidents.recent_calls import Caller, RecentCalls
from notif_router.model.delivery import Single
from notif_router.model.events import Event
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.model.recovery import Recoveries
from notif_router.model.roster import Sighting
from notif_router.routing.table import Routing


class Routed(NamedTuple):
    """An event, its destinations, and the incident that it belongs to at each."""

    event: Event
    routing: Routing
    incident_ids: list[str]


@dataclass(frozen=True)
class Situation:
    """How things stand as a turn begins."""

    now: float
    # The ids of the incidents and holds whose time has come.
    timers: Sequence[str] = ()
    holds: Sequence[Hold] = ()
    live_incidents: int = 0
    incident_cap: int = limits.OPEN_INCIDENTS
    # When the oldest event that this turn leaves unread arrived.
    read_until: float = math.inf
    # Those that any routing table has named. It is filled in only for a turn that has a command.
    known_channels: Sequence[str] = ()


@dataclass(frozen=True)
class Prefetched:
    """What was read from the store for one batch. An incident that was looked for and does not exist is None."""

    incidents: Mapping[str, Incident | None]
    seen_event_ids: frozenset[str] = frozenset()
    calls: Mapping[Caller, RecentCalls] = field(default_factory=dict)
    # The live incidents in each share of the reserve. It is read only near the cap.
    reserve: Mapping[str, int] = field(default_factory=dict)
    # By the id of each incident that may look for a group.
    signs: Mapping[str, Sequence[Sign]] = field(default_factory=dict)
    # By the key of each of those signs.
    sightings: Mapping[str, Sequence[Sighting]] = field(default_factory=dict)
    # By the id of each recovery: the incidents that it may end.
    may_end: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The ids of the recoveries that may end more incidents than one turn takes.
    may_end_more: frozenset[str] = frozenset()
    # By origin, where it has any.
    recoveries: Mapping[str, Recoveries] = field(default_factory=dict)


class NotPrefetchedError(Exception):
    """A bug: taking the incident for absent would overwrite the stored one."""


class Revision(NamedTuple):
    """One episode of an incident, before and after the turn. `before` is None for an episode that began in it."""

    before: Incident | None
    after: Incident


@dataclass
class Changes:
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)
    # By command id: None when it was carried out, else why not.
    replies: dict[str, str | None] = field(default_factory=dict)
    incidents: dict[str, Incident] = field(default_factory=dict)
    holds: dict[str, Hold | None] = field(default_factory=dict)

    sightings: dict[str, Sequence[Sighting]] = field(default_factory=dict)
    # The members of these groups have their timers fired, so that they follow.
    moved_groups: list[str] = field(default_factory=list)
    past_episodes: list[Incident] = field(default_factory=list)
    reworded: set[str] = field(default_factory=set)
    listings: list[Listing] = field(default_factory=list)
    recoveries: dict[str, Recoveries] = field(default_factory=dict)
    # Recoveries that have more to end, for the next turn.
    unfinished: list[Event] = field(default_factory=list)

    # What the planner makes deliveries of.
    revisions: list[Revision] = field(default_factory=list)
    singles: list[Single] = field(default_factory=list)
    ended_holds: list[Hold] = field(default_factory=list)
    # Messages for a channel that the routing file does not name, each with the reason.
    misdirected: list[tuple[Single, str]] = field(default_factory=list)

    # By share of the reserve: how many more live incidents it has, or fewer.
    reserve: Counter[str] = field(default_factory=Counter)
    duplicates: int = 0
    # Events that were grouped coarsely because too many incidents are open.
    crowded: int = 0
