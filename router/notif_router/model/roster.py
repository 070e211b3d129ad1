"""Who is affected: the members of a group, or the sources of an incident that has several."""

from dataclasses import dataclass, field
from typing import NamedTuple

from notif_router.model.record import Record
from notif_router.model.rule import StoredStep


@dataclass(frozen=True)
class Affected(Record):
    """The events of one source in one incident."""

    incident: str
    source: str
    count: int
    event: str = ""
    workflow: str = ""
    # Left out when an earlier member has the same.
    cause: str = ""
    is_critical: bool = False
    is_over: bool = False

    @property
    def key(self) -> str:
        return f"{self.incident} {self.source}"

    @property
    def name(self) -> str:
        return f"{self.workflow} ({self.source})" if self.workflow not in ("", self.source) else self.source


@dataclass(frozen=True)
class Roster(Record):
    # It is bounded, so that an event costs the same in a group of any size.
    named: dict[str, Affected] = field(default_factory=dict)
    # Of a group: its members, and those of them that are live.
    members: int = 1
    live: int = 1
    # How many newcomers were worth a post, and how many of those are due to be told.
    newcomers: int = 0
    announced: int = 0
    announcements: int = 0
    announced_at: float = 0
    # The next announcement is due when newcomers pause, and at the latest at `announce_by`.
    announce_at: float = 0
    announce_by: float = 0
    # When a critical member's mention was last called for.
    called_at: float = 0
    # By route: the steps of members whose route has other steps than the group's.
    other_steps: dict[str, tuple[StoredStep, ...]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.largest_first))

    @property
    def largest_first(self) -> list[Affected]:
        """But criticals before all others."""
        return sorted(self.named.values(), key=lambda entry: (not entry.is_critical, -entry.count))

    @property
    def unnamed(self) -> int:
        return max(0, self.members - len(self.named))


class Sighting(NamedTuple):
    """An incident that showed a sign of its cause."""

    incident: str
    detail: tuple[str, ...]
