"""What is remembered of a channel between its posts."""

from dataclasses import dataclass, field

from notif_router.model.record import Record


@dataclass(frozen=True)
class Failure(Record):
    cause: str
    mend: str
    blocked: bool
    since: float
    tries: int
    retry_at: float


@dataclass(frozen=True)
class Recheck(Record):
    """A bot's post was sent twice, and the first may still appear."""

    key: str
    keep: str
    since: float
    at: float


@dataclass(frozen=True)
class ChannelState(Record):
    failure: Failure | None = None
    # Posts of the last minute, by the second in which they were sent.
    posts: dict[int, int] = field(default_factory=dict)
    critical_posts: dict[int, int] = field(default_factory=dict)
    pinged: dict[str, float] = field(default_factory=dict)
    # Since when incidents have been waiting for the rate limit.
    over_budget_since: float | None = None
    summarised_at: float = 0
    refused_at: float = 0
    rechecks: list[Recheck] = field(default_factory=list)
