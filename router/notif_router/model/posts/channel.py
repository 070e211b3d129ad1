"""What is remembered of a channel between its posts."""

from dataclasses import dataclass, field

from notif_router.model.said import Said
from notif_router.support.phrases import Phrase, joined


@dataclass(frozen=True)
class Failure:
    cause: Said
    mend: Said
    blocked: bool
    since: float
    tries: int
    retry_at: float
    # From when a new critical may cut the wait short. None when the receiver has said how long to wait.
    early_retry_at: float | None = None
    tried_at: float = 0
    # The id of a delivery that the receiver refuses, although it answers other requests.
    refused: str | None = None
    # How many deliveries had ever been added to the outbox by then.
    additions: int = 0

    @property
    def with_its_mend(self) -> str:
        return joined(self.cause, self.mend, by=". ")


@dataclass(frozen=True)
class Recheck:
    """A bot's post was sent twice, and the first may still appear."""

    key: str
    keep: str
    since: float
    at: float


@dataclass(frozen=True)
class Message:
    """A notice as it is sent to one of a channel's recipients."""

    # A digest, since the address is a secret.
    recipient: str
    title: str
    body: str
    type: str
    arguments: dict[str, str]


@dataclass(frozen=True)
class Leftover:
    """A message that its recipient did not take, while the channel's others took theirs."""

    message: Message
    # Its place among them, from 1.
    number: int
    cause: Said
    since: float = 0
    at: float = 0

    MEND = Phrase("Correct or remove that recipient. The others get their alerts.")

    @property
    def summary(self) -> str:
        return Phrase("recipient {number} fails: {cause}", number=self.number, cause=self.cause)


@dataclass(frozen=True)
class ChannelState:
    failure: Failure | None = None
    # Posts of the last minute, by the second in which they were sent.
    posts: dict[int, int] = field(default_factory=dict)
    critical_posts: dict[int, int] = field(default_factory=dict)
    # By incident and name, for those of the last 15 minutes.
    pinged: dict[str, float] = field(default_factory=dict)
    # Since when incidents have been waiting for the rate limit.
    over_budget_since: float | None = None
    summarised_at: float = 0
    # When criticals that are over the limit may next go out.
    criticals_due_at: float = 0
    # While the channel fails: when to look next for what its fallback should be handed.
    fallback_due_at: float = 0
    refused_at: float = 0
    rechecks: list[Recheck] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
