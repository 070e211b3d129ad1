"""Many things in one post."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from notif_router.model.events import Event, Severity
from notif_router.model.rule import Destination


@dataclass(frozen=True)
class SummaryLine:
    id: str
    event: Event
    destination: Destination
    count: int
    # Of its cases.
    names: tuple[str, ...] = ()
    # How they have ended, when that is the same for all.
    ended: str | None = None


@dataclass(frozen=True)
class Summary:
    """The lines name the largest, and the totals count all."""

    # "budget" is the stored name of a channel's rate limit.
    reason: Literal["budget", "silence", "quiet_hours", "inhibit"]
    lines: tuple[SummaryLine, ...] = ()
    events: int = 0
    incidents: int = 0
    severity: Severity = "warning"
    mention: str = ""
    note: str = ""
    # It folds criticals, and every one of its lines is shown.
    of_criticals: bool = False


class SummaryBuilder:
    """Adds to a summary, for a hold and for the rate limit alike."""

    _MOST_NAMES = 70

    def __init__(self, summary: Summary, most_lines: int) -> None:
        self.lines = {line.id: line for line in summary.lines}
        self._summary = summary
        self._events = summary.events
        self._most_lines = most_lines

    def add(self, line: SummaryLine) -> None:
        self._events += line.count
        if known := self.lines.get(line.id):
            if known.ended != line.ended:
                known, line = replace(known, ended=None), replace(line, ended=None)
            line = replace(known, count=known.count + line.count, names=known.names + line.names)
        self.lines[line.id] = replace(line, names=tuple(dict.fromkeys(line.names))[: self._MOST_NAMES])
        if len(self.lines) > 2 * self._most_lines:
            # Half of the room stays free, so that a large fault which starts late can still earn its line.
            self.lines = {it.id: it for it in most_telling(self.lines.values(), self._most_lines)}

    def add_summary(self, other: Summary) -> None:
        for line in other.lines:
            self.add(line)
        self._events += other.events - sum(line.count for line in other.lines)

    def build(self, most_lines: int | None = None) -> Summary:
        named = most_telling(self.lines.values(), most_lines or len(self.lines))
        lines = tuple(replace(line, event=line.event.brief()) for line in named)
        return replace(self._summary, lines=lines, events=self._events)


def sender_of(event: Event) -> tuple[str, str, str]:
    return event.event, event.source, str(event.fields.get("workflow"))


def most_telling(lines: Iterable[SummaryLine], number: int = 10) -> list[SummaryLine]:
    """The lines to name, largest first. Each sender gets one before any gets two, so a noisy source hides no other."""
    firsts: dict[tuple[str, str, str], SummaryLine] = {}
    others = []
    for line in sorted(lines, key=lambda line: -line.count):
        sender = sender_of(line.event)
        if sender in firsts:
            others.append(line)
        else:
            firsts[sender] = line
    chosen = [*firsts.values(), *others][:number]
    return sorted(chosen, key=lambda line: -line.count)
