"""An incident whose times lie ahead, because the clock was set back. Its steps and digests must not wait for it."""

from dataclasses import replace

from notif_router.limits import CLOCK_SLACK_SECONDS
from notif_router.model.incident import Incident

# `started_at` stays, since it is part of the episode's id.
_TIMES = ("first_seen", "last_seen", "touched_at", "opened_at", "resolved_at", "revised_at", "digest_at", "looked_at")
_TIMES_OF_STEPS = ("steps_from", "newest_step_at", "quiet_not_before", "settles_at", "recovered_at")


def mended_for_a_clock_set_back(incident: Incident, now: float) -> Incident:
    """As if no time had passed since its last change."""
    ahead = max(incident.touched_at, incident.revised_at) - now
    if ahead < CLOCK_SLACK_SECONDS:
        return incident
    times = {name: getattr(incident, name) for name in (*_TIMES, *_TIMES_OF_STEPS)}
    incident = incident.changed(**{name: at - ahead for name, at in times.items() if at})
    if roster := incident.roster:
        roster = replace(roster, announce_at=now, announce_by=now, called_at=roster.called_at - ahead)
    return incident.changed(
        roster=roster,
        recent=tuple(at - ahead for at in incident.recent),
        steps_taken={name: at - ahead for name, at in incident.steps_taken.items()},
    )
