"""An outbox as the planner sees it, and the changes that it asks for."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import Delivery, Lane
from notif_router.model.posts.progress import Progress


class Item(NamedTuple):
    """A delivery as it was read, with its place."""

    delivery: Delivery
    progress: Progress
    lane: Lane
    # In the lane of edits, the time before which it must wait.
    not_before: float
    # Of the stored delivery. It shows whether the route worker has replaced it since.
    checksum: str


class View(NamedTuple):
    now: float
    state: ChannelState
    # The first delivery of each lane, most urgent first.
    heads: list[Item]
    # When a critical was last added.
    critical_added_at: float = 0
    # How many deliveries have ever been added.
    additions: int = 0


class Settlement(NamedTuple):
    """The new progress of one delivery, and where the delivery goes. It leaves out the delivery, so it is small."""

    id: str
    checksum: str
    progress: Progress
    action: Literal["keep", "remove", "move", "give up"]
    # Nothing more will be owed under this id, so its progress may be forgotten in time.
    is_final: bool = False
    # For a move: the lane, and the time that orders it there.
    lane: Lane = Lane.EDIT
    moment: float = 0
    # Why it is given up on.
    reason: str = ""


class Update(NamedTuple):
    """All that is written to an outbox in one step."""

    state: ChannelState
    settlements: Sequence[Settlement] = ()
    # New deliveries that go ahead of all others.
    ahead: Sequence[Delivery] = ()
    # For a first post: the seconds for which it was owed.
    latency: float | None = None
    # Copies for the outboxes of the fallback.
    copies: Sequence[Delivery] = ()
    has_posted: bool = False


class Records(Protocol):
    """Each method leaves out what does not exist."""

    def incidents(self, ids: Collection[str]) -> Mapping[str, Incident]: ...

    def threads(self, ids: Collection[str]) -> Mapping[str, Thread]: ...

    def progress(self, delivery_ids: Collection[str]) -> Mapping[str, Progress]: ...


class Outbox(Protocol):
    """One channel's outbox, under its lease. Once another worker has the lease, calls raise LeaseLostError."""

    channel: str
    records: Records

    @property
    def state(self) -> ChannelState:
        """As it was last saved."""

    def now(self) -> float: ...

    def look(self) -> View: ...

    def read(self, lanes: Sequence[Lane], *, skip: int = 0, most: int) -> list[Item]: ...

    def renew_lease(self) -> None: ...

    def save(self, update: Update, *, then_look: bool = False) -> None:
        """`then_look` spares the next `look()` its round trip."""

    def claim_post(self, key: str, post_id: str) -> str:
        """Of several posts made for one key, the first that is claimed stays. Gives that one. Needs no lease."""
