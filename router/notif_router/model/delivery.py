"""What a channel is owed."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from pydantic import Field

from notif_router.model.events import Event
from notif_router.model.incident import Incident, Proportion
from notif_router.model.record import Record
from notif_router.model.rule import Destination
from notif_router.model.summary import Summary


class Lane(IntEnum):
    """A channel's outbox is served lane by lane, and each lane in order. The values are stored."""

    CRITICAL_INCIDENT = 0
    CRITICAL_EVENT = 1
    INCIDENT = 2
    CLOSING = 3
    EVENT = 4
    EDIT = 5

    @property
    def is_critical(self) -> bool:
        return self <= Lane.CRITICAL_EVENT


@dataclass(frozen=True)
class Single(Record):
    """An event that is its own post."""

    event: Event
    destination: Destination
    proportion: Proportion | None = None

    def delivery_id(self, channel: str) -> str:
        # The time tells this delivery from one for an equal `event_id` that history has since forgotten.
        return f"{self.event.id}.{int(self.event.at):x}@{channel}"


@dataclass(frozen=True)
class Delivery(Record):
    """What one channel is owed about one event, incident or summary.

    For an incident this is its latest state, not a list of posts. The planner compares it with
    what the channel was told, so whatever piles up during an outage collapses.
    """

    id: str
    channel: str
    lane: Lane
    queued_at: float
    # In this order, because an incident has every key of a single event too.
    subject: Annotated[Incident | Single | Summary, Field(union_mode="left_to_right")]
