"""Copy incidents from Redis to the SQL database."""

from datetime import UTC, datetime

import redis

from notif_router.model.incident import Incident
from notif_router.model.past_incident import PastIncident
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.store import connection
from notif_router.store.unrecorded import finish_recording, read_unrecorded
from notif_router.support.text import encodable
from notif_router.telemetry.past_incidents import PastIncidents

_BATCH = 500


def record_incidents(client: redis.Redis, table: PastIncidents, words: Words) -> bool:
    """Gives whether there may be more. Raises DatabaseError."""
    unrecorded = read_unrecorded(client, _BATCH)
    if unrecorded.is_empty:
        return False
    table.save([row_of(incident, words) for incident in unrecorded.incidents], connection.now(client))
    finish_recording(client, unrecorded)
    return _BATCH in (len(unrecorded.changed_at), len(unrecorded.past_episodes))


def row_of(incident: Incident, words: Words) -> PastIncident:
    event = incident.event
    # Format 1 has it only in the story, which also tells of earlier episodes.
    in_the_story = (it.at for it in incident.story if it.what == "acknowledged" and it.at >= incident.started_at)
    return PastIncident(
        episode_id=f"{incident.id}.{incident.episode_id}",
        incident_id=incident.id,
        group_id=incident.group,
        channel=incident.destination.channel,
        event=encodable(event.event),
        source=encodable(event.source),
        severity=incident.severity,
        title=headline(event, incident.rule, words, incident.count),
        events=incident.count,
        came_back=incident.episode > 1 or incident.recoveries > (incident.recovered_at is not None),
        first_seen=datetime.fromtimestamp(incident.first_seen, UTC),
        last_seen=datetime.fromtimestamp(incident.last_seen, UTC),
        opened_at=_time(incident.opened_at),
        acknowledged_at=_time(incident.acknowledged_at or next(in_the_story, None)),
        resolved_at=_time(incident.resolved_at),
        resolved_by=None if incident.is_live else incident.acted_by,
    )


def _time(moment: float | None) -> datetime | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC)
