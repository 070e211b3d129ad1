"""What can happen to an incident."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from notif_router.incidents.recent_calls import RecentCalls
from notif_router.model.events import Event
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.model.recovery import Recovery
from notif_router.model.rule import Destination, StoredStep


class HeldBy(NamedTuple):
    hold_id: str
    until: float
    is_quiet_hours: bool
    holder: str = ""
    # Of a silence.
    reason: str = ""

    @classmethod
    def of(cls, hold: Hold | None) -> Self | None:
        if hold is None:
            return None
        return cls(hold.id, hold.until, hold.is_quiet_hours, hold.holder, hold.silence.reason if hold.silence else "")


class Occurred(NamedTuple):
    event: Event
    incident_id: str
    destination: Destination
    crowded: bool = False
    calls: RecentCalls | None = None
    hold: HeldBy | None = None
    reserve: str | None = None
    twins: tuple[str, ...] = ()
    # For an incident: the group that it is in, or joins now.
    group: Incident | None = None
    # For a group: the member, which has counted the event already.
    member: Incident | None = None


class Repeated(NamedTuple):
    """Several repeats that only raise the count. They give the same state as one `Occurred` for each."""

    times: list[float]
    sources: dict[str, int]
    calls: RecentCalls | None = None
    member: Incident | None = None
    # A hold on the member alone keeps them back, so they bring the group no digest.
    is_held: bool = False
    # Of each event.
    fields: Sequence[Mapping[str, Any]] = ()


class TimerFired(NamedTuple):
    # Every event that arrived before this time has been read.
    read_until: float
    # Its steps under the routing table in force.
    steps: tuple[StoredStep, ...]
    hold: HeldBy | None = None
    calls: RecentCalls | None = None
    # For a member: it does not close as quiet before this.
    stays_until: float = 0


class Acknowledged(NamedTuple):
    by: str
    reason: str = ""


class Resolved(NamedTuple):
    # None when a beat has come again.
    by: str | None
    reason: str = ""


class Reopened(NamedTuple):
    """A person takes back its closing."""

    by: str


class Moved(NamedTuple):
    """Its channel's name was a mistake, which the routing file has mended."""

    channel: str
    destination: Destination


class Recovered(NamedTuple):
    recovery: Recovery
    hold: HeldBy | None = None


class Resent(NamedTuple):
    """A monitor has sent its alert again."""

    at: float


class CameBack(NamedTuple):
    """For a group whose members had all recovered: one of them fails again."""

    hold: HeldBy | None


class EndIsDue(NamedTuple):
    """The timer of an incident that has recovered, and whose closing post waits."""

    hold: HeldBy | None


class Silenced(NamedTuple):
    """A silence of this incident has begun or ended."""

    hold: Hold
    has_ended: bool
    # Of its silences that are now in force, the one that lasts longest.
    longest: Hold | None


class JoinedGroup(NamedTuple):
    group: Incident


class GroupMoved(NamedTuple):
    """The member's group was opened, escalated, acknowledged or resolved, or its record is gone."""

    group: Incident | None


class MemberJoined(NamedTuple):
    member: Incident
    # It was a member in its last episode too.
    is_back: bool
    # Its events so far that the group has yet to count, by source.
    earlier: dict[str, int]


class MemberReopened(NamedTuple):
    member: Incident


class MemberReleased(NamedTuple):
    member: Incident
    held_events: int


class MemberClosed(NamedTuple):
    member: Incident
    # The hold on the group, if the member's sender has said that it is over.
    hold: HeldBy | None = None


OfAGroup = JoinedGroup | GroupMoved | MemberJoined | MemberReopened | MemberReleased | MemberClosed
OfASender = Recovered | Resent | CameBack | EndIsDue
OfAPerson = Acknowledged | Resolved | Reopened | Silenced | Moved
Input = Occurred | Repeated | TimerFired | OfAPerson | OfAGroup | OfASender
