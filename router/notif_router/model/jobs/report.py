"""What a producer says of a run, as the workers read it. Producers write this format without importing it."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from notif_router.model.events import Event
from notif_router.model.times import Seconds
from notif_router.support.cron import parse_cron

# "waiting" is a run that has paused, and will go on. "stopped" is one that a person has ended.
Outcome = Literal["ok", "failed", "stopped", "waiting", "stalled", "running"]
# "expect" only gives a schedule. "told" says that another report's `failure` need not be told again.
Says = Literal["expect", "start", "progress", "waiting", "ok", "failed", "stopped", "told", "forget"]
Span = Annotated[float, Field(ge=0, le=1e9)]
Count = Annotated[int, Field(ge=0, le=2**53)]


@dataclass(frozen=True)
class Schedule:
    every: Span | None = None
    cron: str | None = None
    # Of `cron`. By default, the routing file's.
    timezone: str | None = None
    grace: Span | None = None
    max_duration: Span | None = None

    @property
    def is_set(self) -> bool:
        """Whether it says when a run is due."""
        return bool(self.every or self.cron)


def _with_a_valid_cron(schedule: Schedule) -> Schedule:
    if schedule.cron:
        parse_cron(schedule.cron)
    return schedule


class Usage(NamedTuple):
    """The calls of one run to one model, as its trace has them."""

    model: str
    calls: Count
    input_tokens: Count
    output_tokens: Count


class Report(BaseModel):
    model_config = ConfigDict(frozen=True)

    v: Literal[1] = 1
    job: str = Field(min_length=1)
    source: str
    says: Says
    at: Seconds
    # Empty for a ping that names none. Its end then belongs to the latest such start.
    run: str = ""
    # The id that the run has for its own program.
    shown_as: str = ""
    # It has waited in a spool or in a batch of spans. Any other report is dated by its arrival, and not by its host.
    is_late: bool = False
    # Its source is only a default, so it is about a job of that name from any source, if there is one.
    is_from_any_source: bool = False
    is_manual: bool = False
    trigger: Literal["schedule", "demand", "unknown"] = "schedule"

    schedule: Annotated[Schedule, AfterValidator(_with_a_valid_cron)] = Schedule()
    # Its schedule gives way to one that the job already has.
    is_a_guess: bool = False
    # A run that a ping has started must end within the job's `grace`, as with healthchecks.
    must_end_in_grace: bool = False
    # Of a watchdog: how long the run may go without a report, or 0 once the watchdog has ended.
    idle: Span | None = None
    step: str = ""

    seconds: Span | None = None
    # The age of the process that reports.
    uptime: Span | None = None
    items: Count | None = None
    # Those of an n8n workflow: the ones that ran, in their order, and how many it has.
    nodes: tuple[str, ...] = ()
    node_count: Count = 0
    # A retry, or the rest of a run that had paused. Nothing is learnt from it.
    is_partial: bool = False
    usage: tuple[Usage, ...] = ()
    # Of the job, and of the program that runs it.
    version: str = ""
    release: str = ""

    # The event that tells of its failure. Its producer has sent that too, unless `told_as` is set.
    failure: Event | None = None
    # The name under which a "told" report may bring a better event.
    told_as: str = ""
