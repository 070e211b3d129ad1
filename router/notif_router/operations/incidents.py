"""List incidents, acknowledge them and resolve them."""

import math
import time
from typing import Literal

import redis

from notif_router.incidents.reminders import next_step_at
from notif_router.limits import DAY
from notif_router.model.command import Command
from notif_router.model.incident import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, Report, iso
from notif_router.operations.commands import carry_out
from notif_router.producer.receipt import new_id
from notif_router.store import connection
from notif_router.store.records import Records
from notif_router.store.tables import Tables
from notif_router.support.text import encodable


def incidents(client: redis.Redis) -> list[Report]:
    """Those that are live, latest first, then those resolved within a day."""
    since, words = connection.now(client) - DAY, words_in_force(client)
    listed = [it for it in Records(client).incidents() if it.resolved_at is None or it.resolved_at > since]
    return [describe(it, words) for it in sorted(listed, key=lambda it: (not it.is_live, -it.last_seen))]


def search(client: redis.Redis, text: str, *, resolved: bool, page: int, size: int) -> tuple[int, list[Report]]:
    """How many hold every word of `text`, and one page of them, latest first."""
    wanted, words = encodable(text).casefold().split()[:10], words_in_force(client)
    total, found = Records(client).page_of_incidents(wanted, resolved=resolved, skip=(page - 1) * size, most=size)
    return total, [describe(incident, words) for incident in found]


def act(client: redis.Redis, action: Literal["ack", "resolve"], wanted: str, by: str) -> list[Report]:
    reports = []
    for incident_id in incidents_named(client, wanted):
        carry_out(client, Command(new_id(), action, incident_id, by))
        if incident := Records(client).incident(incident_id):
            reports.append(describe(incident, words_in_force(client)))
    return reports


def incidents_named(client: redis.Redis, wanted: str) -> list[str]:
    """An event's id stands for the incidents that it was counted in."""
    wanted, records = wanted.strip().lower(), Records(client)
    if records.incident(wanted):
        return [wanted]
    history = records.history(wanted)
    if found := [outcome.incident for outcome in (history.outcomes if history else ()) if outcome.incident]:
        return found
    raise NotFoundError(f"there is no incident {wanted}. `notif-router incidents` lists them.")


def words_in_force(client: redis.Redis) -> Words:
    table = Tables(client).in_force()
    return Words(table.file.language, table.file.timezone) if table else Words("en", "UTC")


def describe(incident: Incident, words: Words) -> Report:
    now = time.time()
    latest = int(now // ACTIVITY_SECONDS)
    return {
        "id": incident.id,
        "title": headline(incident.event, incident.rule, words, incident.count),
        "count": incident.count,
        "state": incident.state,
        "severity": incident.severity,
        "escalated": incident.escalated_at is not None,
        "channel": incident.destination.channel,
        "event": incident.event.event,
        "source": incident.event.source,
        "first_event": incident.event.id,
        "first_seen": iso(incident.first_seen),
        "last_seen": iso(incident.last_seen),
        "recovered": incident.recovered,
        "held": incident.held,
        "held_by": incident.held_by if incident.is_live else None,
        "next_step_at": _next_step(incident),
        "episode": incident.episode,
        "silenced_until": iso(incident.silenced_until) if incident.silenced_until > now else None,
        "activity": [incident.activity.get(span, 0) for span in range(latest - ACTIVITY_SPANS + 1, latest + 1)],
        "by": incident.acted_by,
    }


def _next_step(incident: Incident) -> str | None:
    at = next_step_at(incident)
    if at == math.inf:
        return None
    return iso(max(at, incident.postponed_until) if incident.held_by else at)
