"""Silences and quiet hours, while they last."""

from dataclasses import dataclass, field
from typing import Any

from notif_router.model.record import Record
from notif_router.model.summary import Summary


@dataclass(frozen=True)
class Silence(Record):
    author: str
    reason: str
    match: dict[str, Any] = field(default_factory=dict)
    incident: str | None = None


@dataclass(frozen=True)
class Hold(Record):
    """A silence, or one stretch of quiet hours, with what it has held for each channel."""

    id: str
    started_at: float
    until: float
    silence: Silence | None = None
    # By channel: the held events that are not in an open incident. Those are told as incidents when it ends.
    held: dict[str, Summary] = field(default_factory=dict)
    events: int = 0

    @property
    def events_held(self) -> int:
        # Format 1 had every held event in the summaries.
        return self.events or sum(summary.events for summary in self.held.values())

    def delivery_id(self, channel: str) -> str:
        return f"{self.id}@{channel}"
