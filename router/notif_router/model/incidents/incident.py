"""An incident: one fault, with a case for each place where it happens."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import starmap
from typing import NamedTuple

from notif_router.limits import DAY, HOUR, OCCURRENCES
from notif_router.model.events import Event, as_text
from notif_router.model.incidents.case import Acknowledgement, Case
from notif_router.model.incidents.memory import Note

# The sparkline has 24 spans of 5 minutes.
ACTIVITY_SECONDS = 300
ACTIVITY_SPANS = 24
# A recap of 30 days, and the 30 before.
_MOST_HOURS = 61 * 24
_SURGE = 10
_RUN_FIELDS = ("run_id", "execution", "execution_id")
_LONGEST_ID, _LONGEST_LINK = 100, 500


@dataclass(frozen=True)
class PreviousEpisode:
    last_seen: float
    count: int


class Occurrence(NamedTuple):
    at: float
    event_id: str
    run: str = ""
    link: str = ""
    # Of Hermes.
    session: str = ""


@dataclass
class Incident:
    """The events of one channel that share a fingerprint. An episode lasts as long as its thread."""

    id: str
    thread: str
    started_at: float
    cases: list[Case]
    episode: int = 1
    returned: PreviousEpisode | None = None
    # From the fault's memory, which outlasts this record.
    times_seen: int = 1
    last_note: Note | None = None
    # Its thread has other incidents too.
    is_member: bool = False
    # The incidents of the same events in other channels.
    copies: tuple[str, ...] = ()
    # Set past the cap on live incidents, where different faults share one.
    crowded: bool = False
    # Set for one that was opened past that cap: the share of the reserve that it takes.
    reserve: str | None = None
    # The first time.
    acknowledged_at: float | None = None
    # Events by the span of time in which they were emitted.
    activity: dict[int, int] = field(default_factory=dict)
    # The same by the hour, for the recap.
    hours: dict[int, int] = field(default_factory=dict)
    # The latest, oldest first.
    occurrences: tuple[Occurrence, ...] = ()

    @property
    def episode_id(self) -> str:
        # The start tells episodes apart even after an old record was forgotten and the numbering restarted.
        return f"{self.episode}.{int(self.started_at):x}"

    @property
    def group(self) -> str | None:
        return self.thread if self.is_member else None

    @property
    def is_live(self) -> bool:
        return any(case.end is None for case in self.cases)

    @property
    def count(self) -> int:
        return sum(case.count for case in self.cases)

    @property
    def last_seen(self) -> float:
        return max(case.last_seen for case in self.cases)

    @property
    def ended_at(self) -> float:
        """When the latest of its cases ended."""
        return max(case.ended_at for case in self.cases)

    def has_outgrown(self, acknowledgement: Acknowledgement | None, now: float) -> bool:
        """Whoever acknowledged a trickle over a day ago has not seen the flood that it has just become."""
        if acknowledgement is None or now - acknowledgement.at < DAY:
            return False
        last_hour = sum(count for span, count in self.activity.items() if span * ACTIVITY_SECONDS > now - HOUR)
        usual_hour = (self.count - last_hour) * HOUR / max(now - self.started_at, HOUR)
        return last_hour >= _SURGE * max(usual_hour, 2)

    def count_activity(self, times: list[float]) -> None:
        for counts, seconds, most in (
            (self.activity, ACTIVITY_SECONDS, ACTIVITY_SPANS),
            (self.hours, HOUR, _MOST_HOURS),
        ):
            for span, count in Counter([int(at // seconds) for at in times]).items():
                counts[span] = counts.get(span, 0) + count
            while len(counts) > most:
                del counts[min(counts)]

    def note_occurrences(self, events: list[Event], times: list[float]) -> None:
        latest = zip(events[-OCCURRENCES:], times[-OCCURRENCES:], strict=True)
        self.occurrences = tuple(sorted([*self.occurrences, *starmap(_occurrence, latest)])[-OCCURRENCES:])


def _occurrence(event: Event, at: float) -> Occurrence:
    fields = event.fields
    run = next(filter(None, map(fields.get, _RUN_FIELDS)), event.run)
    session = as_text(fields.get("session", ""))[:_LONGEST_ID]
    link = event.link or ""
    if len(link) > _LONGEST_LINK:
        link = ""
    return Occurrence(round(at, 3), event.id, as_text(run)[:_LONGEST_ID], link, session)
