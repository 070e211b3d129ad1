"""Compare a delivery with what its channel was told: what is still owed, and what a post settles."""

from collections.abc import Collection
from dataclasses import replace

from notif_router import limits
from notif_router.delivery.planner.policy import Policy
from notif_router.incidents.naming import roster_of
from notif_router.model.delivery import Delivery, Single
from notif_router.model.incident import Alarm, Incident
from notif_router.model.progress import PostKind, Progress, Told

_ALARMS_WITH_A_POST: tuple[PostKind, ...] = ("escalation", "graver", "reminder", "back")
WHOLE_CHANNEL = frozenset(("@channel", "@all", "@here"))


def owed(delivery: Delivery, told: Told, policy: Policy) -> PostKind | None:
    """The next thing to send."""
    incident = delivery.subject
    if not isinstance(incident, Incident):
        return None if told.shown or told.summarised else "first"
    if incident.revision < told.revision:
        return None

    is_home = delivery.addressee == incident.destination.channel and not delivery.meant_for
    has_digest = is_home and _owes_digest(incident, told, policy)
    if (is_home or delivery.meant_for) and not told.shown and not told.summarised:
        return "first"
    if owes_escalation(delivery, told):
        return "escalation"
    if alarms := untold_alarms(delivery, told):
        return _post_for(alarms, incident, told)
    is_newly_acknowledged = incident.state == "acknowledged" and incident.acknowledged_revision > told.revision
    if not told.shown and told.summarised and is_newly_acknowledged:
        return "acknowledged"
    if not told.shown and told.summarised and _has_surely_ended(incident) and incident.revision > told.revision:
        return "closing"
    if not told.shown:
        return "first" if has_digest or (told.summarised and _has_newcomers(incident, told)) else None
    if incident.is_live and told.closed and not incident.held_by:
        return "back"
    if (
        not incident.is_live
        and incident.settles_at is None
        and not told.closed
        and (_hears_of_closing(delivery, incident, policy) or _has_newcomers(incident, told))
    ):
        return "closing"
    if _has_newcomers(incident, told) and _gets_a_post_when_it_spreads(incident, told, policy):
        return "spread"
    if has_digest and not told.closed:
        return "digest"
    if policy.has_threads and told.refused_edit != incident.revision:
        is_behind = told.root_shows != _what_the_root_shows(incident) or told.live_members != roster_of(incident).live
        return "edit" if told.root_id and (is_behind or _has_newcomers(incident, told)) else None
    # Where the first post cannot be edited, a new post says it.
    return "acknowledged" if is_newly_acknowledged else None


def is_news(delivery: Delivery, told: Told, kind: PostKind | None) -> bool:
    """Whether the post calls for attention, rather than says that less is needed."""
    if kind == "closing":
        return bool(untold_alarms(delivery, told))
    return kind not in (None, "acknowledged", "edit")


def owes_escalation(delivery: Delivery, told: Told) -> bool:
    """A fallback is not owed an escalation apart: its one post says all that has happened."""
    incident = delivery.subject
    if not isinstance(incident, Incident) or delivery.meant_for:
        return False
    return delivery.addressee in incident.escalated_to and not told.escalated


def untold_alarms(delivery: Delivery, told: Told) -> list[Alarm]:
    incident = delivery.subject
    if not isinstance(incident, Incident) or not needs_attention(incident):
        return []
    untold = []
    for alarm in incident.alarms:
        # An escalation has a post of its own, which may follow the first post of the same revision.
        is_untold = alarm.revision > told.revision
        if alarm.kind == "escalation" and not delivery.meant_for:
            is_untold = not told.escalated
        if is_untold and alarm.channel == delivery.addressee:
            untold.append(alarm)
    return untold


def needs_attention(incident: Incident) -> bool:
    """A critical that ended by itself before anyone was told still does."""
    if incident.is_live:
        return incident.state == "open"
    return incident.severity == "critical" and incident.acted_by is None and not incident.acknowledged_revision


def _owes_digest(incident: Incident, told: Told, policy: Policy) -> bool:
    if incident.digests <= told.digests or incident.state == "acknowledged":
        return False
    has_root = policy.has_threads and told.shown
    if has_root and told.is_followed_by_all:
        # Each reply would now notify the whole channel. The root has the count.
        return False
    return incident.announced_count > told.count and not (incident.digest_can_wait and has_root)


def _has_newcomers(incident: Incident, told: Told) -> bool:
    if incident.roster is None:
        return False
    if incident.is_live:
        return incident.roster.announced > told.newcomers
    # It ended by itself before they were named.
    return incident.acted_by is None and incident.roster.newcomers > told.newcomers


