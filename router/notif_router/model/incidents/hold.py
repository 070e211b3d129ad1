"""Silences, quiet hours and inhibitions, while they last."""

from dataclasses import dataclass, field
from typing import Any, Literal

from notif_router.model.events import Severity
from notif_router.model.posts.summary import Summary
from notif_router.model.said import Said
from notif_router.support.phrases import Phrase

# The end of a hold that has none: the year 3000.
NO_END = 32_503_680_000.0
_CHECK_CAUSES_EVERY = 60
# How the ids of holds begin.
SILENCE, INHIBITION, QUIET_HOURS = "sil-", "inhibit-", "quiet-"

SilenceKind = Literal["silence", "snooze", "mute"]


@dataclass(frozen=True)
class MutedFault:
    """A fault as it was when someone called it harmless."""

    title: Said
    # By the digest of each place where it happens.
    severities: dict[str, Severity]
    # It is worse once it has so many events within so many seconds.
    too_many: int
    within: float
    # Its latest events, by the twelfth of that time in which they came.
    recent: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Silence:
    author: str
    reason: str
    match: dict[str, Any] = field(default_factory=dict)
    incident: str | None = None
    # A snooze ends in a reminder. A mute goes on from one episode to the next, until the fault is worse.
    kind: SilenceKind = "silence"
    # Of a snooze: the mention of whoever asked for it, where Mattermost has vouched for their name.
    reminds: str = ""
    asked_in: str = ""


@dataclass(frozen=True)
class Inhibitor:
    """A live incident that holds others."""

    first_event: str
    held_by: str | None = None


@dataclass(frozen=True)
class Inhibition:
    # Of its rule, with the values of that rule's `equal`.
    key: str
    # The event and the source of the incident that began it.
    about: str
    causes: dict[str, Inhibitor]


@dataclass(frozen=True)
class Hold:
    """A silence, an inhibition or one stretch of quiet hours, with what it has held for each channel.

    Past `until` it holds nothing. Its record stays until every thread that it held has been let go.
    """

    id: str
    started_at: float
    until: float
    silence: Silence | None = None
    # By channel: the held events that no post of their own will tell.
    held: dict[str, Summary] = field(default_factory=dict)
    events: int = 0
    inhibition: Inhibition | None = None
    # Of a mute, by incident.
    muted: dict[str, MutedFault] = field(default_factory=dict)

    @property
    def end(self) -> float | None:
        return self.until if self.until < NO_END else None

    @property
    def is_a_snooze(self) -> bool:
        return self.silence is not None and self.silence.kind == "snooze"

    @property
    def is_quiet_hours(self) -> bool:
        return self.silence is None and self.inhibition is None

    @property
    def incident(self) -> str | None:
        """The incident or the group that it silences."""
        return self.silence.incident if self.silence else None

    @property
    def author(self) -> str | None:
        return self.silence.author if self.silence else None

    @property
    def reason(self) -> str:
        return self.silence.reason if self.silence else ""

    @property
    def causes(self) -> dict[str, Inhibitor]:
        return self.inhibition.causes if self.inhibition else {}

    @property
    def holder(self) -> str:
        if self.silence:
            return Phrase("silence {id}, by {author}", id=self.id, author=self.silence.author)
        if self.inhibition:
            return Phrase(
                "inhibit, while {id} is live ({about})",
                id=next(iter(self.inhibition.causes)),
                about=self.inhibition.about,
            )
        return Phrase("quiet hours")

    def reaches(self, silences_of_a_case: tuple[str, ...]) -> bool:
        """The silence of an incident holds only the cases that it was given."""
        return self.incident is None or self.id in silences_of_a_case

    def next_timer(self, now: float) -> float:
        """An inhibition ends with its causes. It is looked at all the same, in case one of their records is lost."""
        return min(self.until, now + _CHECK_CAUSES_EVERY) if self.inhibition else self.until

    def delivery_id(self, channel: str) -> str:
        return f"{self.id}@{channel}"
