"""What a hold does to a case, as it begins and as it ends. Events still count; only posts wait."""

from notif_router.incidents.desk import Desk
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import SILENCE, Hold
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.summary import SummaryLine


def follow_event(desk: Desk, thread: Thread, case: Case, event: Event) -> Hold | None:
    """Gives the hold that holds this event, which the case has counted."""
    hold = desk.holds.on_event(event, case)
    if hold is None:
        if case.held_by:
            # This is the failure that the hold does not match, so it is the one to show.
            case.show_instead(event)
            move(desk, thread, case, None)
        return None
    desk.holds.count_event(hold)
    case.held += 1
    if case.count == 1:
        move(desk, thread, case, hold)
    else:
        follow(desk, thread, case)
    if case.held_by:
        case.untold += 1
    else:
        desk.holds.sum_up(hold.id, SummaryLine(case.incident, event, case.destination, 1))
    return hold


def follow(desk: Desk, thread: Thread, case: Case) -> None:
    move(desk, thread, case, desk.holds.on_case(case))


def move(desk: Desk, thread: Thread, case: Case, hold: Hold | None) -> None:
    """From the hold that it has, if any, to another or to none."""
    earlier = case.held_by
    if hold:
        desk.holds.keep(hold)
    if earlier == (hold.id if hold else None):
        return
    if earlier:
        desk.changes.held[earlier, thread.id] = None
        if earlier.startswith(SILENCE) and case.is_waiting and not case.news:
            # No evidence has ended it meanwhile.
            case.news, case.news_at = "unanswered", desk.now
    if hold:
        _note_hold(thread, hold, desk.now)
        case.held_by = hold.id
    else:
        _release(desk, thread, case)


def sum_up_untold(desk: Desk, case: Case) -> None:
    if case.held_by and case.untold:
        line = SummaryLine(case.incident, case.event, case.destination, case.untold, (case.name,), case.ended)
        desk.holds.sum_up(case.held_by, line)
    case.untold = 0


def list_as_held(desk: Desk, thread: Thread) -> float:
    """So that each of its holds lets it go. Gives when the first of them ends."""
    held = [(case, case.held_by) for case in thread.cases if case.held_by]
    ends = [float("inf")]
    for case, hold_id in sorted(held, key=lambda it: (not it[0].is_over, RANK[it[0].shown_severity])):
        if case.is_over:
            case.held_by = desk.changes.held[hold_id, thread.id] = None
        else:
            desk.changes.held[hold_id, thread.id] = RANK[case.shown_severity]
            ends.append(desk.holds.by_id[hold_id].until)
    return min(ends)


def _release(desk: Desk, thread: Thread, case: Case) -> None:
    if case.news:
        # Its own post will tell what was held.
        case.kept_at = desk.now
    elif case.fails_unanswered(desk.now):
        thread.announced_count -= case.untold
        thread.digest_at = desk.now if case.untold else thread.digest_at
    else:
        sum_up_untold(desk, case)
    case.held_by, case.untold = None, 0
    thread.note("no longer held", desk.now)


def _note_hold(thread: Thread, hold: Hold, now: float) -> None:
    if any(case.held_by == hold.id for case in thread.cases):
        return
    if hold.inhibition:
        thread.note("held by another incident", now, detail=hold.holder)
    elif hold.silence is None:
        thread.note("held by quiet hours", now)
    elif hold.silence.incident is None:
        detail = f"{hold.id}: {hold.silence.reason}".removesuffix(": ")
        thread.note("held by a silence", now, detail=detail, until=hold.until)
