"""Add, list and end silences."""

from dataclasses import replace
from typing import Any, TypedDict

import redis
from pydantic import TypeAdapter, ValidationError

from notif_router.incidents.holds.active import as_shown
from notif_router.limits import LONGEST_NOTE
from notif_router.model.events import Event
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.hold import NO_END, Hold, Silence
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, OperationError, iso
from notif_router.operations.incidents.commands import carry_out
from notif_router.operations.incidents.covering import SilenceReport, describe_silence
from notif_router.operations.incidents.listing import describe_named, incidents_named
from notif_router.producer.receipt import new_id
from notif_router.producer.repair import to_text
from notif_router.routing.loading import plain_message
from notif_router.routing.matching import Match, Matcher
from notif_router.routing.review import doubt_about_key
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.store.routing.tables import Tables
from notif_router.support.digests import digest
from notif_router.support.phrases import Phrase, joined

_JUST_NOW_SECONDS = 1.5
_INCIDENTS_TRIED, _EVENTS_TRIED = 1000, 500


class Reach(TypedDict):
    incidents: int
    untried_incidents: int
    titles: list[str]
    events: int
    of_events: int


def add(
    client: redis.Redis,
    match: dict[str, Any],
    *,
    incident: str | None,
    seconds: float,
    author: str,
    reason: str,
    key: str = "",
    until_worse: bool = False,
) -> SilenceReport:
    """The same request with the same `key` makes one silence."""
    match = _checked(client, match)
    incident_id = incidents_named(client, incident)[0] if incident else None
    silence = Silence(to_text(author, 100), to_text(reason, LONGEST_NOTE), match, incident_id)
    if until_worse:
        silence = replace(silence, kind="mute")
    its_id = digest(f"{key or new_id()} {silence} {seconds}", 4)
    command = Command(new_id(), "silence", f"sil-{its_id}", silence.author, silence, seconds)
    carry_out(client, command)
    now = connection.now(client)
    # A second mute renews the first.
    same = (hold for hold in Records(client).holds() if hold.silence == silence and hold.muted and hold.until > now)
    return describe_silence(next(same, Hold(command.target, now, min(now + seconds, NO_END), silence)))


def reach_of(client: redis.Redis, match: dict[str, Any], words: Words) -> Reach:
    """What a silence would hold."""
    matcher, records = Matcher(_checked(client, match)), Records(client)
    total, latest = records.page_of_incidents([], resolved=False, skip=0, most=_INCIDENTS_TRIED)
    cases = (case for incident in latest for case in incident.cases if case.is_live)
    ids = list({case.incident: None for case in cases if matcher.matches(as_shown(case.event, case.shown_severity))})
    events = [event for event in records.recent_events(_EVENTS_TRIED) if not (event.post_to or event.recovered)]
    table = Tables(client).in_force()
    return Reach(
        incidents=len(ids),
        untried_incidents=total - len(latest),
        titles=[it["title"] for it in describe_named(client, ids, words)],
        events=sum(any(map(matcher.matches, _as_posted(event, table))) for event in events),
        of_events=len(events),
    )


def _as_posted(event: Event, table: RoutingTable | None) -> list[Event]:
    places = table.route(event).destinations if table else ()
    return [as_shown(event, place.rule.severity) for place in places] or [event]


def reach_in_words(reach: Reach) -> str:
    if reach["incidents"] or reach["events"]:
        said = Phrase("It matches live incidents: {incidents}. Of the latest {of_events} events: {events}.", **reach)
    else:
        said = Phrase("It matches no live incident and no recent event. Check its spelling.")
    if reach["untried_incidents"]:
        return joined(
            said, Phrase("Older incidents that were not looked at: {count}.", count=reach["untried_incidents"])
        )
    return said


def _checked(client: redis.Redis, match: dict[str, Any]) -> dict[str, Any]:
    try:
        checked: dict[str, Any] = TypeAdapter(Match).validate_python(match)
    except ValidationError as error:
        details = error.errors()[0]
        cause = plain_message(details)
        if details["loc"]:
            cause = Phrase("the matcher {matcher} is not valid: {cause}", matcher=details["loc"][0], cause=cause)
        raise OperationError(cause) from None
    for key in checked:
        doubt = doubt_about_key(key)
        if doubt and not any(key in event.fields for event in Records(client).recent_events(_EVENTS_TRIED)):
            raise OperationError(doubt)
    return checked


def was_just_silenced(client: redis.Redis, incident_id: str) -> bool:
    since = connection.now(client) - _JUST_NOW_SECONDS
    holds = Records(client).holds()
    return any(hold.incident == incident_id and hold.started_at > since for hold in holds)


def silences(client: redis.Redis, words: Words | None = None) -> list[SilenceReport]:
    now, holds = connection.now(client), sorted(Records(client).holds(), key=lambda hold: hold.until)
    reports = [describe_silence(hold) for hold in holds if hold.silence and hold.until > now]
    silenced = describe_named(client, [report["incident"] for report in reports if report["incident"]], words)
    # A mute outlasts the record of its incident.
    titles = {hold.incident: fault.title for hold in holds for fault in hold.muted.values()}
    titles |= {incident["id"]: incident["title"] for incident in silenced}
    return [report | {"title": titles.get(report["incident"] or "")} for report in reports]


def expire(client: redis.Redis, silence_id: str, by: str) -> SilenceReport:
    found = next((silence for silence in silences(client) if silence["id"] == silence_id.strip()), None)
    if found is None:
        raise NotFoundError(Phrase("there is no silence {id}. `notif-router silence list` lists them.", id=silence_id))
    carry_out(client, Command(new_id(), "expire", found["id"], by))
    return found | {"until": iso(connection.now(client))}
