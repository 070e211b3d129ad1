"""Copy incidents from Redis to the SQL database."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime

import redis

from notif_router.incidents.threads.snapshot import lead_of
from notif_router.model.events import RANK
from notif_router.model.incidents.case import ending_of
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.past_incident import Particulars, PastIncident
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.store import connection
from notif_router.store.spending.unrecorded import finish_recording, read_unrecorded
from notif_router.support.text import encodable
from notif_router.telemetry.past_incidents import PastHours, PastIncidents

_BATCH = 500
OF_A_STOPPED_JOB = ("missed_heartbeat", "stalled")


def record_incidents(client: redis.Redis, table: PastIncidents, hours: PastHours, words: Words) -> bool:
    """Gives whether there may be more. Raises DatabaseError."""
    unrecorded = read_unrecorded(client, _BATCH)
    if unrecorded.is_empty:
        return False
    table.save([row_of(incident, words) for incident in unrecorded.incidents], connection.now(client))
    if particulars := list(filter(None, map(particulars_of, unrecorded.incidents))):
        hours.save(particulars, connection.now(client))
    finish_recording(client, unrecorded)
    return _BATCH in (len(unrecorded.changed_at), len(unrecorded.past_episodes))


def row_of(incident: Incident, words: Words, known: Mapping[str, PastIncident] = {}) -> PastIncident:
    """A title takes long to make, so that of a `known` row serves again."""
    cases, episode_id = incident.cases, f"{incident.id}.{incident.episode_id}"
    lead, end = lead_of(cases), ending_of(cases)
    return PastIncident(
        episode_id=episode_id,
        incident_id=incident.id,
        group_id=incident.group,
        channel=lead.destination.channel,
        event=encodable(lead.event.event),
        source=encodable(lead.event.source),
        severity=max((case.shown_severity for case in cases), key=RANK.__getitem__),
        title=known[episode_id].title
        if episode_id in known
        else headline(lead.event, lead.rule, words, incident.count),
        events=incident.count,
        came_back=incident.episode > 1 or any(case.returns for case in cases),
        first_seen=datetime.fromtimestamp(min(case.first_seen for case in cases), UTC),
        last_seen=datetime.fromtimestamp(incident.last_seen, UTC),
        opened_at=_time(min((case.opened_at for case in cases if case.opened_at), default=None)),
        acknowledged_at=_time(incident.acknowledged_at),
        resolved_at=_time(incident.ended_at if end and end.how != "quiet" else None),
        resolved_by=end.by if end else None,
    )


def particulars_of(incident: Incident) -> Particulars | None:
    kind = next((str(it) for case in incident.cases if (it := case.event.fields.get("kind")) in OF_A_STOPPED_JOB), "")
    if len(incident.hours) < 2 and not kind:
        return None
    last_seen = datetime.fromtimestamp(incident.last_seen, UTC)
    return Particulars(f"{incident.id}.{incident.episode_id}", last_seen, kind, json.dumps(incident.hours))


def _time(moment: float | None) -> datetime | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC)
