"""All that is said of a thread or an incident as a whole is derived here, from its cases."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from notif_router.limits import HOUR
from notif_router.model.events import RANK
from notif_router.model.incidents.case import Case, ending_of
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.snapshot import Affected, Snapshot, State
from notif_router.model.incidents.thread import NOT_PUSHED, UNMUTED, OfItsJob, Standing, Thread
from notif_router.support.phrases import clip_foreign, first_sentence

_MOST_NAMED, _LARGEST_NAMED = 120, 20
_LONGEST_CAUSE = 100


def state_of(thread: Thread, cases: list[Case]) -> State:
    live = [case for case in cases if case.is_live]
    if not live:
        return "resolved"
    if thread.is_pending:
        return "pending"
    return "open" if any(case.is_waiting for case in live) else "acknowledged"


def lead_of(cases: list[Case]) -> Case:
    """The first of those that most need someone."""
    if len(cases) == 1:
        return cases[0]
    return max(
        cases, key=lambda it: (it.is_live, it.is_waiting, it.is_calling, RANK[it.shown_severity], RANK[it.severity])
    )


def standing_of(thread: Thread, holds: Mapping[str, Hold], now: float) -> Standing:
    shown = _shown(thread.cases)
    live = [case for case in shown if case.is_live]
    state: str = _shown_state(thread, shown)
    if end := ending_of(thread.cases):
        state = end.how if thread.is_over else f"{end.how}, not yet told"
    silence = _silence_of_all(live, holds, now)
    return Standing(
        state,
        is_held=bool(live) and all(case.held_by for case in live),
        silenced_until=silence.until if silence else 0,
        ended=len(shown) - len(live),
        acknowledged=sum(case.acknowledgement is not None for case in live),
        is_in_doubt=any(case.is_in_doubt for case in live),
        of_its_job=_of_its_job(shown),
    )


def snapshot_of(thread: Thread, holds: Mapping[str, Hold], now: float, cases: list[Case] | None = None) -> Snapshot:
    """By default a case that has been held from its start is left out, but it keeps the thread from being over."""
    shown, first = cases or _shown(thread.cases), thread.incidents[0]
    lead, live = lead_of(shown), [case for case in shown if case.is_live]
    end, silence = ending_of(thread.cases), _silence_of_all(live, holds, now)
    state = _shown_state(thread, shown)
    acknowledgements = [case.acknowledgement for case in live if case.acknowledgement]
    waiting_since = [case.waiting_since for case in live if case.is_waiting]
    affected = affected_of(shown)
    return Snapshot(
        id=thread.public_id,
        first_incident=thread.incident_ids[0],
        episode_id=thread.episode_id,
        channel=thread.channel,
        event=lead.event,
        destination=lead.destination,
        severity=lead.shown_severity,
        state=state,
        count=thread.count - sum(case.count for case in thread.cases) + sum(case.count for case in shown),
        first_seen=min(case.first_seen for case in shown),
        last_seen=max(case.last_seen for case in shown),
        opened_at=min(case.opened_at or now for case in shown),
        affected=affected,
        unnamed=len(shown) - len(affected),
        end=replace(end, is_settled=thread.is_over) if end else None,
        acknowledgement=max(acknowledgements, key=lambda it: it.at, default=None) if state == "acknowledged" else None,
        needs_attention=any(case.needs_attention for case in shown),
        waiting_since=min(waiting_since, default=0),
        is_critical_by_escalation=lead.shown_severity == "critical" != lead.severity,
        was_held=shown[0].held > 0 and shown[0].opened_at != first.started_at,
        silenced_by=silence.author if silence else None,
        silence_kind=silence.silence.kind if silence and silence.silence else "silence",
        unmuted=_how_it_was_unmuted(thread, now),
        unheard=_why_unheard(thread, now),
        times_seen=max(incident.times_seen for incident in thread.incidents),
        last_note=max(filter(None, (incident.last_note for incident in thread.incidents)), default=None),
        reopened_by=None if end else _reopened_by(thread, first),
        returned=first.returned,
        returns=max(case.returns for case in shown),
        crowded=first.crowded,
        proportion=None if thread.is_group else lead.proportion,
        change=lead.change,
        standing=thread.standing,
        revision=thread.revision,
        revised_at=thread.revised_at,
        acknowledged_revision=thread.acknowledged_revision,
        acted_revision=thread.acted_revision,
        alarms=thread.alarms,
        digests=thread.digests,
        announced_count=thread.announced_count,
        digest_can_wait=thread.digest_can_wait,
    )


def affected_of(cases: list[Case]) -> tuple[Affected, ...]:
    """Criticals first, then the largest. Past the bound, the largest and those that a post has most need to name."""
    if len(cases) > _MOST_NAMED:
        largest = sorted(cases, key=lambda case: -case.count)[:_LARGEST_NAMED]
        neediest = sorted(cases, key=lambda it: (not it.is_live, it.severity != "critical", -it.named_in))
        cases = list({id(case): case for case in largest + neediest}.values())[:_MOST_NAMED]
    cases = sorted(cases, key=lambda case: (case.severity != "critical", -case.count))
    return tuple(
        _affected(case, name, is_alone=len(cases) == 1) for case, name in zip(cases, names_of(cases), strict=True)
    )


def names_of(cases: list[Case]) -> list[str]:
    """Where nothing else tells two cases of one incident apart, a server's address is added, or else the route."""
    if len(cases) == 1:
        return [cases[0].name]
    uses = Counter((case.incident, case.name) for case in cases)
    return [_with_what_sets_it_apart(case) if uses[case.incident, case.name] > 1 else case.name for case in cases]


