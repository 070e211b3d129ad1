"""Silences, inhibitions and quiet hours: which one holds an event, and the tally of what each has held."""

from collections.abc import Iterable
from dataclasses import replace

from notif_router import limits
from notif_router.incidents import inhibitions
from notif_router.incidents.timers import quiet_at
from notif_router.model.events import RANK, Event, Severity
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.model.rule import StoredRule
from notif_router.model.summary import Summary, SummaryLine
from notif_router.routing.matching import Matcher
from notif_router.routing.quiet_hours import quiet_until
from notif_router.routing.table import RoutingTable

_MOST_LINES = 30


class Holds:
    """The holds of one turn. `changed` maps an id to its new state, or to None once it has ended."""

    def __init__(self, holds: Iterable[Hold], table: RoutingTable, now: float) -> None:
        self.by_id: dict[str, Hold] = {}
        self.changed: dict[str, Hold | None] = {}
        # Each with the summaries that its channels are owed now.
        self.ended: list[Hold] = []
        self._matchers: dict[str, Matcher] = {}
        # The id of each inhibition, by its key.
        self._inhibitions: dict[str, str] = {}
        self._table = table
        self._now = now
        for hold in sorted(holds, key=lambda hold: hold.started_at):
            self._index(hold)

    @property
    def silences(self) -> int:
        return len(self._matchers)

    def may_hold(self, rule: StoredRule) -> bool:
        return bool(self._matchers or self._inhibitions or rule.quiet_hours)

    def holding(self, event: Event, incident_id: str, rule: StoredRule, shown: Incident | None) -> Hold | None:
        """`shown` is its live incident. Holds go by the severity that a post would show, which may be that one's."""
        severity = max(rule.severity, shown.severity if shown else "info", key=RANK.__getitem__)
        first_event = shown.event.id if shown else event.id
        return (
            self._silence(event, severity, (None, incident_id))
            or self._inhibition(event, severity, incident_id, first_event)
            or self._quiet_hours(rule, severity)
        )

    def silence_of(self, group: Incident, event: Event) -> Hold | None:
        return self._silence(event, group.severity, (group.id,))

    def holding_incident(self, incident: Incident, rule: StoredRule) -> Hold | None:
        """The hold that held its last event, or else one that covers the incident as it is shown."""
        hold = self.by_id.get(incident.held_by or "")
        if hold and (hold.inhibition or (hold.is_quiet_hours and self._is_outdated(hold, incident, rule))):
            hold = None
        # One that went quiet before the hold's end belongs in its summary, however late its timer fires.
        if hold and (hold.until > self._now or (incident.opened_at is None and quiet_at(incident) <= hold.until)):
            return hold
        if incident.is_group:
            hold = self._holding_group(incident, rule)
        else:
            hold = self.holding(incident.event, incident.id, rule, incident)
        if hold and hold.id not in self.by_id:
            self.save(hold)
        return hold

    def update_cause(self, incident_id: str, incident: Incident | None) -> None:
        """Begin, keep or end the inhibitions of which this incident is a cause."""
        if not (self._table.inhibit or self._inhibitions):
            return
        wanted = inhibitions.keys_it_causes(incident, self._table.inhibit) if incident else set()
        for key in wanted - self._inhibitions.keys():
            # Past the cap nothing more is held, so nothing is missed.
            if incident and len(self._inhibitions) < limits.INHIBITIONS:
                self._index(inhibitions.begun_by(incident, key, self._now))
        for key, hold_id in list(self._inhibitions.items()):
            hold = self.by_id[hold_id]
            if hold.inhibition and (key in wanted or incident_id in hold.inhibition.causes):
                after = inhibitions.with_cause(hold.inhibition, incident_id, incident if key in wanted else None)
                if all(cause.held_by == hold_id for cause in after.causes.values()):
                    self.end(hold_id)
                elif after != hold.inhibition:
                    self.save(replace(hold, inhibition=after))

    def count_event(self, hold: Hold) -> None:
        self.save(replace(hold, events=hold.events_held + 1))

    def sum_up(self, hold_id: str, line: SummaryLine) -> None:
        """Add events to the hold's summary. A count below zero takes them out again."""
        if hold := self.by_id.get(hold_id):
            self._add(hold, line.destination.channel, [line], line.count)

    def save(self, hold: Hold) -> None:
        self._index(hold)
        self.changed[hold.id] = hold

    def end(self, hold_id: str) -> None:
        hold = self.by_id.pop(hold_id)
        self._matchers.pop(hold_id, None)
        if hold.inhibition:
            del self._inhibitions[hold.inhibition.key]
        self.changed[hold_id] = None
        owed = {}
        for channel, summary in hold.held.items():
            night = None if hold.is_quiet_hours else self._quiet_hours_of_all(summary)
            if night:
                # A silence that ends at night leaves its summary to the morning.
                self._add(night, channel, summary.lines, summary.events)
            elif summary.events:
                owed[channel] = summary
        self.ended.append(replace(hold, held=owed))

    def _silence(self, event: Event, severity: Severity, about: tuple[str | None, ...]) -> Hold | None:
        for hold_id, matcher in self._matchers.items():
            hold = self.by_id[hold_id]
            if hold.silence and hold.silence.incident in about and hold.until > self._now:
                shown = inhibitions.as_shown(event, severity) if "severity" in matcher.match else event
                if matcher.matches(shown):
                    return hold
        return None

    def _inhibition(self, event: Event, severity: Severity, incident_id: str, first_event: str) -> Hold | None:
        if not self._inhibitions:
            return None
        shown = inhibitions.as_shown(event, severity)
        all_holds = [self.by_id[hold_id] for hold_id in self._inhibitions.values()]
        own = {hold.id for hold in all_holds if hold.inhibition and incident_id in hold.inhibition.causes}
        for rule in self._table.inhibit:
            hold = self.by_id.get(self._inhibitions.get(rule.key_for(shown), "")) if rule.held.matches(shown) else None
            if hold and hold.inhibition and inhibitions.holds(hold.inhibition, incident_id, first_event, own):
                return hold
        return None

    def _holding_group(self, group: Incident, rule: StoredRule) -> Hold | None:
        """A silence of some of its members must not keep the others from being heard."""
        hold = self.silence_of(group, group.event)
        for entry in () if hold or not group.roster else group.roster.named.values():
            if entry.is_over:
                continue
            fields = group.event.fields | {"workflow": entry.workflow or None}
            event = group.event.model_copy(update={"source": entry.source, "event": entry.event, "fields": fields})
            hold = self._silence(event, group.severity, (None, entry.incident))
            hold = hold or self._inhibition(event, group.severity, entry.incident, "")
            if hold is None:
                break
        return hold or self._quiet_hours(rule, group.severity)

    def _quiet_hours(self, rule: StoredRule, severity: Severity) -> Hold | None:
        if not rule.quiet_hours or severity == "critical":
            return None
        until = quiet_until(rule.quiet_hours, self._table.file.timezone, self._now)
        if until is None:
            return None
        hold_id = f"quiet-{int(until)}"
        return self.by_id.get(hold_id) or Hold(hold_id, self._now, until)

    def _is_outdated(self, night: Hold, incident: Incident, rule: StoredRule) -> bool:
        """Whether a reload has changed the quiet hours, or the time zone, that this hold was made from."""
        if rule.quiet_hours != incident.rule.quiet_hours:
            return True
        # A group may be held by the quiet hours of any member's rule.
        in_force = self._table.all_quiet_hours if incident.is_group else [rule.quiet_hours or ()]
        ends = {quiet_until(spans, self._table.file.timezone, self._now) for spans in in_force}
        return night.until > self._now and night.until not in ends

    def _quiet_hours_of_all(self, summary: Summary) -> Hold | None:
        rules = [line.destination.rule for line in summary.lines]
        holds = [self._quiet_hours(rule, rule.severity) for rule in rules]
        if holds and all(holds):
            return holds[0]
        return None

    def _add(self, hold: Hold, channel: str, added: Iterable[SummaryLine], events: int) -> None:
        summary = hold.held.get(channel) or _empty_summary(hold)
        lines = {line.id: line for line in summary.lines}
        for line in added:
            if known := lines.get(line.id):
                lines[line.id] = replace(known, count=known.count + line.count)
                continue
            if line.count < 0:
                continue
            if len(lines) >= _MOST_LINES:
                # The newest of the smallest makes room, so that a large fault which starts late is still named.
                smallest = min(reversed(lines.values()), key=lambda line: line.count)
                del lines[smallest.id]
            lines[line.id] = replace(line, event=line.event.brief())
        named = tuple(line for line in lines.values() if line.count > 0)
        summary = replace(summary, lines=named, events=summary.events + events)
        self.save(replace(hold, held=hold.held | {channel: summary}))

    def _index(self, hold: Hold) -> None:
        self.by_id[hold.id] = hold
        if hold.silence and hold.id not in self._matchers:
            self._matchers[hold.id] = Matcher(hold.silence.match)
        if hold.inhibition:
            self._inhibitions[hold.inhibition.key] = hold.id


def _empty_summary(hold: Hold) -> Summary:
    if hold.inhibition:
        return Summary("inhibit", note=hold.inhibition.about)
    if hold.silence is None:
        return Summary("quiet_hours")
    note = f"{hold.silence.author}: {hold.silence.reason}"
    return Summary("silence", note=note.removesuffix(": "))
