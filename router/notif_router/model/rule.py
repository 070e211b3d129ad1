"""A rule as records keep it. The routing file's own models refuse unknown keys, so they are never stored."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from notif_router.model.events import Severity

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WHOLE_CHANNEL = frozenset(("@channel", "@all", "@here"))


@dataclass(frozen=True)
class StoredThreshold:
    count: int
    within: float = 3600.0


@dataclass(frozen=True)
class StoredEscalation:
    after: int
    within: float = 3600.0
    mention: str | None = None
    severity: Severity = "critical"
    channel: tuple[str, ...] = ()
    in_quiet_hours: bool = False


@dataclass(frozen=True)
class StoredStep:
    after: float
    mention: str | None = None
    channel: tuple[str, ...] = ()
    every: float | None = None
    severity: Severity = "critical"


@dataclass(frozen=True)
class StoredSpan:
    days: tuple[str, ...] = DAYS
    start: Annotated[str, Field(alias="from")] = "00:00"
    end: Annotated[str, Field(alias="to")] = "24:00"
    dates: tuple[str, ...] = ()


@dataclass(frozen=True)
class StoredRule:
    """`routing.schema.Rule` says what each key means."""

    channel: tuple[str, ...] = ("system-errors",)
    severity: Severity = "error"
    title: str | None = None
    text: str | None = None
    mention: str | None = None
    runbook: str | None = None
    details: bool = True
    fold: bool = True
    gather: bool = True
    group_by: tuple[str, ...] | None = None
    digest_every: float = 300.0
    resolve_after: float = 3600.0
    threshold: StoredThreshold | None = None
    escalate: StoredEscalation | None = None
    quiet_hours: tuple[StoredSpan, ...] | None = None
    unacknowledged: tuple[StoredStep, ...] | None = None

    @property
    def steps(self) -> tuple[StoredStep, ...]:
        return self.unacknowledged or ()

    @property
    def may_escalate_to_critical(self) -> bool:
        return self.fold and self.escalate is not None and self.escalate.severity == "critical"

    @property
    def names(self) -> list[str]:
        """Those that it mentions."""
        return self.mention.split() if self.mention else []


@dataclass(frozen=True)
class Destination:
    """One channel that an event goes to, and the rule that applies there."""

    channel: str
    rule: StoredRule
    # The route that chose the channel, or else the first that set a key.
    route: str | None = None
    undeclared: bool = False
    # The routes that only set keys, in their order.
    setters: tuple[str, ...] = ()

    def has_the_routes_of(self, other: "Destination") -> bool:
        return (self.route, self.setters) == (other.route, other.setters)
