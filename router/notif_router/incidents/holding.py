"""What a hold does to one incident. It delays posts, not facts: events still open the incident and count in it."""

from notif_router.incidents.inputs import HeldBy
from notif_router.incidents.news import note
from notif_router.model.hold import NO_END
from notif_router.model.incident import Incident


def hold(incident: Incident, by: HeldBy, now: float) -> Incident:
    if incident.held_by == by.hold_id:
        return incident
    # What the summary of an earlier hold has had must not be in this one's too.
    waiting = incident.waiting - events_for_summary(incident)
    held = incident.changed(held_by=by.hold_id, postponed_until=by.until, waiting=waiting)
    if by.is_quiet_hours:
        return note(held, "held by quiet hours", now)
    if by.until == NO_END:
        return note(held, "held by another incident", now, detail=by.holder)
    return note(held, "held by a silence", now, detail=": ".join(filter(None, (by.hold_id, by.reason))), until=by.until)


def hold_event(incident: Incident, by: HeldBy, now: float) -> Incident:
    incident = hold(incident, by, now)
    return incident.changed(held=incident.held + 1, waiting=incident.waiting + 1, went_quiet=False)


def release(incident: Incident, now: float) -> Incident:
    if incident.held_by is None:
        return incident.changed(waiting=0) if incident.waiting else incident
    if not any(moment.what == "silence ended" and moment.detail == incident.held_by for moment in incident.story):
        incident = note(incident, "no longer held", now)
    was_held = incident.was_held or incident.opened_at is None
    return incident.changed(held_by=None, postponed_until=0, waiting=0, went_quiet=False, was_held=was_held)


def events_for_summary(incident: Incident) -> int:
    """Its held events go in the hold's summary unless it will be posted itself when the hold ends."""
    if incident.is_group:
        # Its members account for their own.
        return 0
    has_news = incident.state == "open" or (incident.state == "acknowledged" and incident.opened_at is None)
    will_be_posted = has_news and not incident.went_quiet
    return 0 if will_be_posted else incident.waiting
