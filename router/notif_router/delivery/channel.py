"""One channel, while a deliver worker holds its lease."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from notif_router.delivery.planner.owed import progress_for
from notif_router.delivery.planner.policy import FallbackPolicy, Policy
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.delivery import CRITICAL_LANES, Delivery, Lane, Single
from notif_router.model.posts.outbox import Item, Outbox, View
from notif_router.model.posts.summary import Summary
from notif_router.model.posts.transport import Transport
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.words import Words
from notif_router.routing.table import RoutingTable

_PAGE = 250
_MOST_PAGES = 100


class Call(NamedTuple):
    """A bot's post, or its attempt at one, that should make someone's phone ring."""

    outbox: str
    thread: Snapshot
    names: tuple[str, ...]
    post_id: str | None


@dataclass(frozen=True)
class OpenChannel:
    outbox: Outbox
    transport: Transport
    policy: Policy
    words: Words
    controls: Controls
    is_stopping: Callable[[], bool]
    after_calling: Callable[[Call], None]

    @classmethod
    def of(
        cls,
        outbox: Outbox,
        transport: Transport,
        table: RoutingTable,
        variables: Mapping[str, str],
        is_stopping: Callable[[], bool] = lambda: False,
        after_calling: Callable[[Call], None] = lambda _: None,
    ) -> Self:
        settings = table.channel(outbox.channel)
        fallback = None
        if wanted := settings.fallback:
            outboxes = table.outboxes(table.on_call.at(wanted.channel, outbox.now()))
            fallback = FallbackPolicy(tuple(outboxes), wanted.after, wanted.severity)
        policy = Policy(
            posts_per_minute=settings.max_posts_per_minute,
            has_threads=transport.threads is not None,
            hears_every_closing=transport.hears_every_closing,
            is_set_up=transport.is_set_up,
            is_in_routing_file=outbox.channel in table.outbox_names,
            fallback=fallback,
            on_call=table.on_call,
        )
        words = Words.of(table.file)
        return cls(outbox, transport, policy, words, Controls.of(settings, variables), is_stopping, after_calling)

    def composer(self, delivery: Delivery, now: float, mentions: tuple[str, ...] = ()) -> Composer:
        """Raises DeliveryError."""
        threads = self.transport.threads
        bot_name = threads.own_name if threads and isinstance(delivery.subject, Snapshot) else None
        return Composer(self.words, self.controls, now, mentions, self.policy.has_threads, bot_name=bot_name)

    def look(self) -> View:
        view = self.outbox.look()
        return view._replace(heads=self._for_this_transport(view.heads))

    def read(self, lanes: Sequence[Lane], *, skip: int = 0, most: int) -> list[Item]:
        return self._for_this_transport(self.outbox.read(lanes, skip=skip, most=most))

    def read_all(self, lanes: Sequence[Lane], *, yields_to_criticals: bool = False) -> Iterator[Item]:
        """A long outbox takes seconds to read. With `yields_to_criticals`, reading ends as soon as one waits."""
        for page in range(_MOST_PAGES):
            items = self.read(lanes, skip=page * _PAGE, most=_PAGE)
            yield from items
            if len(items) < _PAGE or (yields_to_criticals and self.read(CRITICAL_LANES, most=1)):
                return

    def _for_this_transport(self, items: list[Item]) -> list[Item]:
        is_stand_in = self.transport.is_stand_in
        return [
            item._replace(progress=progress_for(item.delivery, item.progress, is_stand_in=is_stand_in))
            for item in items
        ]


def about(delivery: Delivery) -> dict[str, str]:
    """What every log line about a delivery carries."""
    subject = delivery.subject
    if isinstance(subject, Summary):
        return {"channel": delivery.channel, "summary": subject.reason}
    if isinstance(subject, Single):
        return {"event_id": subject.event.id, "channel": delivery.channel}
    return {"event_id": subject.event.id, "incident": subject.id, "channel": delivery.channel}
