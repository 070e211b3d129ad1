"""What is remembered of a fault from one episode to the next, for 13 months."""

from dataclasses import dataclass, replace
from typing import Self

from notif_router.limits import NOTES_OF_A_FAULT
from notif_router.model.events import Event


@dataclass(frozen=True, order=True)
class Note:
    """Or the reason that someone gave for acting."""

    at: float
    by: str
    text: str


@dataclass(frozen=True)
class Memory:
    episodes: int = 0
    # Oldest first.
    notes: tuple[Note, ...] = ()
    # Kept with the first note. When fingerprints change, they give the fault's new id.
    event: Event | None = None
    channel: str = ""

    def merged(self, other: Self) -> Self:
        notes = tuple(sorted({*self.notes, *other.notes})[-NOTES_OF_A_FAULT:])
        described = other if other.event else self
        return replace(described, episodes=max(self.episodes, other.episodes), notes=notes)
