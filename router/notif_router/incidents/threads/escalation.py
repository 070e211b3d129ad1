"""Thresholds and escalations. They count the events of all the cases that nobody has answered."""

from bisect import bisect_left
from collections.abc import Sequence

from notif_router.incidents.desk import Desk
from notif_router.incidents.holds import holding
from notif_router.incidents.threads import steps
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import StoredEscalation, StoredRule


def open_if_past_threshold(thread: Thread, event: Event, rule: StoredRule, now: float) -> None:
    # A fault that lasts counts once, so it could never reach a threshold.
    if rule.threshold and (event.is_a_failed_run or not event.lasts):
        thread.recent = tuple(sorted((*thread.recent, min(event.at, now)))[-rule.threshold.count :])
        if not _has_reached(thread.recent, rule.threshold.count, rule.threshold.within):
            return
    thread.is_pending, thread.recent = False, ()


def escalate(desk: Desk, thread: Thread) -> None:
    heard = [] if thread.is_pending else [case for case in thread.cases if case.is_heard]
    by_rule: dict[StoredEscalation, list[Case]] = {}
    for case in heard:
        if case.rule.escalate:
            by_rule.setdefault(case.rule.escalate, []).append(case)
    for rule, cases in by_rule.items():
        # A monitor has judged its alert itself. Only its coming back makes it worse, and not that other hosts have it.
        for alert in (case for case in cases if case.event.is_from_a_monitor):
            _escalate_if_due(desk, thread, rule, [alert], [alert])
        others = [case for case in cases if not case.event.is_from_a_monitor]
        _escalate_if_due(desk, thread, rule, others, [case for case in heard if not case.event.is_from_a_monitor])
    for case in thread.cases:
        if case.rule.escalate:
            case.recent = sorted(case.recent)[-case.rule.escalate.after :]


def _escalate_if_due(
    desk: Desk, thread: Thread, rule: StoredEscalation, cases: list[Case], counted: list[Case]
) -> None:
    calm = [case for case in cases if case.escalated_to is None]
    if not calm:
        return
    if loud := [case for case in cases if case.escalated_to and case.is_calling]:
        # Its people are being called already.
        for case in calm:
            _join_escalation(case, rule, loud[0])
            holding.follow(desk, thread, case)
        return
    earliest = min((at for case in calm for at in case.recent), default=float("inf"))
    times = sorted(at for case in counted for at in case.recent)
    keeps_failing = any(_runs_in_a_row(case, rule) >= rule.after for case in calm)
    if not (
        keeps_failing or _has_reached(times[bisect_left(times, earliest - rule.within) :], rule.after, rule.within)
    ):
        return
    for case in calm:
        _join_escalation(case, rule, calm[0])
        holding.move(desk, thread, case, None)
    channels = desk.table.on_call.all_at(rule.channel or (thread.channel,), desk.now)
    thread.raise_alarm("escalation", channels, rule.mention, desk.now)
    thread.note("escalated", desk.now)


def _runs_in_a_row(case: Case, rule: StoredEscalation) -> int:
    """Those of a scheduled job count however far apart they are."""
    return case.event.in_a_row if case.is_calling or rule.in_quiet_hours else 0


def _join_escalation(case: Case, rule: StoredEscalation, first: Case) -> None:
    """Steps that only the escalation gives it are those of the whole, and count from its first case."""
    if not steps.steps_of(case):
        case.waiting_since, case.steps_taken = first.waiting_since, first.steps_taken
    case.escalated_to = max(case.severity, rule.severity, key=RANK.__getitem__)


def _has_reached(times: Sequence[float], number: int, within: float) -> bool:
    return any(last - first <= within for first, last in zip(times, times[number - 1 :], strict=False))
