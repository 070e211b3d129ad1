"""Compare a delivery with what its channel was told: what is still owed, and what a post settles."""

from dataclasses import replace

from notif_router.limits import EDIT_SECONDS
from notif_router.model.delivery import Delivery
from notif_router.model.incident import Incident
from notif_router.model.progress import PostKind, Progress, Told


def owed(delivery: Delivery, told: Told, *, has_threads: bool) -> PostKind | None:
    """The next thing to send."""
    incident = delivery.subject
    if not isinstance(incident, Incident):
        return None if told.shown else "first"
    if incident.revision < told.revision:
        return None

    is_home = delivery.channel == incident.destination.channel
    has_digest = is_home and incident.digests > told.digests and incident.state != "acknowledged"
    if is_home and not told.shown and not told.summarised:
        return "first"
    if owes_escalation(delivery, told):
        return "escalation"
    if not told.shown:
        return "first" if has_digest else None
    # Without threads a closing is a post of its own, which only an escalation is worth.
    if not incident.is_live and not told.closed and (has_threads or incident.escalated_at is not None):
        return "closing"
    if has_digest and not told.closed:
        return "digest"
    if has_threads and told.root_id and told.root_shows != _what_the_root_shows(incident):
        return "edit"
    return None


def owes_escalation(delivery: Delivery, told: Told) -> bool:
    incident = delivery.subject
    return isinstance(incident, Incident) and delivery.channel in incident.escalated_to and not told.escalated


def edit_due(delivery: Delivery, told: Told) -> float:
    """A new count waits its turn. What a person did shows at once."""
    if isinstance(delivery.subject, Incident) and told.root_shows:
        _, state_in_root, _ = told.root_shows
        if state_in_root != _state_to_show(delivery.subject):
            return 0
    return told.edited_at + EDIT_SECONDS


def after_post(delivery: Delivery, told: Told, kind: PostKind, key: str) -> Told:
    is_root = not told.shown
    told = replace(told, posts=told.posts + 1, shown=True, root_key=key if is_root else told.root_key)
    incident = delivery.subject
    if not isinstance(incident, Incident):
        return told
    says_it_is_over = not incident.is_live and (is_root or kind == "closing")
    return replace(
        told,
        root_shows=_what_the_root_shows(incident) if is_root else told.root_shows,
        revision=incident.revision,
        digests=incident.digests,
        count=incident.count,
        # A first post that already says "resolved" leaves nothing to shout about.
        escalated=told.escalated or kind == "escalation" or says_it_is_over,
        closed=says_it_is_over,
    )


def after_edit(incident: Incident, told: Told, now: float) -> Told:
    return replace(told, root_shows=_what_the_root_shows(incident), edited_at=now, revision=incident.revision)


def after_summary(incident: Incident, told: Told) -> Told:
    escalated = incident.escalated_at is not None
    return replace(told, summarised=True, revision=incident.revision, digests=incident.digests, escalated=escalated)


def after_losing_root(told: Told) -> Told:
    """Someone deleted the root. It is posted anew, unless the incident is over."""
    return replace(told, shown=told.closed, root_id=None, summarised=False)


def progress_for(delivery: Delivery, progress: Progress, *, is_stand_in: bool) -> Progress:
    """What was only drawn in the terminal is news to a real receiver, if it still goes on."""
    if progress.drawn == is_stand_in:
        return progress
    if progress.drawn and isinstance(delivery.subject, Incident) and delivery.subject.is_live:
        return replace(progress, drawn=False, told=Told())
    return replace(progress, drawn=is_stand_in)


def first_owed_at(delivery: Delivery) -> float:
    if isinstance(delivery.subject, Incident) and delivery.subject.opened_at:
        return delivery.subject.opened_at
    return delivery.queued_at


def _state_to_show(incident: Incident) -> str:
    if incident.silenced_by and incident.is_live:
        return f"{incident.state}, silenced"
    return incident.state


def _what_the_root_shows(incident: Incident) -> tuple[int, str, str]:
    return incident.count, _state_to_show(incident), incident.severity
