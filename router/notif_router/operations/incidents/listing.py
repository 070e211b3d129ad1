"""Find incidents and describe them."""

import math
import time
from collections.abc import Sequence
from concurrent import futures
from dataclasses import replace
from typing import TypedDict

import redis

from notif_router.incidents.threads.snapshot import lead_of, names_of, snapshot_of, state_of
from notif_router.incidents.threads.steps import next_step_at
from notif_router.limits import DAY
from notif_router.model.events import Severity
from notif_router.model.incidents.case import Case, Ending, ending_of
from notif_router.model.incidents.hold import NO_END
from notif_router.model.incidents.incident import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident
from notif_router.model.incidents.snapshot import Snapshot, State
from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import Destination, StoredRule
from notif_router.notices.affected import title_of
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, Time, iso
from notif_router.operations.incidents.covering import Silences
from notif_router.operations.language import words_for
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.store.lookup.search import mark_of_source, wanted_words
from notif_router.support.phrases import Phrase
from notif_router.support.text import encodable

_WORTH_A_SECOND_PROCESS = 5000


class Standing(TypedDict):
    state: State
    ended: Ending | None
    severity: Severity
    by: str | None


class CaseReport(Standing):
    name: str
    source: str
    where: dict[str, str]
    count: int
    route: str | None
    last_seen: Time
    held_by: str | None


class IncidentReport(Standing):
    """Or a group's."""

    id: str
    title: str
    group: str | None
    affected: list[str]
    count: int
    escalated: bool
    channel: str
    event: str
    source: str
    first_event: str
    first_seen: Time
    last_seen: Time
    recovered: bool
    held: int
    held_by: str | None
    next_step_at: Time | None
    episode: int
    silenced_until: Time | None
    muted: bool
    activity: list[int]


def incidents(client: redis.Redis) -> list[IncidentReport]:
    """Those that are live, latest first, then those resolved within a day."""
    since = connection.now(client) - DAY
    ids = Records(client).incident_ids(resolved_since=since)
    if len(ids) < _WORTH_A_SECOND_PROCESS:
        dated = _dated_reports(ids, since, client)
    else:
        half = len(ids) // 2
        with futures.ProcessPoolExecutor(1) as second_process:
            others = second_process.submit(_dated_reports, ids[half:], since)
            dated = _dated_reports(ids[:half], since, client) + others.result()
    dated.sort(key=lambda pair: (pair[1]["state"] == "resolved", -pair[0]))
    return [report for _, report in dated]


def _dated_reports(
    ids: list[str], since: float, client: redis.Redis | None = None
) -> list[tuple[float, IncidentReport]]:
    client = client or connection.connect()
    describer = Describer(client)
    dated: list[tuple[float, IncidentReport]] = []
    # A page at a time, since a decoded incident is several times larger than its report.
    for page in Records(client).pages_of_incidents(ids):
        listed = [incident for incident in page if incident.is_live or incident.ended_at > since]
        dated += zip([incident.last_seen for incident in listed], describer.describe(listed), strict=True)
    return dated


def groups(client: redis.Redis, words: Words, *, skip: int, most: int) -> list[IncidentReport]:
    """Those that are live, the neediest first."""
    return list(map(Describer(client, words).describe_group, Records(client).live_groups(skip=skip, most=most)))


def search(
    client: redis.Redis,
    text: str,
    *,
    resolved: bool,
    page: int,
    size: int,
    words: Words | None = None,
    source: str = "",
) -> tuple[int, list[IncidentReport]]:
    """How many hold every word of `text`, and one page of them, latest first."""
    wanted = wanted_words(encodable(text)) + [mark_of_source(encodable(source))] * bool(source)
    total, found = Records(client).page_of_incidents(wanted, resolved=resolved, skip=(page - 1) * size, most=size)
    return total, Describer(client, words).describe(found)


def incidents_named(client: redis.Redis, wanted: str) -> list[str]:
    """An event's id stands for the incidents that it was counted in."""
    wanted, records = wanted.strip().lower(), Records(client)
    if records.incident(wanted) or records.threads_by_id([wanted]):
        return [wanted]
    history = records.history(wanted)
    if found := [outcome.incident for outcome in (history.outcomes if history else ()) if outcome.incident]:
        return found
    raise NotFoundError(Phrase("there is no incident {id}. `notif-router incidents` lists them.", id=wanted))


def snapshot_behind(client: redis.Redis, key: str, episode_id: str, *, shows_details: bool = True) -> Snapshot | None:
    """The thread of a post's button or link, as it stands now. None if that post was about an earlier episode."""
    records = Records(client)
    thread = records.thread_named(key)
    if thread is None or thread.is_history:
        return None
    if episode_id not in (thread.episode_id, *(it.episode_id for it in thread.incidents if it.id == key)):
        return None
    for case in () if shows_details else thread.cases:
        case.destination = replace(case.destination, rule=replace(case.rule, details=False))
    return snapshot_of(thread, {hold.id: hold for hold in records.holds()}, connection.now(client))


def describe_named(client: redis.Redis, ids: Sequence[str], words: Words | None = None) -> list[IncidentReport]:
    """Each id is an incident's or a group's."""
    records, describer = Records(client), Describer(client, words)
    reports = {report["id"]: report for report in describer.describe(list(records.incidents_by_id(ids).values()))}
    for key in set(ids) - reports.keys():
        if thread := records.thread_named(key):
            reports[key] = describer.describe_group(thread)
    return [reports[key] for key in ids if key in reports]


