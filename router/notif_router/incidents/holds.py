"""Silences and quiet hours: which one holds an event, and the tally of what each has held."""

from collections.abc import Iterable
from dataclasses import replace

from notif_router.incidents.timers import quiet_at
from notif_router.model.events import Event, Severity
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.model.rule import StoredRule
from notif_router.model.summary import Summary, SummaryLine
from notif_router.routing.matching import Matcher
from notif_router.routing.quiet_hours import quiet_until

_MOST_LINES = 30


class Holds:
    """The holds of one turn. `changed` maps an id to its new state, or to None once it has ended."""

    def __init__(self, holds: Iterable[Hold], time_zone: str, now: float) -> None:
        self.by_id: dict[str, Hold] = {}
        self.changed: dict[str, Hold | None] = {}
        self._matchers: dict[str, Matcher] = {}
        self._time_zone = time_zone
        self._now = now
        for hold in sorted(holds, key=lambda hold: hold.started_at):
            self._index(hold)

    @property
    def silences(self) -> int:
        return len(self._matchers)

    def holding(self, event: Event, incident_id: str, rule: StoredRule, severity: Severity) -> Hold | None:
        for hold_id, matcher in self._matchers.items():
            hold = self.by_id[hold_id]
            is_about_it = hold.silence is not None and hold.silence.incident in (None, incident_id)
            if is_about_it and hold.until > self._now and matcher.matches(_as_shown(event, severity, matcher)):
                return hold
        return self._quiet_hours(rule, severity)

    def holding_incident(self, incident: Incident, rule: StoredRule) -> Hold | None:
        """The hold that held its last event, or else one that covers the incident as it is shown."""
        hold = self.by_id.get(incident.held_by or "")
        if hold and hold.silence is None and rule.quiet_hours != incident.rule.quiet_hours:
            hold = None
        # One that went quiet before the hold's end belongs in its summary, however late its timer fires.
        if hold and (hold.until > self._now or (incident.opened_at is None and quiet_at(incident) <= hold.until)):
            return hold
        hold = self.holding(incident.event, incident.id, rule, incident.severity)
        if hold and hold.id not in self.by_id:
            self.save(hold)
        return hold

    def count_event(self, hold: Hold) -> None:
        self.save(replace(hold, events=hold.events_held + 1))

    def sum_up(self, hold_id: str, line: SummaryLine) -> None:
        """Add events to the hold's summary. A count below zero takes them out again."""
        if hold := self.by_id.get(hold_id):
            self._add(hold, line.destination.channel, [line], line.count)

    def save(self, hold: Hold) -> None:
        self._index(hold)
        self.changed[hold.id] = hold

    def end(self, hold_id: str) -> Hold:
        """Forget the hold. Gives it with the summaries that its channels are owed now."""
        hold = self.by_id.pop(hold_id)
        self._matchers.pop(hold_id, None)
        self.changed[hold_id] = None
        owed = {}
        for channel, summary in hold.held.items():
            night = self._quiet_hours_of_all(summary) if hold.silence else None
            if night:
                # A silence that ends at night leaves its summary to the morning.
                self._add(night, channel, summary.lines, summary.events)
            elif summary.events:
                owed[channel] = summary
        return replace(hold, held=owed)

    def _quiet_hours(self, rule: StoredRule, severity: Severity) -> Hold | None:
        if not rule.quiet_hours or severity == "critical":
            return None
        until = quiet_until(rule.quiet_hours, self._time_zone, self._now)
        if until is None:
            return None
        hold_id = f"quiet-{int(until)}"
        return self.by_id.get(hold_id) or Hold(hold_id, self._now, until)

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


def _as_shown(event: Event, severity: Severity, matcher: Matcher) -> Event:
    """Whoever writes a silence has seen the post, so its `severity` means the one that the post shows."""
    if "severity" in matcher.match:
        return event.model_copy(update={"severity": severity})
    return event


def _empty_summary(hold: Hold) -> Summary:
    if hold.silence is None:
        return Summary("quiet_hours")
    note = f"{hold.silence.author}: {hold.silence.reason}"
    return Summary("silence", note=note.removesuffix(": "))
