"""Record on an incident that something has happened which its channels may need to hear of."""

from collections.abc import Collection
from dataclasses import replace

from notif_router.limits import HOUR
from notif_router.model.incident import Alarm, AlarmKind, Incident, Moment

_LONGEST_DIGEST_WAIT = 4 * HOUR
_SHORTEST_LULL = 60
_LONGEST_STORY = 30
_MOST_ALARMS = 100


def revise(incident: Incident, now: float) -> Incident:
    """A new revision goes to the outboxes. It takes the withheld alarms with it, unless a hold keeps them back."""
    if incident.opened_at is None or incident.group:
        return incident
    revision, alarms = incident.revision + 1, incident.alarms
    if incident.held_by is None:
        alarms = tuple(replace(alarm, revision=alarm.revision or revision) for alarm in alarms)
    return incident.changed(revision=revision, revised_at=now, revised_count=incident.count, alarms=alarms)


def raise_alarm(
    incident: Incident, kind: AlarmKind, channels: Collection[str], mention: str | None, now: float
) -> Incident:
    """It is withheld until the next revision."""
    alarms = {(alarm.kind, alarm.channel, alarm.mention): alarm for alarm in incident.alarms}
    for channel in channels:
        key = kind, channel, mention or ""
        if earlier := alarms.pop(key, None):
            alarms[key] = replace(earlier, times=earlier.times + 1, revision=0)
        else:
            alarms[key] = Alarm(kind, channel, now, mention or "")
    incident = incident.changed(alarms=tuple(alarms.values())[-_MOST_ALARMS:])
    if incident.destination.channel in channels and incident.opened_at is not None:
        # Its post gives the count, so no digest need repeat it.
        return incident.changed(announced_count=incident.count, digest_at=now + incident.digest_wait)
    return incident


def has_withheld_alarm(incident: Incident) -> bool:
    return any(alarm.revision == 0 for alarm in incident.alarms)


def digest(incident: Incident, now: float, *, of_held_events: bool) -> Incident:
    has_ended = now - incident.last_seen > max(_SHORTEST_LULL, incident.rule.digest_every / 2)
    incident = incident.changed(digests=incident.digests + 1, digest_can_wait=has_ended and not of_held_events)
    return start_digest_wait(note(incident, f"digest at {incident.count} events", now), now)


def start_digest_wait(incident: Incident, now: float) -> Incident:
    wait = max(incident.rule.digest_every, min(2 * incident.digest_wait, _LONGEST_DIGEST_WAIT))
    return incident.changed(announced_count=incident.count, digest_wait=wait, digest_at=now + wait)


def note(
    incident: Incident,
    what: str,
    now: float,
    by: str | None = None,
    detail: str | None = None,
    *,
    until: float | None = None,
) -> Incident:
    story = (*incident.story, Moment(now, what, by, detail, until))
    return incident.changed(story=story[-_LONGEST_STORY:])
