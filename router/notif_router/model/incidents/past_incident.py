"""One episode of an incident, as the SQL database keeps it."""

from datetime import datetime
from typing import NamedTuple


class PastIncident(NamedTuple):
    episode_id: str
    # The same for each return of a fault.
    incident_id: str
    group_id: str | None
    channel: str
    event: str
    source: str
    severity: str
    title: str
    events: int
    came_back: bool
    first_seen: datetime
    last_seen: datetime
    # Null if it was never owed to its channel.
    opened_at: datetime | None
    acknowledged_at: datetime | None
    # Null if it only went quiet.
    resolved_at: datetime | None
    # Null unless a person resolved it.
    resolved_by: str | None


class Particulars(NamedTuple):
    """Kept in a table of its own, and only for an episode that spans hours or is about a job that stopped."""

    episode_id: str
    last_seen: datetime
    kind: str
    # As JSON: its events by the number of each hour since 1970.
    hours: str
