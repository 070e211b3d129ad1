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
    held: dict[str, Summary] = field(default_factory=dict)

    def delivery_id(self, channel: str) -> str:
        return f"{self.id}@{channel}"
