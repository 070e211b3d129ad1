"""One turn of the route worker: what goes in, what it may read, and what comes out."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from notif_router import limits
from notif_router.model.calls import Caller, RecentCalls
from notif_router.model.changes import ChangeLog
from notif_router.model.events import Event
from notif_router.model.incidents.candidate import Candidate
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.memory import Memory
from notif_router.model.incidents.outcome import Outcome
from notif_router.model.incidents.recovery import Recoveries
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.incidents.thread import Thread
from notif_router.model.jobs.job import Standing
from notif_router.model.posts.delivery import Single
from notif_router.model.posts.outbox import Records
from notif_router.routing.table import Routing


class Routed(NamedTuple):
    """An event, its destinations, and the incident that it belongs to at each."""

    event: Event
    routing: Routing
    incident_ids: list[str]


@dataclass(frozen=True)
class Situation:
    """How things stand as a turn begins."""

    now: float
    # The ids of the threads and holds whose time has come. An incident's id stands for its thread.
    timers: Sequence[str] = ()
    holds: Sequence[Hold] = ()
    live_incidents: int = 0
    incident_cap: int = limits.OPEN_INCIDENTS
    # When the oldest event that this turn leaves unread arrived.
    read_until: float = math.inf


class Store(Records, Protocol):
    """Each method leaves out what does not exist."""

    def routed_before(self, event_ids: Collection[str]) -> Collection[str]: ...

    def candidates(self, group_keys: Collection[str]) -> Mapping[str, Sequence[Candidate]]: ...

    def recent_calls(self, callers: Collection[Caller]) -> Mapping[Caller, RecentCalls]: ...

    def reserve(self, shares: Collection[str]) -> Mapping[str, int]:
        """The live incidents in each share."""

    def listed(self, recovery_keys: Collection[str]) -> Mapping[str, Mapping[str, str]]:
        """The live incidents under each key, with the digests of their fields."""

    def recoveries(self, recovery_keys: Collection[str]) -> Mapping[str, Recoveries]: ...

    def change_logs(self, log_keys: Collection[str]) -> Mapping[str, ChangeLog]: ...

    def memories(self, incident_ids: Collection[str]) -> Mapping[str, Memory]: ...

    def job_standings(self, job_keys: Collection[str]) -> Mapping[str, Standing]: ...

    def held_threads(self, hold_id: str, most: int) -> list[str]:
        """The gravest first."""


class Revision(NamedTuple):
    snapshot: Snapshot
    # The channels for which it is news, as against an acknowledgement, an end or a count.
    news_in: Collection[str]
    is_critical: bool
    has_new_state: bool


@dataclass
class Changes:
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)
    # By command id: None when it was carried out, else why not.
    replies: dict[str, str | None] = field(default_factory=dict)
    # The ids of the events that will come again with the report of their run, or have come with it first.
    failed_runs: list[str] = field(default_factory=list)

    incidents: list[Incident] = field(default_factory=list)
    # The ids of those in which a search would find other words than before.
    reworded: set[str] = field(default_factory=set)
    past_episodes: list[Incident] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    # None stands for a hold that is gone, a timer that is cleared, or an entry that leaves its list.
    holds: dict[str, Hold | None] = field(default_factory=dict)
    timers: dict[str, float | None] = field(default_factory=dict)
    # By hold and thread: the rank of the thread's severity.
    held: dict[tuple[str, str], int | None] = field(default_factory=dict)
    # By recovery key and incident: the digests of its fields.
    listed: dict[tuple[str, str], str | None] = field(default_factory=dict)
    candidates: dict[str, Sequence[Candidate]] = field(default_factory=dict)
    recoveries: dict[str, Recoveries] = field(default_factory=dict)
    change_logs: dict[str, ChangeLog] = field(default_factory=dict)
    memories: dict[str, Memory] = field(default_factory=dict)
    # The ids of those whose notes the SQL database does not have yet.
    noted: set[str] = field(default_factory=set)
    # Recoveries that have more to end, for the next turn.
    unfinished: list[Event] = field(default_factory=list)
    # A new silence may hold any thread, so every timer fires.
    fires_all_timers: bool = False

    # What the planner makes deliveries of.
    revisions: list[Revision] = field(default_factory=list)
    singles: list[Single] = field(default_factory=list)
    ended_holds: list[Hold] = field(default_factory=list)
    # Messages for a channel that the routing file does not name, each with the reason.
    misdirected: list[tuple[Single, str]] = field(default_factory=list)

    # By share of the reserve: how many more live incidents it has, or fewer.
    reserve: Counter[str] = field(default_factory=Counter)
    # The events that make no incident, by their hour and whether they are failures.
    unfolded: Counter[tuple[int, bool]] = field(default_factory=Counter)
    # By incident: a text that was too long for its record, for searching.
    long_texts: dict[str, str] = field(default_factory=dict)
    duplicates: int = 0
    # Events that were grouped coarsely because too many incidents are open.
    crowded: int = 0
