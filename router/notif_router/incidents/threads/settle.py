"""Work out what a thread has to say, from how its cases stand and what time it is.

It records alarms and makes a revision. Which posts those become is for the planner to decide.
"""

import math

from notif_router.incidents.cases import ending, runs
from notif_router.incidents.desk import Desk
from notif_router.incidents.holds import holding, inhibit, silencing
from notif_router.incidents.threads import announcing, digests, escalation, rerouting, steps
from notif_router.incidents.threads.snapshot import snapshot_of, standing_of
from notif_router.incidents.turn import Revision
from notif_router.limits import EDIT_SECONDS, HOUR
from notif_router.model.incidents.case import Case, End, ending_of
from notif_router.model.incidents.thread import Standing, Thread

# For what is due but cannot be done yet, as going quiet behind a backlog.
_TRY_AGAIN_AFTER = 5.0


def settle(desk: Desk, thread: Thread) -> None:
    now = desk.now
    if thread.is_history and thread.standing.is_over:
        return
    ended_snoozes = desk.holds.ended_snoozes({key for case in thread.cases for key in case.silences})
    for case in thread.cases:
        if not case.is_over:
            _follow_holds(desk, thread, case)
    for snooze in ended_snoozes:
        silencing.remind(desk, thread, snooze)
    rerouting.follow_the_rota(thread, desk.table.on_call, now)
    escalation.escalate(desk, thread)
    announcing.show_newcomers(thread, now)
    timers = [
        steps.take_due_steps(thread, desk.table.on_call, now),
        runs.look_at_jobs(desk, thread),
        ending.end_what_is_due(desk, thread),
        inhibit.follow_causes(desk.holds, thread, thread.incidents),
        _tell(desk, thread),
    ]
    if (released_at := holding.list_as_held(desk, thread)) < math.inf:
        # The hold lets it go. This is in case the hold's record is lost.
        timers.append(min(released_at, now + HOUR))

    due_at = min(timers)
    if due_at <= now:
        due_at = now + _TRY_AGAIN_AFTER
    # A live thread keeps a timer even if nothing is due, so that a reload or a silence can fire it.
    desk.changes.timers[thread.id] = due_at if thread.is_live or due_at < math.inf else None


def _follow_holds(desk: Desk, thread: Thread, case: Case) -> None:
    if case.is_held_unseen and ending.quiet_at(thread, case) <= desk.now:
        # It belongs in its hold's summary, however late the timers fire.
        ending.end_case(desk, case, End("quiet", desk.now))
    else:
        holding.follow(desk, thread, case)


def _tell(desk: Desk, thread: Thread) -> float:
    """Gives when there will be more to tell."""
    now, standing = desk.now, standing_of(thread, desk.holds.by_id, desk.now)
    if not any(case.is_shown for case in thread.cases):
        _note_end(thread, now)
        thread.standing = standing
        return math.inf
    news = announcing.news_of(thread)
    has_new_state = standing.state != thread.standing.state
    if has_new_state or announcing.ping_due_at(thread) <= now:
        announcing.ping(thread, now)
    must_speak = bool(thread.new_alarms) or thread.is_over
    if news.is_urgent and news.due_at > now and not must_speak:
        # All that has changed goes out with it, in a moment.
        return min(news.due_at, announcing.ping_due_at(thread))

    has_digest = digests.due_at(thread) <= now
    # A post that is made anyway takes the news with it.
    if news.due_at <= now or thread.new_alarms or has_new_state or has_digest:
        announcing.announce(thread, news, now)
        news = announcing.NO_NEWS
    if standing.is_in_doubt_since(thread.standing):
        thread.raise_alarm("mention", [thread.channel], "", now)
    news_in = {alarm.channel for alarm in thread.new_alarms}
    if thread.revision == 0 or standing.is_back_since(thread.standing):
        news_in.add(thread.channel)
    if thread.channel in news_in:
        digests.count_as_told(thread, now)
    elif has_digest:
        digests.send(thread, now)
        news_in.add(thread.channel)

    has_changed = standing != thread.standing or _has_been_acted_on(thread)
    if news_in or has_changed or _recount_at(thread) <= now:
        _revise(desk, thread, standing, news_in)
    return min(news.due_at, announcing.ping_due_at(thread), digests.due_at(thread), _recount_at(thread))


def _has_been_acted_on(thread: Thread) -> bool:
    return max(thread.acknowledged_revision, thread.acted_revision) > thread.revision


def _revise(desk: Desk, thread: Thread, standing: Standing, news_in: set[str]) -> None:
    has_new_state = standing.state != thread.standing.state or thread.acted_revision > thread.revision
    _note_end(thread, desk.now)
    thread.revision, thread.standing = thread.revision + 1, standing
    thread.revised_at, thread.revised_count = desk.now, thread.count
    named = announcing.mark_as_named(thread)
    snapshot = snapshot_of(thread, desk.holds.by_id, desk.now)
    thread.severity = snapshot.severity
    is_critical = "critical" in (snapshot.severity, *(case.severity for case in named))
    desk.changes.revisions.append(Revision(snapshot, news_in, is_critical, has_new_state))


def _note_end(thread: Thread, now: float) -> None:
    end = ending_of(thread.cases)
    if end is None or end.by or thread.standing.state.startswith(end.how):
        return
    if thread.is_pending:
        thread.note("ended below its threshold", now)
    elif end.how == "quiet":
        thread.note("went quiet", now)
    else:
        thread.note("recovered", now)


def _recount_at(thread: Thread) -> float:
    """When its risen count makes a new revision."""
    return thread.revised_at + EDIT_SECONDS if thread.count > thread.revised_count else math.inf
