"""When an incident next needs looking at, with no event to prompt it."""

import math

from notif_router.incidents.naming import announce_at, roster_of
from notif_router.incidents.recent_calls import next_look
from notif_router.incidents.reminders import next_step_at, open_at_least_until
from notif_router.limits import EDIT_SECONDS, HISTORY_SECONDS
from notif_router.model.incident import Incident


def next_timer(incident: Incident) -> float | None:
    if not incident.is_live:
        return incident.settles_at
    times = [recount_at(incident), next_look(incident)]
    if not incident.went_quiet:
        times.append(max(quiet_at(incident), incident.quiet_not_before))
    if incident.held_by:
        times.append(incident.postponed_until)
    else:
        times += [digest_at(incident), next_step_at(incident), announce_at(incident)]
    return min(times)


def quiet_at(incident: Incident) -> float:
    """When it closes for lack of events."""
    if incident.is_group:
        # It closes when its members have. The bound is for a member whose record was lost.
        wait = max(HISTORY_SECONDS, 2 * incident.rule.resolve_after) if roster_of(incident).live > 0 else 0
        return max(incident.touched_at + wait, open_at_least_until(incident))
    if incident.event.ongoing and not incident.crowded:
        return math.inf
    if incident.state == "pending" and incident.rule.threshold:
        return incident.touched_at + incident.rule.threshold.within
    return max(incident.touched_at + incident.rule.resolve_after, open_at_least_until(incident))


def digest_at(incident: Incident) -> float:
    has_repeats = incident.state == "open" and not incident.group and incident.count > incident.announced_count
    # An incident that goes quiet before its digest is due gets none.
    if has_repeats and incident.digest_at <= quiet_at(incident):
        return incident.digest_at
    return math.inf


def recount_at(incident: Incident) -> float:
    """When its risen count makes a new revision."""
    if incident.opened_at is not None and not incident.group and incident.count > incident.revised_count:
        return incident.revised_at + EDIT_SECONDS
    return math.inf
