"""The holds of one turn: which one holds an event or a case, and the tally of what each has held."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from notif_router.incidents.cases.failures import agree_on
from notif_router.model.events import RANK, Event, Severity
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import QUIET_HOURS, Hold
from notif_router.model.posts.summary import Summary, SummaryBuilder, SummaryLine
from notif_router.model.rule import Destination, StoredRule
from notif_router.routing.matching import Matcher
from notif_router.routing.quiet_hours import quiet_until
from notif_router.routing.table import RoutingTable

_MOST_LINES = 15


class _Subject(NamedTuple):
    """What a hold is asked about. Holds go by the severity that a post would show."""

    event: Event
    severity: Severity
    rule: StoredRule
    incident: str
    first_event: str
    silences: tuple[str, ...] = ()


class Holds:
    def __init__(self, holds: Iterable[Hold], table: RoutingTable, now: float) -> None:
        self.by_id: dict[str, Hold] = {}
        # Those in force, by the key of their rule.
        self.inhibitions: dict[str, Hold] = {}
        self.table = table
        self.now = now
        self._matchers: dict[str, Matcher] = {}
        self._changed: dict[str, None] = {}
        self._events: Counter[str] = Counter()
        self._summaries: dict[str, dict[str, SummaryBuilder]] = {}
        for hold in sorted(holds, key=lambda hold: hold.started_at):
            self._index(hold)

    @property
    def silences(self) -> int:
        return len(self._matchers)

    def in_force(self, hold_id: str) -> Hold | None:
        hold = self.by_id.get(hold_id)
        return hold if hold and hold.until > self.now else None

    def mutes_of(self, incident_id: str) -> list[Hold]:
        return [self.by_id[key] for key in self._matchers if incident_id in self.by_id[key].muted]

    def ended_snoozes(self, hold_ids: Iterable[str]) -> list[Hold]:
        holds = filter(None, map(self.by_id.get, sorted(hold_ids)))
        return [hold for hold in holds if hold.is_a_snooze and hold.until <= self.now]

    def may_hold(self, rule: StoredRule) -> bool:
        return bool(self.by_id or rule.quiet_hours)

    def on_event_alone(self, event: Event, destination: Destination, key: str) -> Hold | None:
        if event.post_to or not self.may_hold(destination.rule):
            return None
        return next(self._holding(_Subject(event, destination.rule.severity, destination.rule, key, event.id)), None)

    def on_event(self, event: Event, case: Case) -> Hold | None:
        if not self.may_hold(case.rule):
            return None
        return next(self._holding(_subject_of(case)._replace(event=event)), None)

    def on_case(self, case: Case, escalated_to: Severity | None = None) -> Hold | None:
        """A silence holds a case only if it matches all of its failures."""
        if not self.may_hold(case.rule):
            return None
        # One that has held all its events may have matched a part of them that the case does not keep.
        if case.held_by in self._matchers and self._lasts_for(case, self.by_id[case.held_by]):
            return self.by_id[case.held_by]
        subject = _subject_of(case)
        if escalated_to:
            subject = subject._replace(severity=max(escalated_to, case.severity, key=RANK.__getitem__))
        return next((hold for hold in self._holding(subject) if agree_on(case, _tested_by(hold))), None)

    def count_event(self, hold: Hold) -> None:
        self.keep(hold)
        self._events[hold.id] += 1
        self._changed[hold.id] = None

    def sum_up(self, hold_id: str, line: SummaryLine) -> None:
        if hold_id in self.by_id:
            self._builder(hold_id, line.destination.channel).add(line)

    def keep(self, hold: Hold) -> None:
        """A stretch of quiet hours has no record until it holds something."""
        if hold.id not in self.by_id:
            self.save(hold)

    def save(self, hold: Hold) -> None:
        self._index(hold)
        self._changed[hold.id] = None

    def close(self, hold_id: str) -> Hold:
        """Gives it with the summaries that its channels are owed now."""
        hold, owed = self._with_tally(hold_id), {}
        del self.by_id[hold_id]
        for channel, summary in hold.held.items():
            if night := None if hold.is_quiet_hours else self._quiet_hours_of_all(summary):
                # A silence that ends at night leaves its summary to the morning.
                self.keep(night)
                self._builder(night.id, channel).add_summary(summary)
            else:
                owed[channel] = summary
        return replace(hold, held=owed)

    def changed(self) -> dict[str, Hold | None]:
        return {key: self._with_tally(key) if key in self.by_id else None for key in self._changed}

    def _lasts_for(self, case: Case, silence: Hold) -> bool:
        return silence.reaches(case.silences) and "severity" not in self._matchers[silence.id].match

    def _holding(self, subject: _Subject) -> Iterator[Hold]:
        shown = as_shown(subject.event, subject.severity)
        for hold_id, matcher in self._matchers.items():
            hold = self.by_id[hold_id]
            if hold.reaches(subject.silences) and matcher.matches(shown):
                yield hold
        for rule in self.table.inhibit if self.inhibitions else ():
            inhibiting = self.inhibitions.get(rule.key_for(shown)) if rule.held.matches(shown) else None
            if inhibiting and self._has_another_cause(inhibiting, subject):
                yield inhibiting
        if night := self._quiet_hours(subject.rule, subject.severity):
            yield night

    def _has_another_cause(self, hold: Hold, subject: _Subject) -> bool:
        """An incident never holds itself: not directly, not from another channel, and not through one that it holds."""
        own = {other.id for other in self.inhibitions.values() if subject.incident in other.causes}
        others = [cause for key, cause in hold.causes.items() if key != subject.incident]
        return any(cause.first_event != subject.first_event and cause.held_by not in own for cause in others)

    def _quiet_hours(self, rule: StoredRule, severity: Severity) -> Hold | None:
        if not rule.quiet_hours or severity == "critical":
            return None
        until = quiet_until(rule.quiet_hours, self.table.file.timezone, self.now)
        if until is None:
            return None
        hold_id = f"{QUIET_HOURS}{int(until)}"
        return self.by_id.get(hold_id, Hold(hold_id, self.now, until))

    def _quiet_hours_of_all(self, summary: Summary) -> Hold | None:
        rules = [line.destination.rule for line in summary.lines]
        holds = [self._quiet_hours(rule, rule.severity) for rule in rules]
        return next(iter(holds), None) if all(holds) else None

    def _builder(self, hold_id: str, channel: str) -> SummaryBuilder:
        builders, hold = self._summaries.setdefault(hold_id, {}), self.by_id[hold_id]
        if channel not in builders:
            builders[channel] = SummaryBuilder(hold.held.get(channel, _empty_summary(hold)), _MOST_LINES)
        self._changed[hold_id] = None
        return builders[channel]

    def _with_tally(self, hold_id: str) -> Hold:
        hold = self.by_id[hold_id]
        built = {channel: builder.build() for channel, builder in self._summaries.get(hold_id, {}).items()}
        return replace(hold, events=hold.events + self._events[hold_id], held=hold.held | built)

    def _index(self, hold: Hold) -> None:
        earlier, self.by_id[hold.id] = self.by_id.get(hold.id), hold
        if hold.until <= self.now:
            self._matchers.pop(hold.id, None)
            self.inhibitions = {key: other for key, other in self.inhibitions.items() if other is not earlier}
        elif hold.inhibition:
            self.inhibitions[hold.inhibition.key] = hold
        elif hold.silence:
            self._matchers[hold.id] = Matcher(hold.silence.match)


def as_shown(event: Event, severity: Severity) -> Event:
    """Whoever writes a matcher has seen the post, so its `severity` means the one that the post shows."""
    return event if event.severity == severity else event.model_copy(update={"severity": severity})


def _subject_of(case: Case) -> _Subject:
    return _Subject(case.event, case.shown_severity, case.rule, case.incident, case.event.id, case.silences)


def _tested_by(hold: Hold) -> list[str]:
    return [name.removeprefix("fields.") for name in hold.silence.match] if hold.silence else []


def _empty_summary(hold: Hold) -> Summary:
    if hold.inhibition:
        return Summary("inhibit", note=hold.inhibition.about)
    if hold.silence is None:
        return Summary("quiet_hours")
    return Summary("silence", note=f"{hold.silence.author}: {hold.silence.reason}".removesuffix(": "))
