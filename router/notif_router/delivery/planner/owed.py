"""Compare a delivery with what its channel was told: what is still owed, and what a post settles."""

from collections.abc import Collection
from dataclasses import replace

from notif_router import limits
from notif_router.delivery.planner.policy import Policy
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.incidents.thread import Alarm, AlarmKind
from notif_router.model.posts.delivery import Delivery, Single
from notif_router.model.posts.progress import PostKind, Progress, Told
from notif_router.model.rule import WHOLE_CHANNEL

# Of several alarms that one post tells, the first here gives it its title.
_POST_OF_ALARM: dict[AlarmKind, PostKind] = {
    "escalation": "escalation",
    "graver": "graver",
    "back": "back",
    "joined": "spread",
    "snooze": "snooze",
    "reminder": "reminder",
    "spread": "spread",
    "mention": "digest",
}


def owed(delivery: Delivery, told: Told, policy: Policy) -> PostKind | None:
    """The next thing to send."""
    thread = delivery.subject
    if not isinstance(thread, Snapshot):
        return None if told.shown or told.summarised else "first"
    if thread.revision < told.revision:
        return None
    is_first_to_know = delivery.addressee == thread.channel or delivery.meant_for
    if is_first_to_know and not (told.shown or told.summarised):
        return "first"

    is_newly_acknowledged = thread.state == "acknowledged" and thread.acknowledged_revision > told.revision
    can_edit = policy.has_threads and told.shown and told.refused_edit != thread.revision
    if is_newly_acknowledged and not can_edit and (told.shown or told.summarised) and not told.closed:
        # Where there is no first post to edit, a new post says it.
        return "acknowledged"
    alarms = untold_alarms(delivery, told)
    if alarms and not (can_edit and _may_be_edited_in(alarms, thread, told)):
        return _post_for(alarms, thread, told)
    if not told.shown:
        return _owed_after_a_summary(delivery, thread, told, policy)
    if thread.is_live and told.closed and not thread.standing.is_held:
        return "back"
    if thread.is_over and not told.closed and _hears_of_closing(delivery, thread, policy):
        return "closing"
    owes_a_count = _owes_digest(delivery, thread, told, policy) and not told.closed
    if owes_a_count and thread.is_live:
        return "digest"
    if owes_a_count and thread.is_over:
        return "closing"
    has_changed = (told.root_shows, told.root_cases) != (_what_the_root_shows(thread), _cases_in(thread))
    has_changed |= (told.root_job, told.root_acted) != (thread.standing.of_its_job, thread.acted_revision)
    is_behind = alarms or is_newly_acknowledged or has_changed
    return "edit" if can_edit and told.root_id and is_behind else None


def is_news(delivery: Delivery, told: Told, kind: PostKind | None) -> bool:
    """Whether the post calls for attention, rather than says that less is needed."""
    if kind == "closing":
        return bool(untold_alarms(delivery, told))
    return kind not in (None, "acknowledged", "edit")


def untold_alarms(delivery: Delivery, told: Told) -> list[Alarm]:
    """Once someone has answered, only newcomers are still to be named."""
    thread = delivery.subject
    if not isinstance(thread, Snapshot):
        return []
    untold = []
    for alarm in thread.alarms:
        is_untold = alarm.revision > told.revision
        if alarm.kind == "escalation" and not delivery.meant_for:
            # It has a post of its own, which may follow the first post of the same revision.
            is_untold |= not told.escalated
        only_names = alarm.kind in ("spread", "joined") and not alarm.mention
        was_asked_for = alarm.kind == "snooze" and thread.is_live
        is_wanted = thread.needs_attention or only_names or was_asked_for
        if is_untold and is_wanted and alarm.channel == delivery.addressee:
            untold.append(alarm)
    return untold


def _owed_after_a_summary(delivery: Delivery, thread: Snapshot, told: Told, policy: Policy) -> PostKind | None:
    if told.summarised and _has_surely_ended(thread) and thread.revision > told.revision:
        return "closing"
    return "first" if _owes_digest(delivery, thread, told, policy) else None


def _owes_digest(delivery: Delivery, thread: Snapshot, told: Told, policy: Policy) -> bool:
    is_home = delivery.addressee == thread.channel and not delivery.meant_for
    if thread.digests <= told.digests or thread.state == "acknowledged" or not is_home:
        return False
    has_root = policy.has_threads and told.shown
    if has_root and told.is_followed_by_all:
        # Each reply would now notify the whole channel. The root has the count.
        return False
    return thread.announced_count > told.count and not (thread.digest_can_wait and has_root)


def _may_be_edited_in(alarms: list[Alarm], thread: Snapshot, told: Told) -> bool:
    """A root names everyone, so one reply about newcomers is enough. But nobody sees an edit of an old post."""
    if any(alarm.kind != "spread" for alarm in alarms) or not thread.is_live:
        return False
    return (told.has_spread or not thread.is_group) and thread.revised_at - told.named_at < limits.HOUR


def _post_for(alarms: list[Alarm], thread: Snapshot, told: Told) -> PostKind:
    if not thread.is_live:
        return "closing" if told.shown else "first"
    kinds = {alarm.kind for alarm in alarms}
    return next(post for kind, post in _POST_OF_ALARM.items() if kind in kinds)


