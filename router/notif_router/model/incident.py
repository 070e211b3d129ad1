"""An incident: what the route worker keeps about one fault between its turns."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from notif_router.model.events import Event, Severity
from notif_router.model.record import Record
from notif_router.model.rule import Destination, StoredRule

# The sparkline has 24 spans of 5 minutes.
ACTIVITY_SECONDS = 300
ACTIVITY_SPANS = 24

# "pending" is below its threshold: counted, and not yet announced.
State = Literal["pending", "open", "acknowledged", "resolved"]


@dataclass(frozen=True)
class Moment(Record):
    """One line of an incident's story."""

    at: float
    what: str
    by: str | None = None


@dataclass(frozen=True)
class PreviousEpisode(Record):
    last_seen: float
    count: int


@dataclass(frozen=True)
class Proportion(Record):
    """The calls of one source to one model in the last 15 minutes."""

    failed: int
    total: int


@dataclass(frozen=True)
class Incident(Record):
    """The events of one channel that share a fingerprint. Each return of the fault is a new episode."""

    id: str
    destination: Destination
    event: Event
    severity: Severity
    started_at: float
    first_seen: float
    last_seen: float
    # When the router last handled one of its events. Quiet time counts from here, so that a drained
    # spool does not close and reopen the incident with each batch.
    touched_at: float
    episode: int = 1
    state: State = "pending"
    count: int = 0
    held: int = 0
    # Times of the latest events: as many as the threshold and the escalation look at.
    recent: tuple[float, ...] = ()
    returned: PreviousEpisode | None = None
    # Set past the cap on open incidents, where different faults share one.
    crowded: bool = False
    opened_at: float | None = None
    escalated_at: float | None = None
    escalated_to: tuple[str, ...] = ()
    resolved_at: float | None = None
    acted_by: str | None = None
    digests: int = 0
    digest_wait: float = 0
    digest_at: float = 0
    announced_count: int = 0
    # The revision rises with each change that a channel may need to hear of.
    revision: int = 0
    revised_at: float = 0
    revised_count: int = 0
    postponed_until: float = 0
    story: tuple[Moment, ...] = ()
    # Events by the span of time in which they were emitted, for the sparkline.
    activity: dict[int, int] = field(default_factory=dict)
    # For a silence of this incident alone. The hold is the truth; this is what posts show.
    silenced_by: str | None = None
    silenced_until: float = 0
    # For an LLM's failures.
    proportion: Proportion | None = None
    looked_at: float = 0
    recovered: bool = False
    false_recoveries: int = 0

    @property
    def rule(self) -> StoredRule:
        return self.destination.rule

    @property
    def is_live(self) -> bool:
        return self.state != "resolved"

    def delivery_id(self, channel: str) -> str:
        # The start tells episodes apart even after an old record was forgotten and the numbering restarted.
        return f"{self.id}.{self.episode}.{int(self.started_at):x}@{channel}"

    def changed(self, **changes: Any) -> Self:
        """Like `dataclasses.replace`, at a tenth of its cost. It is for `step`, which runs for every event."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        if len(copy.__dict__) != len(self.__dict__):
            raise TypeError(f"an incident has no field {', '.join(changes.keys() - self.__dict__.keys())}")
        return copy
