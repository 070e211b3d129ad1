"""What became of an event or an incident, and why."""

from collections.abc import Iterable, Sequence
from typing import Literal, cast

import redis

from notif_router.incidents.threads.snapshot import lead_of
from notif_router.limits import NOTES_OF_A_FAULT, OCCURRENCES
from notif_router.model.events import Event
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.outcome import Outcome
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.delivery import id_in_outbox, id_of_copy
from notif_router.model.posts.progress import Attempt, Progress
from notif_router.notices.headline import template_errors
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, OperationError, Verbatim, iso
from notif_router.operations.incidents.covering import Silences, describe_silence
from notif_router.operations.incidents.listing import Describer, IncidentReport
from notif_router.operations.incidents.stories import (
    AttemptReport,
    DeliveryReport,
    EventStory,
    IncidentStory,
    Listed,
    NoteReport,
    OccurrenceReport,
    OutcomeReport,
)
from notif_router.producer.spool import Spool
from notif_router.routing.table import RoutingTable
from notif_router.routing.verdicts import chooser_of, verdicts_on
from notif_router.store.lookup.records import History, Records
from notif_router.store.outbox.unreadable import name_in
from notif_router.store.routing.reader import RedisReader
from notif_router.store.routing.tables import Tables
from notif_router.support.phrases import Phrase

_MOST_MEMBERS = 1000


def explain(
    client: redis.Redis, wanted: str, words: Words | None = None, *, most_members: int = _MOST_MEMBERS
) -> EventStory | IncidentStory:
    # A delivery's id starts with that of its event or incident.
    wanted = wanted.strip().lower().partition(".")[0]
    if event := _find(wanted, Spool().waiting()):
        return _event(event, "spooled")
    records = Records(client)
    if thread := _thread_named(wanted, records):
        return _incident(wanted, thread, client, words, most_members)
    # An event may move from the backlog to history between two looks.
    history = records.history(wanted)
    if history is None and (event := _find(wanted, records.unread())):
        return _event(event, "backlog")
    if history := history or records.history(wanted):
        return _routed(wanted, history, client)
    if wanted in map(name_in, records.unreadable_since(0)):
        raise OperationError(Phrase("{id} was set aside, since it cannot be read. See `notif-router dead`.", id=wanted))
    raise NotFoundError(
        Phrase(
            "no event or incident has the id {id}. Use the id in a receipt or in a post's footer; "
            "history keeps 7 days or 200,000 events, and fewer while Redis is short of memory.",
            id=wanted,
        )
    )


def with_unposted(client: redis.Redis, described: Sequence[IncidentReport]) -> list[Listed]:
    """Add to each incident of a list whether its first post is dead or still waits."""
    records, table = Records(client), Tables(client).in_force()
    incidents = records.incidents_by_id([report["id"] for report in described])
    thread_ids = [incidents[it["id"]].thread if it["id"] in incidents else it["id"] for it in described]
    threads = records.threads_by_id(set(thread_ids))
    unposted = {key: _unposted(_deliveries_of_thread(thread, records, table)) for key, thread in threads.items()}
    return [Listed(**report, unposted=unposted.get(key)) for report, key in zip(described, thread_ids, strict=True)]


def _unposted(deliveries: Sequence[DeliveryReport]) -> Literal["dead", "waiting"] | None:
    """None once any receiver has had a post about it, and while none is owed one."""
    if any(delivery["was_sent"] for delivery in deliveries):
        return None
    states = {delivery["state"] for delivery in deliveries}
    if "waiting" in states:
        return "waiting"
    if "dead" in states:
        return "dead"
    return None


def _find(event_id: str, payloads: Iterable[bytes]) -> Event | None:
    start = b'{"v":1,"id":"%s"' % event_id.encode(errors="replace")
    found = next((payload for payload in payloads if payload.startswith(start)), None)
    return Event.model_validate_json(found) if found else None


def _event(event: Event, state: str) -> EventStory:
    sent = event.model_dump(exclude={"v", "id", "at", "phrase"}, exclude_defaults=True)
    if event.phrase:
        sent["message"] = Verbatim(event.said)
    return {"kind": "event", "id": event.id, "state": state, "at": iso(event.at), "event": sent, "outcomes": []}


def _routed(event_id: str, history: History, client: redis.Redis) -> EventStory:
    event, table = history.event, Tables(client).get(history.table_digest)
    report = _event(event, "routed") if event else EventStory(kind="event", id=event_id, state="unreadable")
    was_matched = (
        event and not (event.post_to or event.recovered) and all(it.outcome != "suppressed" for it in history.outcomes)
    )
    verdicts = verdicts_on(table, event) if table and event and was_matched else []
    destinations = table.route(event).destinations if table and event else ()
    rules = dict.fromkeys(destination.rule for destination in destinations)
    return report | {
        "template_errors": [error for rule in rules if event for error in template_errors(event.sample(), rule)],
        "routed_at": iso(history.routed_at),
        "routes": verdicts,
        "outcomes": [_outcome(outcome, event, Records(client), table) for outcome in history.outcomes],
    }


def _outcome(outcome: Outcome, event: Event | None, records: Records, table: RoutingTable | None) -> OutcomeReport:
    report = cast(OutcomeReport, {name: value for name, value in outcome._asdict().items() if value is not None})
    if event and table and outcome.channel and not (event.post_to or event.recovered):
        places = [it for it in table.route(event).destinations if it.channel == outcome.channel]
        report["because"] = chooser_of(table, event, places[0]) if places else None
    if outcome.delivery:
        delivery, *others = _deliveries(outcome.delivery, records, table)
        report["delivery"] = delivery
        if others:
            report["other_deliveries"] = others
        if outcome.outcome in ("queued", "opened", "dead") and delivery["state"] != "none yet":
            report["outcome"] = delivery["state"]
    return report


