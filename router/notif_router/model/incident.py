"""An incident: what the route worker keeps about one fault between its turns."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from notif_router.model.events import Event, Severity
from notif_router.model.record import Record
from notif_router.model.roster import Roster
from notif_router.model.rule import Destination, StoredRule, StoredStep

# The sparkline has 24 spans of 5 minutes.
ACTIVITY_SECONDS = 300
ACTIVITY_SPANS = 24

# "pending" is below its threshold: counted, and not yet announced.
State = Literal["pending", "open", "acknowledged", "resolved"]
# "mention" is that of an event which opens the incident, or which names someone new.
# "back" is for a failure that returns after its sender has said that it was over.
AlarmKind = Literal["mention", "graver", "escalation", "reminder", "back"]


@dataclass(frozen=True)
class Moment(Record):
    """One line of an incident's story."""

    at: float
    what: str
    by: str | None = None
    detail: str | None = None
    # For a silence.
    until: float | None = None


@dataclass(frozen=True)
class Alarm(Record):
    """A reason to call for attention in one channel. It is kept, so that no later event can take its mention away."""

    kind: AlarmKind
    channel: str
    # When it was first raised. A step that repeats raises the same alarm again.
    at: float
    mention: str = ""
    times: int = 1
    # The incident's revision when it was last raised. 0 while it is withheld.
    revision: int = 0


@dataclass(frozen=True)
class PreviousEpisode(Record):
    last_seen: float
    count: int


@dataclass(frozen=True)
class Proportion(Record):
    """The calls of one source to one model in the last 15 minutes."""

    failed: int
    total: int


@dataclass(frozen=True)
class Incident(Record):
    """The events of one channel that share a fingerprint. Each return of the fault is a new episode.

    A group of incidents is kept in the same form.
    """

    id: str
    destination: Destination
    event: Event
    severity: Severity
    started_at: float
    first_seen: float
    last_seen: float
    # When the router last handled one of its events. Quiet time counts from here, so that a drained
    # spool does not close and reopen the incident with each batch.
    touched_at: float
    episode: int = 1
    state: State = "pending"
    count: int = 0
    # How many of those events a silence or quiet hours held.
    held: int = 0
    # Times of the latest events: as many as the threshold and the escalation look at.
    recent: tuple[float, ...] = ()
    returned: PreviousEpisode | None = None
    # The group that it is a member of. Channels are then told of the group alone.
    group: str | None = None
    # Set on a group: the id of its first member, whose post it has taken over.
    thread: str | None = None
    roster: Roster | None = None
    # The incidents of the same events in other channels. Acknowledging one acknowledges all.
    twins: tuple[str, ...] = ()
    # Set past the cap on open incidents, where different faults share one.
    crowded: bool = False
    # Set for one that was opened past that cap: the share of the reserve that it takes.
    reserve: str | None = None
    # When it was first owed to its channel. An incident that opens during a hold is owed only afterwards.
    opened_at: float | None = None
    escalated_at: float | None = None
    escalated_to: tuple[str, ...] = ()
    # Set while an escalation has made the incident graver than any of its events.
    severity_of_events: Severity | None = None
    resolved_at: float | None = None
    acted_by: str | None = None
    acted_because: str = ""
    # The first time.
    acknowledged_at: float | None = None
    digests: int = 0
    digest_wait: float = 0
    digest_at: float = 0
    announced_count: int = 0
    # Its repeats had ended well before its last digest. A thread shows the count anyway, and waits for another event.
    digest_can_wait: bool = False
    # The revision rises with each change that a channel may need to hear of.
    revision: int = 0
    revised_at: float = 0
    revised_count: int = 0
    acknowledged_revision: int = 0
    alarms: tuple[Alarm, ...] = ()
    # The `unacknowledged` steps of its gravest event, and the time from which they count.
    steps: tuple[StoredStep, ...] = ()
    steps_from: float | None = None
    # When each step was last taken, by the name that `reminders` gives it.
    steps_taken: dict[str, float] = field(default_factory=dict)
    newest_step_at: float = 0
    # The hold that keeps its news back, that hold's end, and how many events it has held.
    held_by: str | None = None
    postponed_until: float = 0
    waiting: int = 0
    # It would have closed as quiet, but for the hold.
    went_quiet: bool = False
    # Like `recent`, for held events that count towards the threshold alone.
    recent_held: tuple[float, ...] = ()
    # Its first post was held.
    was_held: bool = False
    # It would have closed as quiet, but older events were still unread.
    quiet_not_before: float = 0
    story: tuple[Moment, ...] = ()
    # Events by the span of time in which they were emitted, for the sparkline.
    activity: dict[int, int] = field(default_factory=dict)
    # For a silence of this incident alone. The hold is the truth; this is what posts show.
    silenced_by: str | None = None
    silenced_until: float = 0
    # For an LLM's failures.
    proportion: Proportion | None = None
    looked_at: float = 0
    recovered: bool = False
    false_recoveries: int = 0
    # Set once its events differ in their fields. See `incidents/cases.py`.
    cases: tuple[str, ...] = ()
    # How often its sender has said that it is over.
    recoveries: int = 0
    # Set while it stands resolved for that reason: when by the sender's clock, and in what words.
    recovered_at: float | None = None
    recovery_message: str = ""
    # Set while the post that says so waits, because the incident is held or flaps.
    settles_at: float | None = None
    # Who had acknowledged it when it recovered.
    acknowledged_by: str | None = None

    @property
    def rule(self) -> StoredRule:
        return self.destination.rule

    @property
    def is_live(self) -> bool:
        return self.state != "resolved"

    @property
    def is_group(self) -> bool:
        return self.thread is not None

    @property
    def reopened_by(self) -> str | None:
        """Who took back its last `resolve`. None once it is over, or has come back by itself."""
        if not self.is_live:
            return None
        for moment in reversed(self.story):
            # The story goes on from one episode to the next.
            if moment.at < self.started_at or moment.what in ("came back", "back again"):
                return None
            if moment.what == "reopened":
                return moment.by
        return None

    @property
    def channels(self) -> list[str]:
        """Its own channel, then those that an escalation or a step has brought in."""
        names = [self.destination.channel, *self.escalated_to, *(alarm.channel for alarm in self.alarms)]
        return list(dict.fromkeys(names))

    @property
    def episode_id(self) -> str:
        # The start tells episodes apart even after an old record was forgotten and the numbering restarted.
        return f"{self.episode}.{int(self.started_at):x}"

    def delivery_id(self, channel: str) -> str:
        return f"{self.thread or self.id}.{self.episode_id}@{channel}"

    def changed(self, **changes: Any) -> Self:
        """Like `dataclasses.replace`, at a tenth of its cost. It is for `step`, which runs for every event."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        if len(copy.__dict__) != len(self.__dict__):
            raise TypeError(f"an incident has no field {', '.join(changes.keys() - self.__dict__.keys())}")
        return copy
