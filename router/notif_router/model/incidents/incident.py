"""An incident: one fault, with a case for each place where it happens."""

from dataclasses import dataclass, field

from notif_router.limits import DAY, HOUR
from notif_router.model.incidents.case import Acknowledgement, Case

# The sparkline has 24 spans of 5 minutes.
ACTIVITY_SECONDS = 300
ACTIVITY_SPANS = 24
_SURGE = 10


@dataclass(frozen=True)
class PreviousEpisode:
    last_seen: float
    count: int


@dataclass
class Incident:
    """The events of one channel that share a fingerprint. An episode lasts as long as its thread."""

    id: str
    thread: str
    started_at: float
    cases: list[Case]
    episode: int = 1
    returned: PreviousEpisode | None = None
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
        for at in times:
            span = int(at // ACTIVITY_SECONDS)
            self.activity[span] = self.activity.get(span, 0) + 1
        while len(self.activity) > ACTIVITY_SPANS:
            del self.activity[min(self.activity)]
