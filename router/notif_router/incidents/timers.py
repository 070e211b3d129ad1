"""When an incident next needs looking at, with no event to prompt it."""

import math

from notif_router.incidents.recovery import next_look
from notif_router.limits import EDIT_SECONDS
from notif_router.model.incident import Incident


def next_timer(incident: Incident) -> float | None:
    if not incident.is_live:
        return None
    news_at = min(quiet_at(incident), digest_at(incident))
    return min(max(news_at, incident.postponed_until), recount_at(incident), next_look(incident))


def quiet_at(incident: Incident) -> float:
    """When it closes for lack of events."""
    if incident.event.ongoing:
        return math.inf
    if incident.state == "pending" and incident.rule.threshold:
        return incident.touched_at + incident.rule.threshold.within
    return incident.touched_at + incident.rule.resolve_after


def digest_at(incident: Incident) -> float:
    if incident.state == "open" and incident.count > incident.announced_count:
        return incident.digest_at
    return math.inf


def recount_at(incident: Incident) -> float:
    """When its risen count makes a new revision."""
    if incident.state != "pending" and incident.count > incident.revised_count:
        return incident.revised_at + EDIT_SECONDS
    return math.inf
