"""What a channel has been told about one delivery, and each attempt to tell it."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from notif_router.model.said import Said

PostKind = Literal[
    "first", "escalation", "graver", "reminder", "back", "spread", "digest", "acknowledged", "closing", "edit", "snooze"
]

_FIRST_ATTEMPTS_KEPT = 5
_MOST_ATTEMPTS = 20


@dataclass(frozen=True)
class Told:
    posts: int = 0
    # Whether the channel has a post of its own about this, and as a bot that post's id and key.
    shown: bool = False
    root_id: str | None = None
    root_key: str | None = None
    summarised: bool = False
    revision: int = 0
    # While later ones have only been counted in summaries: the revision of its own last post.
    before_summaries: int = 0
    digests: int = 0
    # The count in the last post.
    count: int = 0
    # The count, state and severity that the root shows since its last edit.
    root_shows: tuple[int, str, str] | None = None
    # The cases that it shows: all, those that have ended, and those that are acknowledged.
    root_cases: tuple[int, int, int] = (1, 0, 0)
    root_job: tuple[int, int, bool] = (0, 0, False)
    # The `acted_revision` that it shows.
    root_acted: int = 0
    edited_at: float = 0
    # It has had the post of the latest escalation.
    escalated: bool = False
    closed: bool = False
    # A group gets one reply that says so. Later newcomers are edited in, unless the last such post is old.
    has_spread: bool = False
    named_at: float = 0
    # A reply has mentioned the whole channel, which makes every member follow the thread.
    is_followed_by_all: bool = False
    # The revision at which the root could not be edited.
    refused_edit: int | None = None

    @property
    def seen_revision(self) -> int:
        """A summary may still wait in the outbox, and names few cases. It counts only where no other post was made."""
        return self.before_summaries or self.revision

    def is_listed_in(self, kind: PostKind) -> bool:
        """Whether the next post lists who is affected. In a thread the root does, so most replies need not."""
        if kind in ("first", "edit", "spread", "reminder") or not self.shown:
            return True
        return self.root_id is None and kind != "acknowledged"


@dataclass(frozen=True)
class Attempt:
    at: float
    post: str
    result: Said
    post_id: str | None = None
    pinged: tuple[str, ...] = ()
    # Left out, because they had just been pinged about the same incident.
    not_pinged: tuple[str, ...] = ()
    failed: bool = False


@dataclass(frozen=True)
class InFlight:
    """A post in a thread that may or may not exist. It is recorded before it is sent."""

    key: str
    since: float
    post: PostKind
    told_after: Told
    mentions: tuple[str, ...] = ()


@dataclass(frozen=True)
class HandOver:
    """What a fallback was last handed of this delivery."""

    outboxes: tuple[str, ...]
    at: float
    revision: int = 0
    state: str = ""


@dataclass(frozen=True)
class Progress:
    told: Told = Told()
    attempts: tuple[Attempt, ...] = ()
    in_flight: InFlight | None = None
    # Failures in a row that the post's own content could explain.
    refusals: int = 0
    # Set once the receiver has refused it while accepting others. Only news or `replay` tries it again.
    refused: bool = False
    # It was drawn in a terminal, for want of a Mattermost setting.
    drawn: bool = False
    handed: HandOver | None = None

    @property
    def has_just_failed(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].failed

    def with_attempt(self, attempt: Attempt) -> Self:
        attempts = (*self.attempts, attempt)
        if len(attempts) > _MOST_ATTEMPTS:
            # A long outage must not push out a ping or a hand-over, so its repeats go first.
            middle = range(_FIRST_ATTEMPTS_KEPT, len(attempts) - 1)
            repeats = (
                at for at in middle if attempts[at].result == attempts[at - 1].result and not attempts[at].pinged
            )
            dropped = next(repeats, _FIRST_ATTEMPTS_KEPT)
            attempts = attempts[:dropped] + attempts[dropped + 1 :]
        return replace(self, attempts=attempts)
