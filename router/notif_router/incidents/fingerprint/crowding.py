"""What becomes of a new fault once the cap on live incidents is reached.

Past the cap lies a reserve, of which each source has a share. So a source that has filled the cap takes nothing
from the others. Criticals have shares of their own, and more room.
"""

from notif_router.incidents.fingerprint.identity import coarse_fingerprint, incident_id
from notif_router.model.events import Event
from notif_router.model.rule import Destination

# Each is a multiple of the cap.
_SHARE_OF_ONE_SOURCE = 0.01
_COARSE_UNTIL = 1.05
_RESERVE_UNTIL = 1.25
_CRITICAL_RESERVE_UNTIL = 1.35


def share_of(event: Event, destination: Destination) -> str:
    kind = "critical" if destination.rule.severity == "critical" else "other"
    return f"{kind} {event.source}"


def reserve_has_room(destination: Destination, in_share: int, live: int, cap: int) -> bool:
    until = _CRITICAL_RESERVE_UNTIL if destination.rule.severity == "critical" else _RESERVE_UNTIL
    return in_share < cap * _SHARE_OF_ONE_SOURCE and live < cap * until


def has_room_for_coarse(live: int, cap: int) -> bool:
    return live < cap * _COARSE_UNTIL


def crowded_ids(event: Event, destination: Destination) -> tuple[str, str]:
    """The incidents that take an event past the reserve: one for its kind of fault, then one for all."""
    channel, severity = destination.channel, destination.rule.severity
    coarse = incident_id(channel, f"crowded\0{severity}\0{coarse_fingerprint(event)}")
    return coarse, incident_id(channel, f"crowded\0{severity}")
