"""An incident whose sender has said that it is over. If it comes back soon, it goes on in the same thread.

Its first ends and returns are each posted. After those, an end is posted only once it has lasted a while.
"""

from notif_router.incidents import holding
from notif_router.incidents.inputs import HeldBy
from notif_router.incidents.news import note, raise_alarm, revise
from notif_router.model.incident import Incident

_ENDS_POSTED_AT_ONCE = 2


def recover(incident: Incident, at: float, message: str, hold: HeldBy | None, now: float) -> Incident:
    """What to record before the incident is resolved."""
    incident = incident.changed(
        recovered=True,
        recoveries=incident.recoveries + 1,
        recovered_at=at,
        recovery_message=message,
        acknowledged_by=incident.acted_by,
        # A return that a hold has kept back is no news any more.
        alarms=tuple(alarm for alarm in incident.alarms if alarm.kind != "back" or alarm.revision),
    )
    if incident.opened_at is None or incident.group:
        return incident
    if hold:
        return holding.hold(incident, hold, now).changed(settles_at=hold.until)
    if incident.recoveries > _ENDS_POSTED_AT_ONCE:
        return incident.changed(settles_at=now + incident.rule.digest_every)
    return incident


def settle(incident: Incident, hold: HeldBy | None, now: float) -> Incident:
    """The timer of an end that waits to be posted has fired."""
    if hold:
        return holding.hold(incident, hold, now).changed(settles_at=hold.until)
    if incident.held_by is None and now < (incident.settles_at or 0):
        return incident
    return revise(holding.release(incident, now).changed(settles_at=None), now)


def may_come_back(incident: Incident, now: float) -> bool:
    """Whether another failure belongs in the thread of this resolved incident."""
    if incident.recovered_at is None or incident.opened_at is None or incident.resolved_at is None:
        return False
    return incident.settles_at is not None or now - incident.resolved_at < incident.rule.resolve_after


def come_back(ended: Incident, hold: HeldBy | None, now: float) -> Incident:
    incident = ended.changed(state="open", resolved_at=None, recovered=False, recovered_at=None, recovery_message="")
    incident = note(incident.changed(settles_at=None, acknowledged_by=None), "came back", now)
    if hold:
        incident = holding.hold(incident, hold, now)
    if ended.settles_at is not None:
        # No post has said that it was over, so all goes on as before.
        if ended.acknowledged_by:
            incident = incident.changed(state="acknowledged", acted_by=ended.acknowledged_by)
        return revise(incident, now)

    if ended.acknowledged_by:
        incident = incident.changed(acknowledged_revision=0, steps_from=now, steps_taken={})
    else:
        incident = _with_steps_later(incident, now - (ended.resolved_at or now))
    incident = revise(incident, now)
    for channel in incident.channels:
        incident = raise_alarm(incident, "back", [channel], _all_called_in(incident, channel), now)
    return incident


def _all_called_in(incident: Incident, channel: str) -> str:
    """Whoever was called about it has been told that it was over, and so must be told that it is not."""
    mentions = [alarm.mention for alarm in incident.alarms if alarm.channel == channel]
    if channel == incident.destination.channel:
        mentions.append(incident.rule.mention or "")
    return " ".join(dict.fromkeys(" ".join(mentions).split()))


def _with_steps_later(incident: Incident, seconds: float) -> Incident:
    """Nobody could have acknowledged it while it stood resolved."""
    steps_from = (incident.steps_from or incident.opened_at or 0) + seconds
    steps_taken = {name: at + seconds for name, at in incident.steps_taken.items()}
    return incident.changed(steps_from=steps_from, steps_taken=steps_taken)