def _gets_a_post_when_it_spreads(incident: Incident, told: Told, policy: Policy) -> bool:
    """A thread's root names everyone, so one reply is enough, and only for a group."""
    return incident.is_live and (not policy.has_threads or _is_reply_owed(incident, told))


def _is_reply_owed(incident: Incident, told: Told) -> bool:
    return incident.is_group and incident.is_live and not told.has_spread


def _post_for(alarms: list[Alarm], incident: Incident, told: Told) -> PostKind:
    if not incident.is_live:
        return "closing" if told.shown else "first"
    kinds = {alarm.kind for alarm in alarms}
    for kind in _ALARMS_WITH_A_POST:
        if kind in kinds:
            return kind
    return "spread" if incident.is_group else "digest"


def _hears_of_closing(delivery: Delivery, incident: Incident, policy: Policy) -> bool:
    """Without threads a closing is a post of its own, worth it only if the incident got loud or surely ended."""
    was_loud = incident.escalated_at is not None or incident.newest_step_at > 0 or delivery.meant_for is not None
    return was_loud or _has_surely_ended(incident) or policy.has_threads or policy.hears_every_closing


def _has_surely_ended(incident: Incident) -> bool:
    """A person or its sender has said so, as against its having gone quiet."""
    has_been_said = incident.acted_by is not None or incident.recovered_at is not None
    return has_been_said and not incident.is_live and incident.settles_at is None


def edit_due(delivery: Delivery, told: Told, now: float) -> float:
    """A new count waits its turn. What a person did shows at once."""
    if isinstance(delivery.subject, Incident) and told.root_shows:
        _, state_in_root, _ = told.root_shows
        if state_in_root != _state_to_show(delivery.subject) or _has_newcomers(delivery.subject, told):
            return 0
    if told.edited_at > now + limits.CLOCK_SLACK_SECONDS:
        # The clock was set back.
        return 0
    wait = (told.edited_at - first_owed_at(delivery)) * limits.EDIT_SHARE_OF_AGE
    return told.edited_at + min(max(wait, limits.EDIT_SECONDS), limits.LONGEST_EDIT_SECONDS)


def after_post(delivery: Delivery, told: Told, kind: PostKind, key: str, mentions: Collection[str] = ()) -> Told:
    is_root, lists_all = not told.shown, told.is_listed_in(kind)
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
        escalated=told.escalated or kind == "escalation" or (says_it_is_over and incident.escalated_at is not None),
        closed=says_it_is_over,
        newcomers=roster_of(incident).newcomers if lists_all else told.newcomers,
        live_members=roster_of(incident).live if is_root else told.live_members,
        has_spread=told.has_spread or kind == "spread",
        is_followed_by_all=not is_root and (told.is_followed_by_all or not WHOLE_CHANNEL.isdisjoint(mentions)),
        # The channel takes posts, so an edit is worth another try.
        refused_edit=None,
    )


def after_edit(incident: Incident, told: Told, now: float) -> Told:
    roster = roster_of(incident)
    told = replace(told, root_shows=_what_the_root_shows(incident), edited_at=now, revision=incident.revision)
    # An edit notifies nobody, so it does not stand for the one reply that a group gets.
    newcomers = told.newcomers if _is_reply_owed(incident, told) else roster.newcomers
    return replace(told, live_members=roster.live, newcomers=newcomers)


def after_refused_edit(incident: Incident, told: Told, now: float) -> Told:
    """It is tried again when the incident changes, or when a post has gone through."""
    return replace(told, edited_at=now, refused_edit=incident.revision)


def after_summary(subject: Incident | Single, told: Told) -> Told:
    if isinstance(subject, Single):
        return replace(told, summarised=True)
    escalated = subject.escalated_at is not None
    told = replace(told, newcomers=roster_of(subject).newcomers, closed=told.closed and not subject.is_live)
    return replace(told, summarised=True, revision=subject.revision, digests=subject.digests, escalated=escalated)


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
    if isinstance(delivery.subject, Incident) and delivery.subject.opened_at and not delivery.meant_for:
        return delivery.subject.opened_at
    return delivery.queued_at


def _state_to_show(incident: Incident) -> str:
    if incident.silenced_by and incident.is_live:
        return f"{incident.state}, silenced"
    return incident.state


def _what_the_root_shows(incident: Incident) -> tuple[int, str, str]:
    return incident.count, _state_to_show(incident), incident.severity
