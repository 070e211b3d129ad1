"""How far a person's word reaches: to the cases that a post had named, and to no others.

An acknowledgement, a resolve and the silence of an incident all go by this. Below critical, two kinds of newcomer are
answered for too: one that names the same unreachable thing within the hour, and the same fault for another customer.
"""

from collections.abc import Iterator
from typing import NamedTuple

from notif_router.incidents.cases.customers import without_customers
from notif_router.incidents.cases.places import surroundings_of
from notif_router.incidents.desk import Desk
from notif_router.incidents.fingerprint.identity import coarse_fingerprint
from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.incidents.grouping.unreachable import Things
from notif_router.limits import HOUR
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.case import Acknowledgement, Case
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.delivery import id_of_copy
from notif_router.model.posts.progress import Progress
from notif_router.support.digests import digest


class Answer(NamedTuple):
    """What was said of an earlier case, and holds for a newcomer."""

    acknowledgement: Acknowledgement | None
    silences: tuple[str, ...]
    is_the_same_fault: bool


def describe(case: Case, event: Event, things: Things) -> None:
    """Record what a new case may have in common with others."""
    surroundings = case.place.fields if event.is_from_a_monitor else surroundings_of(case.place)
    names = [f"service {name}" for name in things.services]
    for host, port in things.endpoints:
        # "localhost" or "db" is another server on each machine.
        is_the_same_everywhere = "." in host and not host.startswith("/")
        names.append(f"{host}:{port} {'' if is_the_same_everywhere else surroundings}")
    if things.usual_port:
        names.append(f"unnamed:{things.usual_port} {surroundings}")
    case.unreachable = tuple(digest(f"{name} {things.trouble}") for name in names)
    without_customer = without_customers(event.cause)
    if without_customer != event.cause:
        case.likeness = digest(f"{coarse_fingerprint(event)} {case.place} {mask_variable_parts(without_customer)}")


def seen(desk: Desk, thread: Thread, among: list[Case], target: list[Case]) -> list[Case]:
    """Those of `among` that a command about `target` reaches."""
    told = _told_revision(desk, thread)
    reached = [case for case in among if _was_named(case, told)]
    is_from_a_post = any(_was_named(case, told) or case.incident == thread.incident_ids[0] for case in target)
    if not (told and is_from_a_post):
        # No post has given its id, so the author has found it in a list.
        reached += target
    answered = {case.rule.mention: case for case in reached}.values()
    shared = {trait for case in reached for trait in _traits(case)}
    alike = [case for case in among if not shared.isdisjoint(_traits(case))]
    reached += [case for case in alike if any(_may_answer_for(other, case) for other in answered)]
    return list({id(case): case for case in reached if not case.is_over}.values())


def acknowledge(desk: Desk, thread: Thread, cases: list[Case], acknowledgement: Acknowledgement) -> None:
    """Someone else's word, or a new reason, takes the cases over."""
    unanswered = [case for case in cases if not acknowledgement.repeats(case.acknowledgement)]
    if not unanswered:
        return
    for case in unanswered:
        _acknowledge(desk, case, acknowledgement)
    thread.acknowledged_revision = thread.revision + 1
    thread.note("acknowledged", desk.now, acknowledgement.by, acknowledgement.reason)
    tell_the_unseen(desk, thread)


def acknowledge_copies(desk: Desk, cases: list[Case], acknowledgement: Acknowledgement) -> None:
    """The same cases, in the other channels that their events went to."""
    answered = {(case.incident, case.place) for case in cases}
    for incident in desk.incidents.existing(dict.fromkeys(case.incident for case in cases)):
        for copy in desk.incidents.existing(incident.copies):
            same = [case for case in copy.cases if (incident.id, case.place) in answered]
            if thread := desk.thread_of(copy):
                acknowledge(desk, thread, [case for case in same if not case.is_over], acknowledgement)


def tell_the_unseen(desk: Desk, thread: Thread) -> None:
    """A case that a command did not reach can no longer count on the posts about the others."""
    told = _told_revision(desk, thread)
    unseen = [case for case in thread.cases if not _was_named(case, told)]
    for case in unseen:
        if case.is_waiting and not case.news and not case.silences:
            case.set_news("new", desk.now)


def answer_for(desk: Desk, thread: Thread, case: Case) -> Answer | None:
    if not (thread.acknowledged_revision or desk.holds.silences):
        return None
    return next(_answers(desk, thread, case), None)


def cover_if_answered_for(desk: Desk, thread: Thread, case: Case) -> None:
    answer = answer_for(desk, thread, case) if case.news else None
    if answer is None:
        return
    case.silences = answer.silences
    if answer.acknowledgement:
        _acknowledge(desk, case, answer.acknowledgement)
    case.news = "covered"
    if answer.is_the_same_fault:
        case.news, case.opened_at = None, desk.now


def _answers(desk: Desk, thread: Thread, case: Case) -> Iterator[Answer]:
    things = set(case.unreachable)
    others = [other for other in thread.cases if other is not case and _may_answer_for(other, case)]
    for other in others:
        # A mute is about its own fault alone.
        silences = [hold for hold in map(desk.holds.in_force, other.silences) if hold and not hold.muted]
        said_at = [hold.started_at for hold in silences]
        if other.acknowledgement:
            said_at.append(other.acknowledgement.at)
        if other.end or not said_at:
            continue
        answer = Answer(other.acknowledgement, tuple(hold.id for hold in silences), is_the_same_fault=False)
        if case.likeness and case.likeness == other.likeness and RANK[case.severity] <= RANK[other.severity]:
            yield answer._replace(is_the_same_fault=True)
        elif desk.now - max(said_at) < HOUR and not things.isdisjoint(other.unreachable):
            yield answer


def _traits(case: Case) -> list[str]:
    return list(filter(None, (case.likeness, *case.unreachable)))


def _was_named(case: Case, told_revision: int) -> bool:
    return 0 < case.named_in <= told_revision


def _may_answer_for(other: Case, case: Case) -> bool:
    """Not for a critical, nor for a case that would call someone else."""
    return not case.has_been_critical and set(case.rule.names) <= set(other.rule.names)


def _acknowledge(desk: Desk, case: Case, acknowledgement: Acknowledgement) -> None:
    case.acknowledge(acknowledgement)
    if case.news == "unanswered":
        case.news = None
    if incident := desk.incidents.get(case.incident):
        incident.acknowledged_at = incident.acknowledged_at or desk.now


def _told_revision(desk: Desk, thread: Thread) -> int:
    """The latest revision that has reached any channel, or any fallback."""
    ids = [thread.delivery_id(outbox) for channel in thread.channels for outbox in desk.table.outboxes(channel)]
    read: dict[str, Progress] = {}
    while found := desk.store.progress([key for key in ids if key not in read]):
        read |= found
        handed = [(key, outbox) for key, it in found.items() if it.handed for outbox in it.handed.outboxes]
        ids = [id_of_copy(key, channel, outbox) for key, outbox in handed for channel in thread.channels]
    return max((progress.told.seen_revision for progress in read.values()), default=0)