def _hears_of_closing(delivery: Delivery, thread: Snapshot, policy: Policy) -> bool:
    """Without threads a closing is a post of its own, worth it only if the incident got loud or surely ended."""
    was_loud = any(alarm.kind in ("escalation", "reminder") for alarm in thread.alarms) or delivery.meant_for
    return bool(was_loud) or _has_surely_ended(thread) or policy.has_threads or policy.hears_every_closing


def _has_surely_ended(thread: Snapshot) -> bool:
    """A person or its sender has said so."""
    end = thread.end
    return end is not None and end.is_settled and (end.how == "resolved" or end.evidence == "sender")


def edit_due(delivery: Delivery, told: Told, now: float) -> float:
    """A new count waits its turn. What a person did shows at once."""
    if isinstance(delivery.subject, Snapshot) and told.root_shows:
        _, state_in_root, _ = told.root_shows
        has_an_answer = delivery.subject.acknowledged_revision > told.revision
        has_an_answer |= delivery.subject.acted_revision != told.root_acted
        if state_in_root != _state_to_show(delivery.subject) or has_an_answer or untold_alarms(delivery, told):
            return 0
    if told.edited_at > now + limits.CLOCK_SLACK_SECONDS:
        # The clock was set back.
        return 0
    wait = (told.edited_at - first_owed_at(delivery)) * limits.EDIT_SHARE_OF_AGE
    return told.edited_at + min(max(wait, limits.EDIT_SECONDS), limits.LONGEST_EDIT_SECONDS)


def after_post(delivery: Delivery, told: Told, kind: PostKind, key: str, mentions: Collection[str] = ()) -> Told:
    is_root, untold = not told.shown, untold_alarms(delivery, told)
    told = replace(told, posts=told.posts + 1, shown=True, root_key=key if is_root else told.root_key)
    thread = delivery.subject
    if not isinstance(thread, Snapshot):
        return told
    says_it_is_over = not thread.is_live and (is_root or kind == "closing")
    # A first post that already says that it is over leaves nothing to shout about.
    owes_escalation = kind == "first" and thread.is_live and any(alarm.kind == "escalation" for alarm in untold)
    return replace(
        told,
        root_shows=_what_the_root_shows(thread) if is_root else told.root_shows,
        root_cases=_cases_in(thread) if is_root else told.root_cases,
        root_job=thread.standing.of_its_job if is_root else told.root_job,
        root_acted=thread.acted_revision if is_root else told.root_acted,
        revision=thread.revision,
        before_summaries=0,
        digests=thread.digests,
        count=thread.count,
        escalated=not owes_escalation,
        closed=says_it_is_over,
        has_spread=told.has_spread or kind == "spread",
        named_at=thread.revised_at if is_root or kind == "spread" else told.named_at,
        is_followed_by_all=not is_root and (told.is_followed_by_all or not WHOLE_CHANNEL.isdisjoint(mentions)),
        # The channel takes posts, so an edit is worth another try.
        refused_edit=None,
    )


def after_edit(thread: Snapshot, told: Told, now: float) -> Told:
    told = replace(told, root_shows=_what_the_root_shows(thread), root_cases=_cases_in(thread))
    told = replace(told, root_job=thread.standing.of_its_job, root_acted=thread.acted_revision)
    return replace(told, edited_at=now, revision=thread.revision, before_summaries=0)


def after_refused_edit(thread: Snapshot, told: Told, now: float) -> Told:
    """It is tried again when the incident changes, or when a post has gone through."""
    return replace(told, edited_at=now, refused_edit=thread.revision)


def after_summary(subject: Snapshot | Single, told: Told) -> Told:
    if isinstance(subject, Single):
        return replace(told, summarised=True)
    told = replace(told, closed=told.closed and not subject.is_live)
    if told.shown:
        told = replace(told, before_summaries=told.seen_revision)
    return replace(told, summarised=True, revision=subject.revision, digests=subject.digests, escalated=True)


def after_losing_root(told: Told) -> Told:
    """Someone deleted the root. It is posted anew, unless the incident is over."""
    return replace(told, shown=told.closed, root_id=None, summarised=False)


def progress_for(delivery: Delivery, progress: Progress, *, is_stand_in: bool) -> Progress:
    """What was only drawn in the terminal is news to a real receiver, if it still goes on."""
    if progress.drawn == is_stand_in:
        return progress
    if progress.drawn and isinstance(delivery.subject, Snapshot) and delivery.subject.is_live:
        return replace(progress, drawn=False, told=Told())
    return replace(progress, drawn=is_stand_in)


def first_owed_at(delivery: Delivery) -> float:
    if isinstance(delivery.subject, Snapshot) and not delivery.meant_for:
        return delivery.subject.opened_at
    return delivery.queued_at


def _state_to_show(thread: Snapshot) -> str:
    if thread.ended == "quiet":
        return "quiet"
    return f"{thread.state}, silenced" if thread.silenced_by else thread.state


def _cases_in(thread: Snapshot) -> tuple[int, int, int]:
    """A root that shows one case has no list, so its state says all."""
    cases = len(thread.affected) + thread.unnamed
    return (cases, thread.standing.ended, thread.standing.acknowledged) if cases > 1 else (1, 0, 0)


def _what_the_root_shows(thread: Snapshot) -> tuple[int, str, str]:
    return thread.count, _state_to_show(thread), thread.severity
