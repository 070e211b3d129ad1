"""A case: one place where a fault happens. Holds, recoveries and acknowledgements apply to cases."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from notif_router.model.changes import Change
from notif_router.model.events import Event, Severity
from notif_router.model.incidents.hold import QUIET_HOURS
from notif_router.model.rule import Destination, StoredRule
from notif_router.model.said import Said

Ending = Literal["resolved", "recovered", "quiet"]
Evidence = Literal["sender", "beat", "calls", "period"]
# Why a case waits to be told. "covered" is a newcomer that an acknowledgement or a silence already answers for.
# "unanswered" is one whose silence has ended, or that has outgrown its acknowledgement.
News = Literal["new", "covered", "graver", "back", "unanswered"]


class Place(NamedTuple):
    source: str
    event: str
    # The fields that say where, each a name and a value.
    fields: tuple[tuple[str, str], ...] = ()
    # Of the servers in the message.
    addresses: tuple[str, ...] = ()


@dataclass(frozen=True)
class Acknowledgement:
    at: float
    by: str
    reason: str = ""

    def repeats(self, earlier: "Acknowledgement | None") -> bool:
        return earlier is not None and earlier.by == self.by and self.reason in ("", earlier.reason)


@dataclass(frozen=True)
class End:
    how: Ending
    at: float
    # The person who resolved it.
    by: str | None = None
    # What showed that it had recovered.
    evidence: Evidence | None = None
    # That person's reason, or the recovery's message.
    said: Said = ""
    # False while the post that says so waits, because the case is held or flaps.
    is_settled: bool = True


@dataclass(frozen=True)
class Proportion:
    """The calls of one source to one model in the last 15 minutes."""

    failed: int
    total: int


class MayEnd:
    """What a case has in common with the snapshot of a whole thread."""

    destination: Destination
    end: End | None

    @property
    def rule(self) -> StoredRule:
        return self.destination.rule

    @property
    def is_live(self) -> bool:
        return self.end is None

    @property
    def is_over(self) -> bool:
        """It has ended, and nothing keeps that from being told."""
        return self.end is not None and self.end.is_settled

    @property
    def ended(self) -> Ending | None:
        return self.end.how if self.end else None


@dataclass
class Case(MayEnd):
    incident: str
    place: Place
    event: Event
    destination: Destination
    # Of its gravest event.
    severity: Severity
    first_seen: float
    last_seen: float
    # When the router last handled one of its events. A drained spool is old, but it is not quiet.
    touched_at: float
    count: int = 0
    # How many of those events were held.
    held: int = 0
    # The times of the latest events that count towards an escalation.
    recent: list[float] = field(default_factory=list)
    escalated_to: Severity | None = None
    # It has come back milder, and the post about its critical may still be owed.
    was_critical: bool = False
    proportion: Proportion | None = None
    # What changed just before it began, and how many runs of its job have succeeded since it last failed.
    change: Change | None = None
    succeeded_since: int = 0
    # What it says is unreachable, and its message without the customer's name.
    unreachable: tuple[str, ...] = ()
    likeness: str = ""

    # The failures that no recovery has matched: when each set of field digests was last sent.
    failures: dict[str, float] = field(default_factory=dict)
    # Those past the bound: the digests that they all share, and the latest time.
    untracked: tuple[str, float] | None = None
    end: End | None = None
    recoveries: int = 0

    news: News | None = None
    news_at: float = 0
    # When it was first owed to its channel. A case that begins during a hold is owed only afterwards.
    opened_at: float | None = None
    # The first revision of its thread that shows it as it is now. 0 until there is one.
    named_in: int = 0
    # The time from which its steps count.
    waiting_since: float = 0
    # When each step was last taken, by its name, and when one was last taken for the first time.
    steps_taken: dict[str, float] = field(default_factory=dict)
    newest_step_at: float = 0
    acknowledgement: Acknowledgement | None = None
    # When something other than an event last gave it a whole `resolve_after`.
    kept_at: float = 0

    # The silences of an incident or a group that reach it.
    silences: tuple[str, ...] = ()
    held_by: str | None = None
    # Held events that neither a post nor a summary has accounted for.
    untold: int = 0

    @property
    def ended_at(self) -> float:
        return self.end.at if self.end else 0

    @property
    def is_in_doubt(self) -> bool:
        """Recoveries have matched every failure that was kept apart, and the others may or may not be over."""
        return self.is_live and not self.failures

    @property
    def is_waiting(self) -> bool:
        """For someone to acknowledge it."""
        return self.end is None and self.acknowledgement is None

    @property
    def is_calling(self) -> bool:
        return self.held_by is None and self.is_waiting

    @property
    def is_heard(self) -> bool:
        """By an escalation, which quiet hours may let through. No other hold does."""
        return self.is_calling or (self.is_waiting and str(self.held_by).startswith(QUIET_HOURS))

    @property
    def may_escalate(self) -> bool:
        return self.escalated_to is None and self.acknowledgement is None

    @property
    def has_been_critical(self) -> bool:
        return self.was_critical or self.severity == "critical"

    @property
    def needs_attention(self) -> bool:
        """A critical that ended by itself before anyone was told still does."""
        if self.acknowledgement or self.ended == "resolved":
            return False
        return self.is_live or self.was_critical or self.shown_severity == "critical"

    @property
    def is_shown(self) -> bool:
        return self.opened_at is not None

    @property
    def is_held_unseen(self) -> bool:
        return self.held_by is not None and not self.is_shown

    @property
    def is_kept_back(self) -> bool:
        """Its news waits for the end of its hold. A newcomer that its own thread's silence covers is named at once."""
        if self.news is None or self.held_by is None:
            return False
        return self.news != "covered" or self.held_by not in self.silences

    @property
    def shown_severity(self) -> Severity:
        """An escalation never lowers it."""
        return self.escalated_to or self.severity

    @property
    def stale_at(self) -> float:
        """From then on it has stopped repeating. A fault that lasts never does."""
        return float("inf") if self.event.lasts else self.touched_at + self.rule.resolve_after

    @property
    def returns(self) -> int:
        """How often it has come back after a recovery."""
        return self.recoveries - (self.ended == "recovered")

    @property
    def name(self) -> str:
        source, _, fields, _ = self.place
        values = dict.fromkeys(value for _, value in fields if value != source)
        if values and self.rule.details:
            return f"{', '.join(values)} ({source})"
        return source

    def still_fails(self, now: float) -> bool:
        return self.is_live and self.stale_at > now

    def fails_unanswered(self, now: float) -> bool:
        return self.is_waiting and self.stale_at > now

    def shows_a_later_state_than(self, event: Event) -> bool:
        """A critical overtakes the warning that was sent before it."""
        return self.event.lasts and self.event.at > event.at

    def show(self, now: float) -> None:
        """From here on it is owed to its channel, and its steps count."""
        self.opened_at, self.waiting_since = self.opened_at or now, self.waiting_since or now

    def show_instead(self, event: Event) -> None:
        """It keeps its severity, since a reloaded file routes the case by the event that it shows."""
        self.event = event.sample().model_copy(update={"severity": self.event.severity})

    def set_news(self, news: News, now: float) -> None:
        """Until a post has said so, no acknowledgement reaches it."""
        self.news, self.news_at, self.named_in = news, now, 0

    def acknowledge(self, acknowledgement: Acknowledgement) -> None:
        self.acknowledgement, self.kept_at, self.recent = acknowledgement, acknowledgement.at, []

    def reopen(self, now: float) -> None:
        self.wait_anew()
        self.restart_steps(now)
        self.end, self.kept_at = None, now
        if not self.is_shown:
            self.set_news("new", now)

    def wait_anew(self) -> None:
        """What was said of it no longer holds, so its steps start again."""
        if self.acknowledgement:
            self.restart_steps(0)
        self.acknowledgement, self.silences = None, ()

    def restart_steps(self, since: float) -> None:
        """With 0, they count from when it is next shown."""
        self.waiting_since, self.steps_taken = since, {}


def ending_of(cases: list[Case]) -> End | None:
    """None while any is live. It is the latest of the weakest ends, since green needs evidence for every case."""
    ends = [case.end for case in cases if case.end]
    if len(ends) < len(cases):
        return None
    return max(ends, key=lambda end: (end.how == "quiet", end.how == "resolved", end.at), default=None)
