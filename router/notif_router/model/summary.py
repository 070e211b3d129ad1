"""Many things in one post."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from notif_router.model.events import Event, Severity
from notif_router.model.record import Record
from notif_router.model.rule import Destination


@dataclass(frozen=True)
class SummaryLine(Record):
    id: str
    event: Event
    destination: Destination
    count: int
    # For a group, or an incident with several sources: who is affected.
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary(Record):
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


def origin_of(event: Event) -> tuple[str, str, str]:
    return event.event, event.source, str(event.fields.get("workflow"))


def most_telling(lines: Iterable[SummaryLine], number: int = 10) -> list[SummaryLine]:
    """The lines to name, largest first. Each origin gets one before any gets two, so a noisy source hides no other."""
    firsts: dict[tuple[str, str, str], SummaryLine] = {}
    others = []
    for line in sorted(lines, key=lambda line: -line.count):
        origin = origin_of(line.event)
        if origin in firsts:
            others.append(line)
        else:
            firsts[origin] = line
    chosen = [*firsts.values(), *others][:number]
    return sorted(chosen, key=lambda line: -line.count)
