"""How a thread stands at one revision. It is derived from the cases, and is all that a channel is told of them."""

from dataclasses import dataclass
from typing import Literal

from notif_router.model.changes import Change
from notif_router.model.events import Event, Severity
from notif_router.model.incidents.case import Acknowledgement, End, Ending, MayEnd, Proportion
from notif_router.model.incidents.hold import SilenceKind
from notif_router.model.incidents.incident import PreviousEpisode
from notif_router.model.incidents.memory import Note
from notif_router.model.incidents.thread import Alarm, Standing
from notif_router.model.rule import Destination
from notif_router.model.said import Said

State = Literal["pending", "open", "acknowledged", "resolved"]


@dataclass(frozen=True)
class Affected:
    """One case, as a post names it."""

    name: str
    count: int
    # The first revision that shows it as it is now.
    named_in: int = 0
    cause: Said = ""
    is_critical: bool = False
    is_acknowledged: bool = False
    ended: Ending | None = None


@dataclass(frozen=True)
class Snapshot(MayEnd):
    # The group's id, or that of the only incident.
    id: str
    first_incident: str
    episode_id: str
    channel: str
    # Of the case that most needs someone.
    event: Event
    destination: Destination
    severity: Severity
    state: State
    count: int
    first_seen: float
    last_seen: float
    opened_at: float
    # Bounded. `unnamed` counts the other cases.
    affected: tuple[Affected, ...]
    unnamed: int = 0

    end: End | None = None
    acknowledgement: Acknowledgement | None = None
    # Some case is unanswered, and is live or was critical. Only then does a post ping.
    needs_attention: bool = False
    # Since when the oldest unanswered case has waited.
    waiting_since: float = 0
    is_critical_by_escalation: bool = False
    was_held: bool = False
    silenced_by: str | None = None
    silence_kind: SilenceKind = "silence"
    # How a muted fault has just got worse.
    unmuted: Said = ""
    # Why a step has just been brought forward.
    unheard: Said = ""
    times_seen: int = 1
    last_note: Note | None = None
    reopened_by: str | None = None
    returned: PreviousEpisode | None = None
    # How often a case has come back after a recovery.
    returns: int = 0
    crowded: bool = False
    proportion: Proportion | None = None
    change: Change | None = None

    # As in the thread.
    standing: Standing = Standing()  # noqa: RUF009
    revision: int = 0
    revised_at: float = 0
    acknowledged_revision: int = 0
    acted_revision: int = 0
    alarms: tuple[Alarm, ...] = ()
    digests: int = 0
    announced_count: int = 0
    digest_can_wait: bool = False

    @property
    def is_group(self) -> bool:
        return self.id != self.first_incident

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.affected))

    @property
    def channels(self) -> list[str]:
        return list(dict.fromkeys([self.channel, *(alarm.channel for alarm in self.alarms)]))

    def newest_first(self, told_revision: int) -> list[Affected]:
        """Those that a channel has not been told of, then the others, each in their order."""
        return sorted(self.affected, key=lambda entry: entry.named_in <= told_revision)

    def has_untold_cases(self, told_revision: int) -> bool:
        return any(entry.named_in > told_revision for entry in self.affected)

    def delivery_id(self, channel: str) -> str:
        return f"{self.first_incident}.{self.episode_id}@{channel}"
