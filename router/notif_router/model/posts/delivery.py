"""What a channel is owed."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Annotated, Self

from pydantic import Discriminator, Tag

from notif_router.model.events import Event, Severity
from notif_router.model.incidents.case import Proportion
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.summary import Summary
from notif_router.model.rule import Destination


class Lane(IntEnum):
    """A channel's outbox is served lane by lane, and each lane in order. The values are stored."""

    CRITICAL_INCIDENT = 0
    CRITICAL_EVENT = 1
    INCIDENT = 2
    CLOSING = 3
    EVENT = 4
    EDIT = 5

    @property
    def is_critical(self) -> bool:
        return self <= Lane.CRITICAL_EVENT


CRITICAL_LANES = [lane for lane in Lane if lane.is_critical]


@dataclass(frozen=True)
class Single:
    """An event that is its own post."""

    event: Event
    destination: Destination
    proportion: Proportion | None = None
    # Its event was cut down, because its channel was far behind.
    is_shortened: bool = False

    def shortened(self) -> Self:
        return replace(self, event=self.event.shortened(), is_shortened=True)

    def delivery_id(self, channel: str) -> str:
        # The time tells this delivery from one for an equal `event_id` that history has since forgotten.
        return f"{self.event.id}.{int(self.event.at):x}@{channel}"


def _kind_of_subject(subject: object) -> str:
    """A snapshot has every key of a single event too, and one that cannot be read must not pass for that."""
    if not isinstance(subject, dict):
        return type(subject).__name__
    if "count" in subject:
        return "Snapshot"
    return "Single" if "event" in subject else "Summary"


@dataclass(frozen=True)
class Delivery:
    """What one channel is owed about one event, thread or summary.

    For a thread this is its latest state, not a list of posts. The planner compares it with
    what the channel was told, so whatever piles up during an outage collapses.
    """

    id: str
    # The name of its outbox.
    channel: str
    lane: Lane
    queued_at: float
    subject: Annotated[
        Annotated[Snapshot, Tag("Snapshot")] | Annotated[Single, Tag("Single")] | Annotated[Summary, Tag("Summary")],
        Discriminator(_kind_of_subject),
    ]
    # Set on the copy that a fallback is handed.
    meant_for: str | None = None

    @property
    def addressee(self) -> str:
        """The channel that the routing file sent it to."""
        return self.meant_for or channel_of(self.channel)

    @property
    def severity(self) -> Severity:
        if isinstance(self.subject, Single):
            return self.subject.destination.rule.severity
        return self.subject.severity

    def for_outbox(self, name: str) -> Self:
        return replace(self, id=id_in_outbox(self.id, name), channel=name)


def outbox_names(channel: str, receivers: int) -> list[str]:
    """The first bears the channel's name, and the others are "phone/2" and so on."""
    return [channel, *(f"{channel}/{number}" for number in range(2, receivers + 1))]


def channel_of(outbox: str) -> str:
    return outbox.partition("/")[0]


def id_in_outbox(delivery_id: str, outbox: str) -> str:
    return f"{delivery_id.partition('@')[0]}@{outbox}"


def id_of_copy(delivery_id: str, meant_for: str, outbox: str) -> str:
    """It differs from the id under which the fallback may be owed the same incident in its own right."""
    about = delivery_id.partition("@")[0].partition(".via-")[0]
    return f"{about}.via-{meant_for.replace('@', '~')}@{outbox}"
