"""Find incidents and describe them."""

import math
import time
from collections.abc import Sequence

import redis

from notif_router.incidents.groups.membership import follow
from notif_router.incidents.reminders import next_step_at
from notif_router.limits import DAY
from notif_router.model.hold import NO_END
from notif_router.model.incident import ACTIVITY_SECONDS, ACTIVITY_SPANS, Incident
from notif_router.notices.affected import title_of
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, Report, iso
from notif_router.operations.covering import Silences
from notif_router.operations.language import words_in_force
from notif_router.store import connection
from notif_router.store.records import Records
from notif_router.store.search import wanted_words
from notif_router.support.text import encodable


def incidents(client: redis.Redis) -> list[Report]:
    """Those that are live, latest first, then those resolved within a day."""
    since = connection.now(client) - DAY
    describer = _Describer(client, words_in_force(client))
    dated: list[tuple[float, Report]] = []
    # A page at a time, since a decoded incident is several times larger than its report.
    for page in Records(client).pages_of_incidents(resolved_since=since):
        listed = [incident for incident in page if incident.is_live or (incident.resolved_at or 0) > since]
        dated += zip([incident.last_seen for incident in listed], describer.describe(listed), strict=True)
    dated.sort(key=lambda pair: (pair[1]["state"] == "resolved", -pair[0]))
    return [report for _, report in dated]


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
    return _Describer(client, words or words_in_force(client)).describe(incidents)


class _Describer:
    """Makes the reports of incidents. What they share, such as a group, is read only once."""

    def __init__(self, client: redis.Redis, words: Words) -> None:
        self._records = Records(client)
        self._words = words
        self._now = time.time()
        self._silences = Silences(self._records.holds())
        self._groups: dict[str, Incident] = {}
        self._next_step_of_group: dict[str, str | None] = {}

    def describe(self, incidents: Sequence[Incident]) -> list[Report]:
        unread = {incident.group for incident in incidents if incident.group} - self._groups.keys()
        for group in self._records.incidents_by_id(unread).values():
            self._groups[group.id] = group
            self._next_step_of_group[group.id] = _next_step(group)
        return [self._describe(incident) for incident in incidents]

    def _describe(self, incident: Incident) -> Report:
        group = self._groups.get(incident.group or "")
        # A member's own record follows its group a moment later.
        incident = follow(incident, group)
        if group and incident.is_live:
            next_step = self._next_step_of_group[group.id]
        else:
            next_step = _next_step(incident)
        return {
            "id": incident.id,
            "title": title_of(incident, self._words),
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
            "next_step_at": next_step,
            "episode": incident.episode,
            "silenced_until": self._silenced_until(incident),
            "activity": self._activity(incident),
            "by": incident.acted_by,
        }

    def _silenced_until(self, incident: Incident) -> str | None:
        ends = [hold.until for hold in self._silences.covering(incident) if hold.until > self._now]
        return iso(max(ends)) if ends else None

    def _activity(self, incident: Incident) -> list[int]:
        first_span = int(self._now // ACTIVITY_SECONDS) - ACTIVITY_SPANS + 1
        counts = [0] * ACTIVITY_SPANS
        for span, count in incident.activity.items():
            if 0 <= span - first_span < ACTIVITY_SPANS:
                counts[span - first_span] = count
        return counts


def _next_step(incident: Incident) -> str | None:
    at = next_step_at(incident)
    if at == math.inf or incident.postponed_until == NO_END:
        return None
    return iso(max(at, incident.postponed_until) if incident.held_by else at)
