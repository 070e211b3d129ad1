"""Find the thread that a new incident joins: one with the same cause, whose posts can speak for it."""

from collections.abc import Iterator, Sequence

from notif_router import limits
from notif_router.incidents.cases import reach
from notif_router.incidents.desk import Desk
from notif_router.incidents.grouping import wording
from notif_router.incidents.grouping.keys import GroupKey, fits
from notif_router.model.events import Severity
from notif_router.model.incidents.candidate import Candidate
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.thread import Thread

_MOST_PER_KEY = 8
# That a name and an address are one host is guessed only of failures this close in time.
_GUESS_WITHIN = 600
# A post names this many criticals, and gives this many their own line.
_MOST_CRITICALS, _MOST_CRITICALS_OF_ONE_NAME = 70, 20


def thread_for(desk: Desk, case: Case, keys: Sequence[GroupKey], parent: Thread | None) -> Thread | None:
    """One that has been acknowledged or silenced takes only what that answers for, so the rest is heard as if alone."""
    found = {thread.id: thread for thread in filter(None, [parent, *_threads(desk, keys)])}
    threads = [thread for thread in found.values() if _can_name(thread, case)]
    answering = (thread for thread in threads if reach.answer_for(desk, thread, case))
    alike = (thread for thread in threads if any(_stand_alike(desk, case, other) for other in thread.cases))
    return next(answering, None) or next(alike, None)


def has_room(thread: Thread, severity: Severity) -> bool:
    if severity == "critical" and len(_criticals(thread)) >= _MOST_CRITICALS:
        return False
    return len(thread.cases) < limits.CASES_IN_A_THREAD


def remember(desk: Desk, keys: Sequence[GroupKey], incident_id: str) -> None:
    for key in keys:
        if not key.is_kept:
            continue
        detail, others = key.detail, [it for it in _under(desk, key) if it.incident != incident_id]
        if key.kind == "wording":
            detail, others = _learn(detail, others)
        elif key.kind == "port":
            others = _one_for_each_thread_and_form(desk, others)
        latest = [Candidate(incident_id, detail), *others][:_MOST_PER_KEY]
        desk.candidates.known[key.name] = desk.changes.candidates[key.name] = latest


def _threads(desk: Desk, keys: Sequence[GroupKey]) -> Iterator[Thread]:
    """Those with the same cause, the surest first."""
    for key in keys:
        fitting = [it for it in _under(desk, key) if fits(key, it)]
        for thread_id, forms in _by_thread(desk, fitting).items():
            thread = desk.thread(thread_id)
            if thread and _is_likely(desk, key, thread, forms):
                yield thread


def _by_thread(desk: Desk, candidates: list[Candidate]) -> dict[str, set[str]]:
    """The details of each thread's candidates. A member that has ended still leads to its group."""
    desk.incidents.read_ahead(candidate.incident for candidate in candidates)
    details: dict[str, set[str]] = {}
    for candidate in candidates:
        if incident := desk.incidents.get(candidate.incident):
            details.setdefault(incident.thread, set()).update(candidate.detail)
    return details


def _is_likely(desk: Desk, key: GroupKey, thread: Thread, its_forms: set[str]) -> bool:
    """Only a port is a guess. If the thread had a host in the same form, it would have been found by that."""
    if key.kind != "port":
        return True
    return its_forms.isdisjoint(key.detail) and desk.now - thread.touched_at < _GUESS_WITHIN


def _can_name(thread: Thread, case: Case) -> bool:
    if not has_room(thread, case.severity):
        return False
    criticals = _criticals(thread) if case.severity == "critical" else []
    return len(criticals) < _MOST_CRITICALS_OF_ONE_NAME or all(other.name != case.name for other in criticals)


def _criticals(thread: Thread) -> list[Case]:
    return [case for case in thread.cases if case.severity == "critical"]


def _stand_alike(desk: Desk, newcomer: Case, other: Case) -> bool:
    """Whether the other still fails, waits for an answer, and is held as the newcomer would be beside it."""
    if not other.fails_unanswered(desk.now):
        return False
    shares_escalation = other.rule.escalate == newcomer.rule.escalate
    own_hold = desk.holds.on_case(newcomer, other.escalated_to if shares_escalation else None)
    return _id_of(own_hold) == _id_of(desk.holds.on_case(other))


def _id_of(hold: Hold | None) -> str | None:
    return hold.id if hold else None


def _under(desk: Desk, key: GroupKey) -> Sequence[Candidate]:
    return desk.candidates.get_or(key.name, ())


def _one_for_each_thread_and_form(desk: Desk, candidates: list[Candidate]) -> list[Candidate]:
    """Otherwise many clients that give the address would push out the one that gave the name."""
    kept: dict[tuple[str, tuple[str, ...]], Candidate] = {}
    for candidate in candidates:
        if incident := desk.incidents.get(candidate.incident):
            kept.setdefault((incident.thread, candidate.detail), candidate)
    return list(kept.values())


def _learn(words: tuple[str, ...], candidates: list[Candidate]) -> tuple[tuple[str, ...], list[Candidate]]:
    """The newcomer takes the place of the one that it is like, with a template that fits both."""
    for candidate in candidates:
        if template := wording.merged(candidate.detail, words):
            return template, [other for other in candidates if other is not candidate]
    return words, candidates
