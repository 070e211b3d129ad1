"""Add, list and end silences."""

from typing import Any

import redis
from pydantic import TypeAdapter, ValidationError

from notif_router.model.command import Command
from notif_router.model.hold import Hold, Silence
from notif_router.notices.affected import title_of
from notif_router.operations import OperationError, Report, iso
from notif_router.operations.commands import carry_out
from notif_router.operations.incidents import incidents_named, words_in_force
from notif_router.producer.receipt import new_id
from notif_router.producer.repair import to_text
from notif_router.routing.loading import plain_message
from notif_router.routing.matching import Match
from notif_router.store import connection
from notif_router.store.records import Records


def add(
    client: redis.Redis, match: dict[str, Any], *, incident: str | None, seconds: float, author: str, reason: str
) -> Report:
    try:
        match = TypeAdapter(Match).validate_python(match)
    except ValidationError as error:
        details = error.errors()[0]
        raise OperationError(": ".join((*map(str, details["loc"]), plain_message(details)))) from None
    incident_id = incidents_named(client, incident)[0] if incident else None
    silence = Silence(to_text(author, 100), to_text(reason, 300), match, incident_id)
    command = Command(new_id(), "silence", f"sil-{new_id()[:8]}", silence.author, silence, seconds)
    carry_out(client, command)
    now = connection.now(client)
    return _describe(Hold(command.target, now, now + seconds, silence), silence)


def silences(client: redis.Redis) -> list[Report]:
    holds = sorted(Records(client).holds(), key=lambda hold: hold.until)
    reports = [_describe(hold, hold.silence) for hold in holds if hold.silence]
    for report in reports:
        incident = Records(client).incident(report["incident"] or "")
        report["title"] = incident and title_of(incident, words_in_force(client))
    return reports


def expire(client: redis.Redis, silence_id: str, by: str) -> Report:
    found = next((silence for silence in silences(client) if silence["id"] == silence_id.strip()), None)
    if found is None:
        raise OperationError(f"there is no silence {silence_id}. `notif-router silence list` lists them.")
    carry_out(client, Command(new_id(), "expire", found["id"], by))
    return found | {"until": iso(connection.now(client))}


def _describe(hold: Hold, silence: Silence) -> Report:
    return {
        "id": hold.id,
        "match": silence.match,
        "incident": silence.incident,
        "author": silence.author,
        "reason": silence.reason,
        "since": iso(hold.started_at),
        "until": iso(hold.until),
        "held": hold.events_held,
    }
