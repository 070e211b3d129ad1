"""All that the route worker knows of one job."""

from dataclasses import dataclass, field
from typing import Literal

from notif_router.model.events import Event
from notif_router.model.jobs.history import Durations, Reached, Rhythm
from notif_router.model.jobs.report import Outcome, Schedule, Usage
from notif_router.support.digests import job_key

Kind = Literal["stalled", "missed_heartbeat", "no_items", "slow"]
State = Literal["failed", "stalled", "missed", "late", "no_items", "slow", "running", "stopped", "waiting", "ok"]
# The states in which a job needs someone, the worst first.
TROUBLED: tuple[State, ...] = ("failed", "stalled", "missed", "late", "no_items", "slow")


@dataclass(frozen=True)
class Run:
    job: str
    key: str
    # As it is shown.
    id: str
    started_at: float
    outcome: Outcome
    seconds: float | None = None
    items: int | None = None
    usage: tuple[Usage, ...] = ()
    link: str | None = None


@dataclass
class OpenRun:
    id: str
    started_at: float
    heard_at: float
    idle: float = 0
    step: str = ""
    must_end_in_grace: bool = False
    is_stalled: bool = False
    has_overrun: bool = False


@dataclass
class Problem:
    """What a detector has told, until the job is itself again."""

    fingerprint: str
    told_at: float
    is_a_guess: bool = False
    # A run has passed its `max_duration`, so no sign of life makes up for it.
    is_an_overrun: bool = False
    times: int = 1
    # When to see whether its incident is still open.
    look_at: float = 0


@dataclass(frozen=True)
class UntoldFailure:
    """It waits a moment for n8n's error item, which has the cause."""

    event: Event
    told_as: str
    due_at: float


@dataclass
class Job:
    name: str
    # Empty for a job that only the routing file has named, without a source.
    source: str
    known_at: float
    is_only_declared: bool = False
    # As its runs have given it. The routing file's wins.
    schedule: Schedule = Schedule()  # noqa: RUF009
    # The cron in force with its time zone, and since when.
    cron: str = ""
    cron_set_at: float = 0
    # This version of the workflow has a Schedule Trigger, so its other runs are on demand whatever the file says.
    has_a_trigger: bool = False
    open_runs: dict[str, OpenRun] = field(default_factory=dict)
    # The latest, oldest first. The SQL database has the others.
    runs: list[Run] = field(default_factory=list)
    # The end of its latest run, and of the latest that was not on demand.
    last_run_at: float = 0
    last_scheduled_at: float = 0
    # Until then, more of its reports may be on their way from a spool.
    catching_up_until: float = 0

    failed_at: float = 0
    succeeded_at: float = 0
    succeeded_in_a_row: int = 0
    # Of its scheduled runs, which only a later one that succeeds can make up for. The times are their starts.
    failed_in_a_row: int = 0
    scheduled_failure_at: float = 0
    scheduled_success_at: float = 0
    untold: list[UntoldFailure] = field(default_factory=list)
    problems: dict[Kind, Problem] = field(default_factory=dict)

    rhythm: Rhythm = field(default_factory=Rhythm)
    reached: Reached = field(default_factory=Reached)
    durations: Durations = field(default_factory=Durations)

    @property
    def key(self) -> str:
        return job_key(self.name, self.source)


@dataclass(frozen=True)
class Standing:
    """A job as a list shows it. It is kept apart, so that a list need not read what has been learnt."""

    name: str
    source: str
    state: State
    last_run_at: float | None = None
    next_due_at: float | None = None
    # When it will be told as missed, late or frozen.
    deadline: float | None = None
    schedule: Schedule = Schedule()  # noqa: RUF009
    # Set where it has no schedule, and runs like clockwork.
    usual_gap: float | None = None
    has_a_watchdog: bool = False
    # Those of the incidents that it may have.
    fingerprints: tuple[str, ...] = ()
    succeeded_in_a_row: int = 0
    failed_at: float = 0

    @property
    def key(self) -> str:
        return job_key(self.name, self.source)