def _deliveries_of_thread(thread: Thread, records: Records, table: RoutingTable | None) -> list[DeliveryReport]:
    reports = []
    for channel in thread.channels:
        reports += _deliveries(thread.delivery_id(channel), records, table)
    return reports


def _deliveries(delivery_id: str, records: Records, table: RoutingTable | None) -> list[DeliveryReport]:
    """The delivery, those to its channel's other receivers, and the copies that fallbacks were handed."""
    channel = delivery_id.partition("@")[2]
    ids = [id_in_outbox(delivery_id, outbox) for outbox in (table.outboxes(channel) if table else [channel])]
    originals, reports = set(ids), []
    # The list grows as it is gone through, since a fallback may have handed its copy on.
    for its_id in ids:
        progress, is_waiting, why_dead = records.delivery(its_id)
        report = _delivery(its_id, progress or Progress(), is_waiting, why_dead, records)
        reports.append(report | {"meant_for": None if its_id in originals else channel})
        if progress and progress.handed:
            copies = [id_of_copy(its_id, channel, outbox) for outbox in progress.handed.outboxes]
            ids += [copy for copy in copies if copy not in ids]
    return reports


def _delivery(
    delivery_id: str, progress: Progress, is_waiting: bool, why_dead: str | None, records: Records
) -> DeliveryReport:
    if why_dead:
        state = "dead"
    elif progress.told.posts:
        state = "drawn" if progress.drawn else "posted"
    elif progress.told.summarised:
        state = "summarised"
    else:
        state = "waiting" if is_waiting else "none yet"
    channel = delivery_id.partition("@")[2]
    failure = None
    if is_waiting:
        failure = next((it.state.failure for it in records.channels() if it.name == channel), None)
    return {
        "id": delivery_id,
        "channel": channel,
        "state": state,
        "was_sent": progress.told.posts > 0 or progress.told.summarised,
        "reason": why_dead or (failure.with_its_mend if failure else None),
        "attempts": [_attempt(attempt, records) for attempt in progress.attempts],
        "meant_for": None,
    }


def _attempt(it: Attempt, records: Records) -> AttemptReport:
    in_vain = records.not_pushed(it.post_id) if it.post_id else {}
    return {
        "at": iso(it.at),
        "post": it.post,
        "result": Verbatim(it.result),
        "post_id": it.post_id,
        "failed": it.failed,
        "pinged": [name for name in it.pinged if name not in in_vain],
        "not_pushed": [{"name": name, "why": why} for name, why in in_vain.items()],
        "not_pinged": list(it.not_pinged),
    }


def _thread_named(key: str, records: Records) -> Thread | None:
    """An incident that has ended may outlast the record of its thread."""
    thread, incident = records.thread_named(key), records.incident(key)
    if thread is None and incident:
        return Thread.begun_by(incident, incident.cases[0].destination.channel, 0)
    return thread


def _incident(key: str, thread: Thread, client: redis.Redis, words: Words | None, most_members: int) -> IncidentStory:
    records, table, describer = Records(client), Tables(client).in_force(), Describer(client, words)
    deliveries, holds = _deliveries_of_thread(thread, records, table), records.holds()
    own = [incident for incident in thread.incidents if incident.id == key]
    cases = own[0].cases if own else thread.cases
    report, lead = describer.describe(own)[0] if own else describer.describe_group(thread), lead_of(cases)
    return {
        **report,
        "kind": "incident" if own else "group",
        "held_because": next((hold.holder for hold in holds if hold.id == report["held_by"]), None),
        "sample": lead.event.model_dump(include={"event", "source", "error", "fields"})
        | {"message": Verbatim(lead.event.said)},
        "route": lead.destination.route,
        "template_errors": template_errors(lead.event, lead.rule, sum(case.count for case in cases)),
        "story": [
            {"at": iso(it.at), "what": Verbatim(it.what), "by": it.by, "detail": it.detail, "until": iso(it.until)}
            for it in thread.story
        ],
        "occurrences": _occurrences(own or thread.incidents),
        "change": {"at": iso(lead.change.at), "what": lead.change.what} if lead.change else None,
        "job": next(iter(RedisReader(client).job_standings([lead.event.job])), None),
        "succeeded_since": lead.succeeded_since,
        "times_seen": own[0].times_seen if own else 1,
        "notes": _notes(own or thread.incidents, client),
        "silences": [describe_silence(hold) for hold in Silences(holds).covering(cases)],
        "can_be_reopened": report["ended"] == "resolved" and thread.revision > 0,
        "deliveries": deliveries,
        "unposted": _unposted(deliveries),
        "cases": describer.describe_cases(thread, cases) if own else [],
        "members": [] if own else describer.describe(sorted(thread.incidents, key=lambda it: -it.count)[:most_members]),
        "member_count": 0 if own else len(thread.incident_ids),
    }


def _occurrences(incidents: list[Incident]) -> list[OccurrenceReport]:
    latest = sorted((it for incident in incidents for it in incident.occurrences), reverse=True)[:OCCURRENCES]
    return [
        {"at": iso(at), "event": event_id, "run": run or None, "link": link or None, "session": session or None}
        for at, event_id, run, link, session in latest
    ]


def _notes(incidents: list[Incident], client: redis.Redis) -> list[NoteReport]:
    memories = RedisReader(client).memories([incident.id for incident in incidents]).values()
    notes = sorted({note for memory in memories for note in memory.notes}, reverse=True)[:NOTES_OF_A_FAULT]
    return [{"at": iso(note.at), "by": note.by, "text": note.text} for note in notes]
