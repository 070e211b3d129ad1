"""How a case ends. Only a person or evidence makes it green: what merely stops repeating goes quiet."""

import math
from dataclasses import replace

from notif_router.incidents.desk import Desk
from notif_router.incidents.holds import holding
from notif_router.incidents.threads import steps
from notif_router.limits import LONGEST_STREAK
from notif_router.model.calls import caller_of
from notif_router.model.incidents.case import Case, End, Evidence
from notif_router.model.incidents.thread import Thread

# After these a case flaps, and an end is told only once it has lasted a while.
_ENDS_TOLD_AT_ONCE = 2
# Faults of one request. That other requests succeed says nothing about them.
_NOT_OUTAGES = ("truncated", "context_length", "bad_request", "content_filter", "malformed", "tool_loop")
_OUTAGES = ("rate_limited", "quota", "auth", "provider_error", "timeout", "network", "empty")
_LEAST_STREAK = 5
_SOONEST_LOOK, _LATEST_LOOK = 5.0, 120.0


def end_case(desk: Desk, case: Case, end: End) -> None:
    if case.held_by and case.news in ("new", "back"):
        # No channel knows that it was failing, so the hold's summary says it all.
        case.news, end = None, replace(end, is_settled=True)
    if end.by:
        case.news, case.recent = None, []
    elif case.news == "unanswered":
        case.news = None
    case.end = end
    holding.sum_up_untold(desk, case)


def recover(desk: Desk, thread: Thread, case: Case, evidence: Evidence, said: str = "") -> None:
    case.recoveries += 1
    holding.follow(desk, thread, case)
    waits = _end_is_held(desk, case) or case.recoveries > _ENDS_TOLD_AT_ONCE
    end_case(desk, case, End("recovered", desk.now, evidence=evidence, said=said, is_settled=not waits))


def end_what_is_due(desk: Desk, thread: Thread) -> float:
    """Gives when to look again."""
    look_at = _look_at_calls(desk, thread)
    return min([look_at, *(_end_if_due(desk, thread, case) for case in thread.cases if not case.is_over)])


def quiet_at(thread: Thread, case: Case) -> float:
    """When it goes quiet, unless another event comes or a hold keeps it."""
    rule = case.rule
    if thread.is_pending:
        return case.touched_at + (rule.threshold.within if rule.threshold else 0)
    if case.is_waiting and case.severity == "critical":
        return math.inf
    return max(case.stale_at, case.kept_at + rule.resolve_after, steps.open_at_least_until(case))


def _end_if_due(desk: Desk, thread: Thread, case: Case) -> float:
    now, until = desk.now, case.event.ends_at
    if case.end:
        return math.inf if _end_is_held(desk, case) else _settle_end(case, case.end, now)
    if until <= now:
        recover(desk, thread, case, "period")
        return math.inf if case.is_over else now
    if _is_kept_from_going_quiet(desk, case):
        return until
    due_at = quiet_at(thread, case)
    # One of the events that are still unread may be its own.
    if due_at > min(now, desk.situation.read_until):
        return min(due_at, until)
    end_case(desk, case, End("quiet", now))
    return math.inf


def _end_is_held(desk: Desk, case: Case) -> bool:
    """An end is news too. But evidence ends a snooze, and a mute may last for years."""
    hold = desk.holds.by_id.get(case.held_by or "")
    return hold is not None and not (hold.muted or hold.is_a_snooze)


def _is_kept_from_going_quiet(desk: Desk, case: Case) -> bool:
    is_snoozed = any(hold and hold.is_a_snooze for hold in map(desk.holds.in_force, case.silences))
    return case.is_shown and (is_snoozed or _end_is_held(desk, case))


def _settle_end(case: Case, end: End, now: float) -> float:
    due_at = end.at + case.rule.digest_every * (case.recoveries > _ENDS_TOLD_AT_ONCE)
    if due_at > now:
        return due_at
    case.end = replace(end, is_settled=True)
    return math.inf


def _look_at_calls(desk: Desk, thread: Thread) -> float:
    """End the outages of models whose calls succeed again. Gives when to look next."""
    outages = [] if thread.is_pending else [case for case in thread.cases if _is_an_outage(case)]
    if _next_look(thread, outages) <= desk.now:
        thread.looked_at = desk.now
        desk.calls.read_ahead(filter(None, (caller_of(case.event) for case in outages)))
        for case in outages:
            if _calls_succeed_again(desk, case):
                recover(desk, thread, case, "calls")
    return _next_look(thread, [case for case in outages if case.is_live])


def _is_an_outage(case: Case) -> bool:
    if case.end or case.place.event != "llm_error" or caller_of(case.event) is None:
        return False
    kind = case.event.fields.get("kind")
    return kind not in _NOT_OUTAGES if case.proportion else kind in _OUTAGES


def _next_look(thread: Thread, outages: list[Case]) -> float:
    """Soon after a failure, then less and less often."""

    def after(failed_at: float) -> float:
        last = max(failed_at, thread.looked_at)
        return last + min(_LATEST_LOOK, max(_SOONEST_LOOK, (last - failed_at) / 4))

    return min(map(after, {case.touched_at for case in outages}), default=math.inf)


def _calls_succeed_again(desk: Desk, case: Case) -> bool:
    """Each time a recovery proves false, the next takes four times the successes, so a flaky model cannot flap."""
    calls = desk.calls_around(case.event)
    needed = min(LONGEST_STREAK, _LEAST_STREAK << 2 * min(case.recoveries, 9))
    successes = calls.successes if calls else ()
    return sum(at > case.last_seen for at in successes) >= needed