class Describer:
    """Makes the reports of incidents and groups. What they share is read only once."""

    def __init__(self, client: redis.Redis, words: Words | None = None) -> None:
        self._records = Records(client)
        self._words = words or words_for(client)
        self._now = time.time()
        self._holds = {hold.id: hold for hold in self._records.holds()}
        self._silences = Silences(self._holds.values())
        self._muted = {key for hold in self._holds.values() if hold.until > self._now for key in hold.muted}
        self._threads: dict[str, Thread] = {}

    def describe(self, incidents: Sequence[Incident]) -> list[IncidentReport]:
        self._threads |= self._records.threads_by_id({it.thread for it in incidents} - self._threads.keys())
        return [self._describe_incident(incident) for incident in incidents]

    def describe_group(self, thread: Thread) -> IncidentReport:
        return self._describe(thread, thread.incidents, thread.cases, self._title(thread)) | {
            "id": thread.id,
            "group": None,
            "count": thread.count,
        }

    def describe_cases(self, thread: Thread, cases: list[Case]) -> list[CaseReport]:
        return [
            {
                "name": name,
                "source": case.place.source,
                "where": dict(case.place.fields),
                "count": case.count,
                "route": case.destination.route,
                "last_seen": iso(case.last_seen),
                "held_by": case.held_by,
                **_standing(thread, [case]),
            }
            for case, name in zip(cases, names_of(_with_details(cases)), strict=True)
        ]

    def _describe_incident(self, incident: Incident) -> IncidentReport:
        thread, (first, *others) = self._threads.get(incident.thread) or _alone(incident), incident.cases
        # Most have one case, and a snapshot would take longer than all the rest.
        title = self._title(_alone(incident)) if others else headline(first.event, first.rule, self._words, first.count)
        return self._describe(thread, [incident], incident.cases, title)

    def _title(self, thread: Thread) -> str:
        return title_of(snapshot_of(thread, {}, self._now, thread.cases), self._words)

    def _describe(self, thread: Thread, incidents: list[Incident], cases: list[Case], title: str) -> IncidentReport:
        lead, first = lead_of(cases), incidents[0]
        held_by = [case.held_by for case in cases if case.end is None]
        standing = _standing(thread, cases)
        return {
            "id": first.id,
            "title": title,
            "group": first.group,
            "affected": list(dict.fromkeys(names_of(_with_details(cases)))),
            "count": first.count,
            **standing,
            "escalated": any(case.escalated_to for case in cases),
            "channel": thread.channel,
            "event": lead.event.event,
            "source": lead.event.source,
            "first_event": lead.event.id,
            "first_seen": iso(min([case.first_seen for case in cases])),
            "last_seen": iso(max([case.last_seen for case in cases])),
            "recovered": standing["ended"] == "recovered",
            "held": sum([case.held for case in cases]),
            "held_by": held_by[0] if held_by and all(held_by) else None,
            "next_step_at": self._next_step(cases),
            "episode": first.episode,
            "silenced_until": self._silenced_until(cases) if self._holds else None,
            "muted": self._muted.issuperset([incident.id for incident in incidents]),
            "activity": self._activity(incidents),
        }

    def _silenced_until(self, cases: list[Case]) -> Time | None:
        """Only while every live case is silenced."""
        live = [case for case in cases if case.is_live]
        ends = [max((hold.until for hold in self._silences.covering([case])), default=0) for case in live]
        return iso(min(ends)) if self._now < min(ends, default=0) < NO_END else None

    def _next_step(self, cases: list[Case]) -> Time | None:
        at = math.inf
        for case in cases:
            hold = self._holds.get(case.held_by or "")
            at = min(at, max(next_step_at([case]), hold.until if hold else 0))
        return iso(at) if at < NO_END else None

    def _activity(self, incidents: list[Incident]) -> list[int]:
        first_span = int(self._now // ACTIVITY_SECONDS) - ACTIVITY_SPANS + 1
        counts = [0] * ACTIVITY_SPANS
        for incident in incidents:
            for span, count in incident.activity.items():
                if 0 <= span - first_span < ACTIVITY_SPANS:
                    counts[span - first_span] += count
        return counts


def _alone(incident: Incident) -> Thread:
    """Its thread, as if it had no other incident."""
    channel = incident.cases[0].destination.channel
    thread = Thread(incident.thread, channel, incident.episode_id, (incident.id,), 0, count=incident.count)
    thread.attach([incident])
    return thread


def _standing(thread: Thread, cases: list[Case]) -> Standing:
    state, end, lead = state_of(thread, cases), ending_of(cases), lead_of(cases)
    by = end.by if end else None
    if state == "acknowledged" and lead.acknowledgement:
        by = lead.acknowledgement.by
    return {"state": state, "ended": end.how if end else None, "severity": lead.shown_severity, "by": by}


def _with_details(cases: list[Case]) -> list[Case]:
    """`"details": false` is about posts. An operator sees where each case is."""
    return [it if it.rule.details else replace(it, destination=Destination("", StoredRule())) for it in cases]
