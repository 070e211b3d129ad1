"""List incidents, acknowledge them and resolve them."""

import math
import time
from collections.abc import Sequence
from typing import Literal

import redis

from notif_router.incidents.groups.membership import follow
from notif_router.incidents.reminders import next_step_at
from notif_router.limits import DAY
from notif_router.model.command import Command
from notif_router.model.hold import NO_END
from notif_router.model.incident import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident
from notif_router.notices.affected import title_of
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, OperationError, Report, iso
from notif_router.operations.commands import RefusedCommandError, carry_out
from notif_router.operations.covering import Silences
from notif_router.operations.language import words_in_force
from notif_router.producer.receipt import new_id
from notif_router.producer.repair import to_text
from notif_router.store import connection
from notif_router.store.records import Records
from notif_router.store.search import wanted_words
from notif_router.support.text import encodable


def incidents(client: redis.Redis) -> list[Report]:
    """Those that are live, latest first, then those resolved within a day."""
    since = connection.now(client) - DAY
    listed = [
        it for it in Records(client).incidents(resolved_since=since) if it.is_live or (it.resolved_at or 0) > since
    ]
    reports = describe_all(client, sorted(listed, key=lambda it: -it.last_seen))
    return sorted(reports, key=lambda report: report["state"] == "resolved")


def groups(client: redis.Redis, most: int, words: Words) -> list[Report]:
    """Those that are live, latest first."""
    return describe_all(client, Records(client).live_groups(most), words)


def search(
    client: redis.Redis, text: str, *, resolved: bool, page: int, size: int, words: Words | None = None
) -> tuple[int, list[Report]]:
    """How many hold every word of `text`, and one page of them, latest first."""
    wanted = wanted_words(encodable(text))
    total, found = Records(client).page_of_incidents(wanted, resolved=resolved, skip=(page - 1) * size, most=size)
    return total, describe_all(client, found, words)


def act(
    client: redis.Redis, action: Literal["ack", "resolve", "reopen"], wanted: Sequence[str], by: str, reason: str = ""
) -> list[Report]:
    """Nothing is done if an id is unknown. One that is refused does not keep the others from being acted on."""
    ids = list(dict.fromkeys(key for one in wanted for key in incidents_named(client, one)))
    refusals = []
    for incident_id in ids:
        try:
            members = Records(client).member_ids(incident_id) if action == "reopen" else ()
            carry_out(client, Command(new_id(), action, incident_id, by, reason=to_text(reason, 300), members=members))
        except RefusedCommandError as error:
            refusals.append(str(error))
    if refusals:
        done = f" It was done for the {len(ids) - len(refusals)} other ids." if len(refusals) < len(ids) else ""
        raise OperationError("; ".join(refusals) + "." * bool(done) + done)
    return describe_all(client, list(Records(client).incidents_by_id(ids).values()))


def incidents_named(client: redis.Redis, wanted: str) -> list[str]:
    """An event's id stands for the incidents that it was counted in."""
    wanted, records = wanted.strip().lower(), Records(client)
    if records.incident(wanted):
        return [wanted]
    history = records.history(wanted)
    if found := [outcome.incident for outcome in (history.outcomes if history else ()) if outcome.incident]:
        return found
    raise NotFoundError(f"there is no incident {wanted}. `notif-router incidents` lists them.")


def thread_of(client: redis.Redis, incident: Incident) -> Incident:
    """What its channel is told of: its group if it has one."""
    return (Records(client).incident(incident.group) if incident.group else None) or incident


def describe_all(client: redis.Redis, incidents: Sequence[Incident], words: Words | None = None) -> list[Report]:
    words, silences = words or words_in_force(client), Silences(Records(client).holds())
    its_groups = Records(client).incidents_by_id({incident.group for incident in incidents if incident.group})
    return [_describe(incident, its_groups.get(incident.group or ""), silences, words) for incident in incidents]


def _describe(incident: Incident, group: Incident | None, silences: Silences, words: Words) -> Report:
    # A member's own record follows its group a moment later.
    incident, now = follow(incident, group), time.time()
    thread = group if group and incident.is_live else incident
    latest = int(now // ACTIVITY_SECONDS)
    silenced_until = max((hold.until for hold in silences.covering(incident)), default=0)
    return {
        "id": incident.id,
        "title": title_of(incident, words),
        "group": incident.group,
        "affected": incident.roster.names if incident.roster else [incident.event.source],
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
        "next_step_at": _next_step(thread),
        "episode": incident.episode,
        "silenced_until": iso(silenced_until) if silenced_until > now else None,
        "activity": [incident.activity.get(span, 0) for span in range(latest - ACTIVITY_SPANS + 1, latest + 1)],
        "by": incident.acted_by,
    }


def _next_step(incident: Incident) -> str | None:
    at = next_step_at(incident)
    if at == math.inf or incident.postponed_until == NO_END:
        return None
    return iso(max(at, incident.postponed_until) if incident.held_by else at)
