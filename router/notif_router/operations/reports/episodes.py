"""The episodes of incidents that a recap is made of, and how many events each had in a period."""

import json
from collections.abc import Mapping
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

import redis

from notif_router import limits
from notif_router.limits import HOUR
from notif_router.model.incidents.past_incident import Particulars, PastIncident
from notif_router.notices.words import Words
from notif_router.operations import OperationError
from notif_router.recording.incidents import particulars_of, row_of
from notif_router.routing.schema import RoutingFile
from notif_router.store.spending.unrecorded import read_unrecorded
from notif_router.support.phrases import Phrase
from notif_router.telemetry.database import DatabaseError
from notif_router.telemetry.own_tables import as_time
from notif_router.telemetry.past_incidents import PastHours, PastIncidents


class Episode(NamedTuple):
    row: PastIncident
    # Those in the period.
    events: int
    is_estimated: bool = False


class Episodes:
    """Those in the database, and those that only Redis has yet. Raises OperationError."""

    def __init__(self, since: float, client: redis.Redis, variables: Mapping[str, str], file: RoutingFile) -> None:
        self.notes: list[str] = []
        try:
            # Redis is read first, so that an incident which is recorded in between is not missed.
            unrecorded = read_unrecorded(client, limits.OPEN_INCIDENTS + limits.RESOLVED_INCIDENTS).incidents
        except redis.RedisError:
            unrecorded = []
            self.notes.append(Phrase("Redis cannot be reached, so the latest incidents may be missing."))
        try:
            with PastIncidents(variables, file.telemetry) as table, PastHours(variables, file.telemetry) as hours:
                recorded, particulars = table.seen_since(since), hours.seen_since(since)
        except DatabaseError as error:
            raise OperationError(str(error)) from None
        words, rows = Words.of(file), {row.episode_id: row for row in recorded}
        for row in (row_of(incident, words, rows) for incident in unrecorded):
            rows[row.episode_id] = row._replace(came_back=rows.get(row.episode_id, row).came_back or row.came_back)
        self._rows = sorted(rows.values(), key=attrgetter("first_seen"))
        particulars += filter(None, map(particulars_of, unrecorded))
        self._particulars = {it.episode_id: it for it in particulars}
        self.of_stopped_jobs = {it.episode_id for it in particulars if it.kind}

    def between(self, since: float, until: float) -> list[Episode]:
        """Those that had an event then, in the order in which they began."""
        start, end, found = as_time(since), as_time(until), []
        for row in self._rows:
            if start <= row.first_seen and row.last_seen < end:
                found.append(Episode(row, row.events))
            elif row.last_seen >= start and row.first_seen < end:
                found.append(_part_of(row, self._particulars.get(row.episode_id), start, end))
        return [episode for episode in found if episode.events]


def _part_of(row: PastIncident, particulars: Particulars | None, start: datetime, end: datetime) -> Episode:
    """What was not counted by the hour, as by release 0.2.0, is shared out evenly over the time before the rest."""
    first, last = row.first_seen.timestamp(), row.last_seen.timestamp()
    hours = {int(hour) * HOUR: count for hour, count in json.loads(particulars.hours if particulars else "{}").items()}
    stretches = [(max(at, first), min(at + HOUR, last), count) for at, count in hours.items()]
    if uncounted := row.events - sum(hours.values()):
        stretches.append((first, max(first, min(hours, default=last)), uncounted))
    shares = [(_share(begins, ends, start.timestamp(), end.timestamp()), count) for begins, ends, count in stretches]
    events, is_estimated = round(sum(share * count for share, count in shares)), any(0 < it < 1 for it, _ in shares)
    return Episode(row, max(events, is_estimated), is_estimated)


def _share(begins: float, ends: float, since: float, until: float) -> float:
    if ends <= begins:
        return since <= begins < until
    return max(0, min(ends, until) - max(begins, since)) / (ends - begins)
