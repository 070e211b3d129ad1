"""What senders say of a failure besides that it happened: that it is over, or that it still goes on.

A failure and its recovery can arrive out of order, since criticals go first and a spool drains late.
So they are ordered by the times at which they were sent.
"""

import hashlib

from notif_router import limits
from notif_router.incidents import inputs
from notif_router.incidents.batch import Prefetched
from notif_router.incidents.cases import is_named_by
from notif_router.incidents.keeper import Keeper
from notif_router.incidents.origins import origin_named_by, origins_of, recovery_of
from notif_router.model.events import RANK, Event
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.model.recovery import Recoveries, Recovery
from notif_router.model.rule import Destination

# The second of two Alertmanagers may repeat an alert after the first has resolved it. By default, an alert that
# really fires again is not sent within five minutes.
_STALE_RESEND_WITHIN = 240


class SenderNews:
    def __init__(self, keeper: Keeper, prefetched: Prefetched, now: float) -> None:
        self.remembered: dict[str, Recoveries] = {}
        self.unfinished: list[Event] = []
        self._keeper = keeper
        self._prefetched = prefetched
        self._now = now
        # By incident: the failure with which it began, or came back, in this turn.
        self._began: dict[str, Event] = {}

    def take_recovery(self, event: Event) -> list[Outcome]:
        self._keeper.count_all_repeats()
        recovery = recovery_of(event)
        self._remember(origin_named_by(event), recovery)
        live = filter(None, map(self._keeper.live, self._prefetched.may_end[event.id]))
        named = [incident for incident in live if is_named_by(incident, recovery)]
        outcomes = [self._end(incident.id, recovery) for incident in named if _is_after(recovery, incident)]
        if outcomes and event.id in self._prefetched.may_end_more:
            next_id = hashlib.blake2b(event.id.encode(), digest_size=8).hexdigest()
            self.unfinished.append(event.model_copy(update={"id": next_id}))
        if outcomes:
            return outcomes
        if named:
            return [Outcome("unmatched", reason="the failure has happened again since")]
        if event.fingerprint:
            return [Outcome("unmatched", reason="no live incident has this fingerprint")]
        return [Outcome("unmatched", reason="no live incident has this source, this event and these fields")]

    def outcome_if_no_news(self, event: Event, destination: Destination, key: str) -> Outcome | None:
        """For a monitor's resend, and for a failure that was sent before the recovery which closed its incident."""
        incident = self._keeper.live(key) or self._keeper.ledger.get(key)
        if incident is None:
            return None
        outcome = Outcome("resent", destination.channel, destination.route, key, group=incident.group)
        if self._is_resend(event, incident):
            self._keeper.step(key, inputs.Resent(event.at))
            return outcome
        is_late = incident.recovered_at is not None and event.at < incident.recovered_at <= self._now
        if is_late and RANK[destination.rule.severity] <= RANK[incident.severity]:
            self._keeper.step(key, inputs.Repeated([event.at], {event.source: 1}))
            return outcome._replace(outcome="counted", reason="it was sent before its recovery")
        return None

    def note_beginning(self, key: str, event: Event) -> None:
        self._began[key] = event

    def end_late_failures(self) -> None:
        """Their recovery was read before them."""
        if not (self.remembered or self._prefetched.recoveries):
            return
        for key, event in self._began.items():
            for recovery in (it for origin in origins_of(event) for it in self._recoveries_of(origin)):
                incident = self._keeper.live(key)
                is_later = incident is not None and incident.last_seen < recovery.at <= self._now
                if incident and is_later and is_named_by(incident, recovery) and _is_after(recovery, incident):
                    self._keeper.recover(key, recovery)

    def _end(self, key: str, recovery: Recovery) -> Outcome:
        incident = self._keeper.recover(key, recovery)
        place = incident.destination
        reason = "it still fails for other sources or other fields" if incident.is_live else None
        return Outcome("recovered", place.channel, place.route, key, reason=reason, group=incident.group)

    def _is_resend(self, event: Event, incident: Incident) -> bool:
        if event.firing_since is None or event.firing_since != incident.event.firing_since:
            return False
        if incident.resolved_at is None:
            return True
        return event.firing_since > 0 and self._now - incident.resolved_at < _STALE_RESEND_WITHIN

    def _remember(self, origin: str, recovery: Recovery) -> None:
        others = [it for it in self._recoveries_of(origin) if it.marks != recovery.marks or it.at > recovery.at]
        self.remembered[origin] = Recoveries((recovery, *others)[: limits.RECOVERIES_OF_ONE_ORIGIN])

    def _recoveries_of(self, origin: str) -> tuple[Recovery, ...]:
        recoveries = self.remembered.get(origin) or self._prefetched.recoveries.get(origin)
        return recoveries.latest if recoveries else ()


def _is_after(recovery: Recovery, incident: Incident) -> bool:
    if recovery.firing_since and recovery.firing_since < (incident.event.firing_since or 0):
        return False
    return incident.last_seen <= recovery.at
