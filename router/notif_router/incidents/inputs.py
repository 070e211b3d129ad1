"""What can happen to an incident."""

from typing import NamedTuple

from notif_router.incidents.recovery import RecentCalls
from notif_router.model.events import Event
from notif_router.model.rule import Destination, StoredStep


class HeldBy(NamedTuple):
    hold_id: str
    until: float
    is_quiet_hours: bool


class Occurred(NamedTuple):
    event: Event
    incident_id: str
    destination: Destination
    crowded: bool = False
    calls: RecentCalls | None = None
    hold: HeldBy | None = None
    reserve: str | None = None
    twins: tuple[str, ...] = ()


class Repeated(NamedTuple):
    """Several repeats that only raise the count. They give the same state as one `Occurred` for each."""

    times: list[float]
    calls: RecentCalls | None = None


class TimerFired(NamedTuple):
    # Every event that arrived before this time has been read.
    read_until: float
    # Its steps under the routing table in force.
    steps: tuple[StoredStep, ...]
    hold: HeldBy | None = None
    calls: RecentCalls | None = None


class Acknowledged(NamedTuple):
    by: str


class Resolved(NamedTuple):
    # None when a beat has come again.
    by: str | None


class Silenced(NamedTuple):
    """A silence of this incident has begun, or with no author has ended."""

    by: str | None
    until: float = 0


Input = Occurred | Repeated | Silenced | TimerFired | Acknowledged | Resolved
