"""Silences and quiet hours: which one holds an event, and the tally of what each has held."""

from collections.abc import Iterable

from notif_router.incidents.model import Delivery, Hold, Lane, Summary, SummaryLine, evolve
from notif_router.model.events import Event, Severity
from notif_router.routing.matching import Matcher
from notif_router.routing.quiet_hours import quiet_until
from notif_router.routing.schema import Rule
from notif_router.routing.table import Destination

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

    def holding(self, event: Event, incident_id: str, rule: Rule, severity: Severity) -> Hold | None:
        for hold_id, matcher in self._matchers.items():
            hold = self.by_id[hold_id]
            # Whoever writes a silence has seen the post, so `severity` is the one that the post shows.
            seen = event.model_copy(update={"severity": severity}) if "severity" in matcher.match else event
            is_about_it = hold.silence is not None and hold.silence.incident in (None, incident_id)
            if is_about_it and hold.until > self._now and matcher.matches(seen):
                return hold
        return self._quiet_hours(rule, severity)

    def count(self, hold: Hold, event: Event, incident_id: str, destination: Destination) -> None:
        self._add(hold, destination.channel, [SummaryLine(incident_id, event, destination, 1)], 1)

    def _quiet_hours(self, rule: Rule, severity: Severity) -> Hold | None:
        until = quiet_until(rule.quiet_hours or (), self._time_zone, self._now) if severity != "critical" else None
        if until is None:
            return None
        hold_id = f"quiet-{int(until)}"
        return self.by_id.get(hold_id) or Hold(hold_id, self._now, until)

    def _add(self, hold: Hold, channel: str, added: Iterable[SummaryLine], events: int) -> None:
        note = f"{hold.silence.author}: {hold.silence.reason}" if hold.silence else ""
        empty = Summary("silence" if hold.silence else "quiet_hours", note=note.removesuffix(": "))
        summary = hold.held.get(channel, empty)
        lines = {line.id: line for line in summary.lines}
        for line in added:
            known = lines.get(line.id)
            # The newest of the smallest makes room, so that a large group which starts late is still named.
            if not known and len(lines) >= _MOST_LINES:
                del lines[min(reversed(lines.values()), key=lambda line: line.count).id]
            lines[line.id] = (
                evolve(known, count=known.count + line.count) if known else evolve(line, event=line.event.brief())
            )
        summary = evolve(summary, lines=tuple(lines.values()), events=summary.events + events)
        self.save(evolve(hold, held=hold.held | {channel: summary}))

    def save(self, hold: Hold) -> None:
        self._index(hold)
        self.changed[hold.id] = hold

    def end(self, hold_id: str) -> list[Delivery]:
        """Forget the hold, and give each channel the summary that it is owed."""
        hold = self.by_id.pop(hold_id)
        self._matchers.pop(hold_id, None)
        self.changed[hold_id] = None
        deliveries = []
        for channel, summary in hold.held.items():
            rules = [line.destination.rule for line in summary.lines] if hold.silence else []
            quiet = [self._quiet_hours(rule, rule.severity) for rule in rules]
            if quiet and quiet[0] and all(quiet):
                # A silence that ends at night leaves its summary to the morning.
                self._add(quiet[0], channel, summary.lines, summary.events)
            else:
                deliveries.append(Delivery(f"{hold.id}@{channel}", channel, Lane.CLOSING, self._now, summary))
        return deliveries

    def _index(self, hold: Hold) -> None:
        self.by_id[hold.id] = hold
        if hold.silence and hold.id not in self._matchers:
            self._matchers[hold.id] = Matcher(hold.silence.match)
