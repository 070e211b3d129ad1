"""What the route worker keeps between turns, and what it owes to channels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeVar

from notif_router.model.events import Event, Severity
from notif_router.routing.schema import Rule
from notif_router.routing.table import Destination

T = TypeVar("T")

ACTIVITY_SECONDS, ACTIVITY_SPANS = 300, 24

# "pending" is below its threshold: counted, and not yet announced.
State = Literal["pending", "open", "acknowledged", "resolved"]


def evolve(record: T, **changes: Any) -> T:
    """`dataclasses.replace`, at a tenth of its cost: this runs for every event."""
    copy = object.__new__(type(record))
    copy.__dict__.update(record.__dict__, **changes)
    return copy


class Lane(IntEnum):
    """A channel's outbox is served lane by lane, and each lane in order. The values are stored."""

    CRITICAL_INCIDENT = 0
    CRITICAL_EVENT = 1
    INCIDENT = 2
    CLOSING = 3
    EVENT = 4
    EDIT = 5


@dataclass(frozen=True)
class Moment:
    at: float
    what: str
    by: str | None = None


@dataclass(frozen=True)
class Return:
    """The episode before this one."""

    last_seen: float
    count: int


@dataclass(frozen=True)
class Proportion:
    """The calls of one source to one model in the last 15 minutes."""

    failed: int
    total: int


@dataclass(frozen=True)
class Incident:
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
    returned: Return | None = None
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
    # Each revision is handed to the outbox.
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
    def rule(self) -> Rule:
        return self.destination.rule

    @property
    def is_live(self) -> bool:
        return self.state != "resolved"

    def delivery_id(self, channel: str) -> str:
        # The start tells episodes apart even after an old record was forgotten and the numbering restarted.
        return f"{self.id}.{self.episode}.{int(self.started_at):x}@{channel}"


@dataclass(frozen=True)
class SummaryLine:
    id: str
    event: Event
    destination: Destination
    count: int


def most_telling(lines: Iterable[SummaryLine], number: int = 10) -> list[SummaryLine]:
    """The largest, but each source's and workflow's largest first, so that one noisy source hides no other."""
    seen: Counter[tuple[str, ...]] = Counter()
    ranked: list[tuple[bool, int, SummaryLine]] = []
    for line in sorted(lines, key=lambda line: -line.count):
        origin = line.event.event, line.event.source, str(line.event.fields.get("workflow"))
        ranked.append((seen[origin] > 0, len(ranked), line))
        seen[origin] += 1
    return sorted((line for *_, line in sorted(ranked)[:number]), key=lambda line: -line.count)


@dataclass(frozen=True)
class Summary:
    """Many things in one post: the largest by name, and all of them in the totals."""

    reason: Literal["budget", "silence", "quiet_hours"]
    lines: tuple[SummaryLine, ...] = ()
    events: int = 0
    incidents: int = 0
    severity: Severity = "warning"
    mention: str = ""
    note: str = ""


@dataclass(frozen=True)
class Single:
    """An event that is its own post."""

    event: Event
    destination: Destination
    proportion: Proportion | None = None


@dataclass(frozen=True)
class Delivery:
    """What one channel is owed about one event, incident or summary.

    For an incident this is its latest state, not a list of posts. The deliver worker compares it with
    what the channel was told, so whatever piles up during an outage collapses.
    """

    id: str
    channel: str
    lane: Lane
    queued_at: float
    subject: Incident | Single | Summary


class Outcome(NamedTuple):
    """What became of an event, for one channel or as a whole."""

    outcome: Literal["queued", "opened", "counted", "held", "dropped", "suppressed", "dead"]
    channel: str | None = None
    route: str | None = None
    incident: str | None = None
    delivery: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Silence:
    author: str
    reason: str
    match: dict[str, Any] = field(default_factory=dict)
    incident: str | None = None


@dataclass(frozen=True)
class Hold:
    """A silence, or one stretch of quiet hours, with what it has held for each channel."""

    id: str
    started_at: float
    until: float
    silence: Silence | None = None
    held: dict[str, Summary] = field(default_factory=dict)


@dataclass(frozen=True)
class Command:
    """An operator's wish, or a beat that ends an incident. It enters by the urgent stream; history has its reply."""

    id: str
    command: Literal["ack", "resolve", "silence", "expire", "recover"]
    target: str
    by: str
    silence: Silence | None = None
    seconds: float = 0