def _with_what_sets_it_apart(case: Case) -> str:
    addresses = ", ".join(case.place.addresses) if case.rule.details else ""
    return " · ".join(filter(None, (addresses or case.destination.route, case.name)))


def _affected(case: Case, name: str, *, is_alone: bool) -> Affected:
    cause = clip_foreign(first_sentence(case.event.cause), _LONGEST_CAUSE) if case.rule.details and not is_alone else ""
    is_critical, is_acknowledged = case.severity == "critical", case.acknowledgement is not None
    return Affected(name, case.count, case.named_in, cause, is_critical, is_acknowledged, case.ended)


def _of_its_job(cases: list[Case]) -> OfItsJob:
    follows_a_change = any(case.change for case in cases)
    if len({case.event.job for case in cases}) > 1:
        return OfItsJob(follows_a_change=follows_a_change)
    failed = max((case.event.in_a_row for case in cases if case.is_live and case.event.is_a_failed_run), default=0)
    return OfItsJob(min(case.succeeded_since for case in cases), failed if failed > 1 else 0, follows_a_change)


def _shown(cases: list[Case]) -> list[Case]:
    """All of them while none has been shown, as for a page about an incident that is held."""
    return [case for case in cases if case.is_shown] or cases


def _shown_state(thread: Thread, shown: list[Case]) -> State:
    return state_of(thread, shown if any(case.is_live for case in shown) else thread.cases)


def _silence_of_all(live: list[Case], holds: Mapping[str, Hold], now: float) -> Hold | None:
    """Of the incident's own silences that reach every live case: a snooze, or else the longest."""
    shared = set(live[0].silences).intersection(*(case.silences for case in live)) if live else set()
    in_force = [holds[key] for key in shared.intersection(holds) if holds[key].until > now]
    return max(in_force, key=lambda hold: (hold.is_a_snooze, hold.until), default=None)


def _how_it_was_unmuted(thread: Thread, now: float) -> str:
    since = max(now - HOUR, thread.incidents[0].started_at)
    moments = [moment for moment in thread.story if moment.at >= since and moment.what in (UNMUTED, "muted")]
    return (moments[-1].detail or "") if moments and moments[-1].what == UNMUTED else ""


def _why_unheard(thread: Thread, now: float) -> str:
    return next((it.detail or "" for it in thread.story if it.at == now and it.what == NOT_PUSHED), "")


def _reopened_by(thread: Thread, first: Incident) -> str | None:
    """None once it has come back by itself. The story goes on from one episode to the next."""
    for moment in reversed(thread.story):
        if moment.at < first.started_at or moment.what in ("came back", "back again"):
            return None
        if moment.what == "reopened":
            return moment.by
    return None
