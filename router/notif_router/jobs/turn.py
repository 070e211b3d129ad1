"""One look at the jobs: what goes in, what it may read, and what comes out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from notif_router.model.changes import ChangeLog
from notif_router.model.events import Event
from notif_router.model.jobs.job import Job, Run, Standing
from notif_router.model.jobs.report import Report


class Arrived(NamedTuple):
    report: Report
    # By Redis's clock.
    arrived_at: float

    @property
    def at(self) -> float:
        """When it happened."""
        return min(self.report.at, self.arrived_at) if self.report.is_late else self.arrived_at


@dataclass(frozen=True)
class Situation:
    now: float
    # Every report that could have come by this time has been read, so a deadline up to it has truly passed.
    heard_until: float
    # The keys of the jobs whose time has come.
    timers: Sequence[str] = ()
    # The latest spans of time in which the router was not running.
    outages: Sequence[tuple[float, float]] = ()
    has_a_new_table: bool = False


class Store(Protocol):
    """Each method leaves out what does not exist."""

    # What it raises when it is away.
    errors: tuple[type[Exception], ...]

    def jobs(self, job_keys: Collection[str]) -> Mapping[str, Job]: ...

    def jobs_named(self, names: Collection[str]) -> Mapping[str, list[str]]:
        """Their keys."""

    def job_counts(self, sources: Collection[str]) -> Mapping[str, tuple[int, int]]:
        """How many jobs each has, and how many there are in all."""

    def told(self, names: Collection[str]) -> Mapping[str, Event]: ...

    def change_logs(self, log_keys: Collection[str]) -> Mapping[str, ChangeLog]: ...

    def listed(self, recovery_keys: Collection[str]) -> Mapping[str, Mapping[str, str]]:
        """The live incidents under each key."""


class Saved(NamedTuple):
    job: Job
    standing: Standing
    look_at: float


@dataclass
class Changes:
    events: list[Event] = field(default_factory=list)
    # None stands for a job that is forgotten.
    jobs: dict[str, Saved | None] = field(default_factory=dict)
    # For the SQL database.
    runs: list[Run] = field(default_factory=list)
    told: dict[str, Event] = field(default_factory=dict)
    change_logs: dict[str, ChangeLog] = field(default_factory=dict)
    # Reports that a bound has kept out.
    refused: int = 0
