"""What a channel has been told about a delivery, and so what it is still owed."""

from dataclasses import dataclass
from typing import Literal

from notif_router.incidents.model import Delivery, Incident, evolve

PostKind = Literal["first", "escalation", "digest", "closing", "edit"]


@dataclass(frozen=True)
class Told:
    posts: int = 0
    # Whether the channel has a post of its own about this, and as a bot that post's id and key.
    shown: bool = False
    root_id: str | None = None
    root_key: str | None = None
    summarised: bool = False
    revision: int = 0
    digests: int = 0
    # The count in the last post, and what the root shows after its last edit.
    count: int = 0
    root_shows: tuple[int, str, str] | None = None
    edited_at: float = 0
    escalated: bool = False
    closed: bool = False


@dataclass(frozen=True)
class Attempt:
    at: float
    post: str
    result: str
    post_id: str | None = None


@dataclass(frozen=True)
class InFlight:
    """A bot's post that may or may not exist. It is recorded before it is sent."""

    key: str
    since: float
    post: PostKind
    told_after: Told
    mentions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Progress:
    told: Told = Told()
    attempts: tuple[Attempt, ...] = ()
    in_flight: InFlight | None = None
    # Failures in a row that the post's own content could explain.
    refusals: int = 0
    # Set once Mattermost has refused it while accepting others. Only `replay` tries it again.
    refused: bool = False
    # It was drawn in a terminal, for want of a Mattermost setting.
    drawn: bool = False

    def after(self, attempt: Attempt) -> "Progress":
        """Keeps the first attempts and the latest."""
        attempts = (*self.attempts, attempt)
        return evolve(self, attempts=attempts if len(attempts) <= 20 else attempts[:5] + attempts[-15:])


def owed(delivery: Delivery, told: Told, *, threads: bool) -> PostKind | None:
    """The next thing to send. `threads` is true for a bot, which can reply and edit."""
    incident = delivery.subject
    if not isinstance(incident, Incident):
        return None if told.shown else "first"
    if incident.revision < told.revision:
        return None
    is_home = delivery.channel == incident.destination.channel
    must_escalate = delivery.channel in incident.escalated_to and not told.escalated
    has_digest = is_home and incident.digests > told.digests and incident.state != "acknowledged"
    if not told.shown:
        if is_home and not told.summarised:
            return "first"
        return "escalation" if must_escalate else "first" if has_digest else None
    if must_escalate:
        return "escalation"
    if not incident.is_live and not told.closed and (threads or incident.escalated_at is not None):
        return "closing"
    if has_digest and not told.closed:
        return "digest"
    return "edit" if threads and told.root_id and told.root_shows != _face(incident) else None


def after_sending(delivery: Delivery, told: Told, post: PostKind, key: str, now: float) -> Told:
    incident = delivery.subject
    if post != "edit":
        is_root = not told.shown
        told = evolve(told, posts=told.posts + 1, shown=True, root_key=key if is_root else told.root_key)
    if not isinstance(incident, Incident):
        return told
    if post == "edit" or told.root_key == key:
        told = evolve(told, root_shows=_face(incident), edited_at=now)
    if post == "edit":
        return evolve(told, revision=incident.revision)
    is_over = not incident.is_live and (post == "closing" or told.root_key == key)
    return evolve(
        told,
        revision=incident.revision,
        digests=incident.digests,
        count=incident.count,
        # A first post that already says "resolved" leaves nothing to shout about.
        escalated=told.escalated or post == "escalation" or is_over,
        closed=is_over,
    )


def after_summarising(incident: Incident, told: Told) -> Told:
    escalated = incident.escalated_at is not None
    return evolve(told, summarised=True, revision=incident.revision, digests=incident.digests, escalated=escalated)


def after_losing_root(told: Told) -> Told:
    """Someone deleted the root. It is posted anew, unless the incident is over."""
    return evolve(told, shown=told.closed, root_id=None, summarised=False)


def state_shown(incident: Incident) -> str:
    return f"{incident.state}, silenced" if incident.silenced_by and incident.is_live else incident.state


def _face(incident: Incident) -> tuple[int, str, str]:
    return incident.count, state_shown(incident), incident.severity
