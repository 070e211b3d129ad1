"""A thread: one conversation in a channel. A group is a thread with several incidents."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import Field

from notif_router.model.events import Severity
from notif_router.model.incidents.case import Case, Ending
from notif_router.model.incidents.incident import Incident
from notif_router.model.said import Said
from notif_router.support.digests import digest

# "spread" names newcomers, which an edit of the root may do too. "joined" names some that need a new post.
AlarmKind = Literal["mention", "spread", "joined", "graver", "escalation", "reminder", "back", "snooze"]
UNMUTED, NOT_PUSHED = "no longer muted", "not pushed"

_LONGEST_STORY = 30
_MOST_ALARMS = 100


@dataclass(frozen=True)
class Moment:
    """One line of a thread's story."""

    at: float
    what: Said
    by: str | None = None
    detail: Said | None = None
    # For a silence.
    until: float | None = None


@dataclass(frozen=True)
class Alarm:
    """A reason for a post in one channel. It is kept, so that no later event can take its mention away."""

    kind: AlarmKind
    channel: str
    # When it was first raised. A step that repeats raises the same alarm again.
    at: float
    # The thread's revision when it was last raised.
    revision: int
    mention: str = ""
    times: int = 1


class OfItsJob(NamedTuple):
    """The runs are counted only where all the cases are of one job."""

    succeeded_since: int = 0
    failed_in_a_row: int = 0
    follows_a_change: bool = False


class Standing(NamedTuple):
    """What a revision says of a thread's cases. When it changes, the channels get another."""

    state: str = ""
    is_held: bool = False
    silenced_until: float = 0
    ended: int = 0
    acknowledged: int = 0
    is_in_doubt: bool = False
    of_its_job: OfItsJob = OfItsJob()

    @property
    def is_over(self) -> bool:
        return self.state in get_args(Ending)

    @property
    def is_live(self) -> bool:
        return self.state in ("open", "acknowledged")

    @property
    def is_calling(self) -> bool:
        return self.state == "open" and not self.is_held

    def is_back_since(self, before: "Standing") -> bool:
        """From an end, or from a hold."""
        is_let_go = before.is_held and not self.is_held
        return self.is_live and (is_let_go or not before.is_live)

    def is_in_doubt_since(self, before: "Standing") -> bool:
        return self.is_in_doubt and not before.is_in_doubt


@dataclass
class Thread:
    id: str
    channel: str
    # Of its first incident. Its deliveries, and the links and buttons of its first post, go by them.
    episode_id: str
    incident_ids: tuple[str, ...]
    touched_at: float
    # The digest of the routing table whose rules its cases have.
    table: str = ""
    # It includes the events of incidents that have since been forgotten.
    count: int = 0
    # Below its threshold it is counted, and not yet announced. `recent` has the times of its latest events.
    is_pending: bool = False
    recent: tuple[float, ...] = ()
    story: tuple[Moment, ...] = ()

    # The revision rises with each change that a channel may need to hear of.
    revision: int = 0
    revised_at: float = 0
    revised_count: int = 0
    standing: Standing = Standing()  # noqa: RUF009
    # As its latest revision shows it, so that a list can be ordered without reading the cases.
    severity: Severity = "error"
    acknowledged_revision: int = 0
    # The first that shows a person's latest note or silence.
    acted_revision: int = 0
    alarms: tuple[Alarm, ...] = ()
    # When news of its cases was last told, and how many posts about newcomers it has had in a row.
    announced_at: float = 0
    announcements: int = 0
    # When newcomers last pinged, and whom those that have come since are still to ping.
    pinged_at: float = 0
    ping_owed: str = ""
    digests: int = 0
    digest_wait: float = 0
    digest_at: float = 0
    # The events that need no digest: a post has counted them, or they were held or acknowledged.
    announced_count: int = 0
    # Its repeats had ended well before its last digest. A root shows the count anyway, and waits for another event.
    digest_can_wait: bool = False
    # When it was last looked whether its LLM calls succeed again.
    looked_at: float = 0

    # These are records of their own, and are read with it.
    incidents: Annotated[list[Incident], Field(exclude=True)] = field(default_factory=list, repr=False)
    cases: Annotated[list[Case], Field(exclude=True)] = field(default_factory=list, repr=False)

    @classmethod
    def begun_by(cls, incident: Incident, channel: str, now: float) -> Self:
        thread = cls(thread_id(incident.id, incident.episode_id), channel, incident.episode_id, (), now)
        thread.add(incident)
        return thread

    @property
    def is_group(self) -> bool:
        return len(self.incident_ids) > 1

    @property
    def public_id(self) -> str:
        """Until it is a group, people know it by its incident."""
        return self.id if self.is_group else self.incident_ids[0]

    @property
    def is_live(self) -> bool:
        return any(case.end is None for case in self.cases)

    @property
    def is_over(self) -> bool:
        return all(case.is_over for case in self.cases)

    @property
    def is_history(self) -> bool:
        """It is over, and one of its incidents has gone on elsewhere. What is left no longer tells the whole."""
        return len(self.incidents) < len(self.incident_ids) and self.is_over

    @property
    def channels(self) -> list[str]:
        """Its own channel, then those that an escalation or a step has brought in."""
        return list(dict.fromkeys([self.channel, *(alarm.channel for alarm in self.alarms)]))

    @property
    def new_alarms(self) -> list[Alarm]:
        """Those that go out with the next revision."""
        return [alarm for alarm in self.alarms if alarm.revision > self.revision]

    @property
    def has_untold_repeats(self) -> bool:
        return self.revision > 0 and self.count > self.announced_count

    def delivery_id(self, channel: str) -> str:
        return f"{self.incident_ids[0]}.{self.episode_id}@{channel}"

    def attach(self, incidents: list[Incident]) -> None:
        """One that has begun a new episode elsewhere is left out."""
        self.incidents = [incident for incident in incidents if incident.thread == self.id]
        self.cases = [case for incident in self.incidents for case in incident.cases]

    def add(self, incident: Incident) -> None:
        incident.thread = self.id
        if incident.id not in self.incident_ids:
            self.incident_ids += (incident.id,)
        self.incidents.append(incident)
        self.cases += incident.cases
        self.incidents[0].is_member = incident.is_member = self.is_group

    def raise_alarm(self, kind: AlarmKind, channels: Collection[str], mention: str | None, now: float) -> None:
        mention = mention or ""
        alarms = {(alarm.kind, alarm.channel, alarm.mention): alarm for alarm in self.alarms}
        for channel in channels:
            key = kind, channel, mention
            if earlier := alarms.pop(key, None):
                alarms[key] = replace(earlier, times=earlier.times + 1, revision=self.revision + 1)
            else:
                alarms[key] = Alarm(kind, channel, now, self.revision + 1, mention)
        self.alarms = tuple(alarms.values())[-_MOST_ALARMS:]

    def note(
        self, what: str, now: float, by: str | None = None, detail: str | None = None, *, until: float | None = None
    ) -> None:
        moment = Moment(now, what, by, detail or None, until)
        if moment not in self.story[-1:]:
            self.story = (*self.story, moment)[-_LONGEST_STORY:]


def thread_id(first_incident: str, episode_id: str) -> str:
    return "grp-" + digest(f"{first_incident}\0{episode_id}", 6)
