"""Try a routing file on the events in history, beside the one in force. Nothing is sent or changed."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple, NotRequired, TypedDict

import redis

from notif_router.delivery.planner.policy import Policy
from notif_router.incidents.decide import route
from notif_router.model.events import RANK, Event, as_text
from notif_router.operations import OperationError, Time, Verbatim, iso
from notif_router.rehearsal.differences import Change, Differences
from notif_router.rehearsal.router import MemoryRouter
from notif_router.routing.quiet_hours import is_always_quiet
from notif_router.routing.table import Routing, RoutingTable
from notif_router.store import connection
from notif_router.store.lookup.history import PastEvent, PastEvents
from notif_router.store.routing.tables import Tables
from notif_router.support.phrases import Phrase, clip_foreign
from notif_router.transports.choosing import Transports

# After this long, the remaining events are only matched against the routes, which is several times quicker.
_SECONDS_OF_REHEARSING = 15
# A long history is taken in about so many turns, but one turn spans a minute at most.
_TURNS, _LONGEST_TURN, _LARGEST_TURN = 5000, 60, 250
# A storm's last posts wait for the rate limit.
_TIME_TO_FINISH = 120
_MOST_CHANGES = _MOST_EXAMPLES = 1000
_BELOW_ITS_THRESHOLD, _INHIBITED = Phrase("below its threshold"), Phrase('held by "inhibit"')
_ALWAYS_QUIET = Phrase("held by quiet hours that never end")


class Example(TypedDict):
    id: str
    at: Time
    event: str
    source: str
    message: str
    count: int


class Lost(Example):
    workflow: str | None
    severity: str
    why: str


class Changed(Example):
    kind: str
    before: dict[str, str]
    after: dict[str, str]
    dropped_by: str | None


class Traffic(TypedDict):
    """Each has the counts `before` and `after`."""

    channel: NotRequired[str]
    posts: dict[str, int]
    pings: dict[str, int]


class Trial(Traffic):
    since: Time
    events: int
    changed: int
    critical_lost: int
    # Of any severity.
    events_lost: int
    lost: list[Lost]
    changed_by_kind: dict[str, int]
    changes: list[Changed]
    more_changes: int
    rehearsed: int
    channels: list[Traffic]
    unmatched_routes: list[str]


def try_on_history(
    client: redis.Redis,
    table: RoutingTable,
    seconds: float,
    variables: Mapping[str, str],
    on_progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Trial:
    in_force, now = Tables(client).in_force(), connection.now(client)
    if in_force is None:
        raise OperationError(Phrase("no routing file is in force yet. Start `notif-router up`."))
    past = PastEvents(client, now - seconds)
    trial = _Trial(client, in_force, table, variables)
    for batch in _in_batches(past, min(_LARGEST_TURN, math.ceil(len(past) / _TURNS))):
        trial.take(batch)
        on_progress(trial.events, len(past))
    trial.finish(now + _TIME_TO_FINISH)
    return trial.report(now - seconds)


def _in_batches(past: Iterable[PastEvent], size: int) -> Iterator[list[PastEvent]]:
    batch: list[PastEvent] = []
    for it in past:
        waited = it.routed_at - batch[0].routed_at if batch else 0
        if len(batch) >= _LARGEST_TURN or waited > _LONGEST_TURN or (len(batch) >= size and waited > 0):
            yield batch
            batch = []
        batch.append(it)
    if batch:
        yield batch


def _policy_of(variables: Mapping[str, str], table: RoutingTable, outbox: str) -> Policy:
    """A transport connects at its first request, so making one sends nothing."""
    transport = Transports().for_channel(outbox, table, variables)
    return Policy(
        table.channel(outbox).max_posts_per_minute, transport.threads is not None, transport.hears_every_closing
    )


class _Loss(NamedTuple):
    event: Event
    why: str
    severity: str


class _Trial:
    def __init__(
        self, client: redis.Redis, in_force: RoutingTable, table: RoutingTable, variables: Mapping[str, str]
    ) -> None:
        self.events = 0
        self._rehearsed = 0
        self._table_with = cache(Tables(client).get)
        self._before = MemoryRouter(in_force, partial(_policy_of, variables))
        self._after = MemoryRouter(table, partial(_policy_of, variables))
        # A file that was saved in place is in force already, so it is also compared with those that ruled then.
        self._is_in_force = table.file == in_force.file
        self._earlier: dict[str, MemoryRouter] = {}
        self._policy_of = partial(_policy_of, variables)
        self._differences = Differences()
        self._rehearse_until = time.monotonic() + _SECONDS_OF_REHEARSING
        # The events that are lost for certain, and those that are if the rehearsal says so.
        self._lost: list[_Loss] = []
        self._at_risk: list[_Loss] = []

    def take(self, batch: list[PastEvent]) -> None:
        self.events += len(batch)
        events, is_rehearsed = [it.event for it in batch], time.monotonic() < self._rehearse_until
        if is_rehearsed:
            self._rehearsed += len(batch)
            old, new = (self._rehearse(router, events, batch[-1].routed_at) for router in (self._before, self._after))
            if self._is_in_force:
                self._rehearse_as_it_was(batch)
        else:
            old, new = (list(map(router.table.route, events)) for router in (self._before, self._after))
        for past, before, after in zip(batch, old, new, strict=True):
            self._differences.add(past.event, before, after)
            self._judge(past, before, after, is_rehearsed=is_rehearsed)

    def finish(self, end: float) -> None:
        others = [self._before, *self._earlier.values()]
        if self._rehearsed == self.events:
            for router in (self._after, *others):
                router.run_until(end)
        for loss in self._at_risk:
            if not self._after.has_told(loss.event.id) and any(it.has_told(loss.event.id) for it in others):
                self._lost.append(loss._replace(why=_INHIBITED) if self._after.has_inhibited(loss.event.id) else loss)

    def report(self, since: float) -> Trial:
        changes, table = self._differences.changes, self._after.table
        kinds: Counter[str] = Counter()
        for change, count in changes.items():
            kinds[change.kind] += count
        channels = sorted(self._before.channels.keys() | self._after.channels.keys())
        by_channel = [self._traffic([name]) | {"channel": name} for name in channels]
        return {
            "since": iso(since),
            "events": self.events,
            "changed": changes.total(),
            "critical_lost": sum(it.severity == "critical" for it in self._lost),
            "events_lost": len(self._lost),
            "lost": _examples(self._lost, self._differences.cause_of),
            "changed_by_kind": dict(kinds),
            "changes": [self._change(change, count) for change, count in changes.most_common(_MOST_CHANGES)],
            "more_changes": max(0, len(changes) - _MOST_CHANGES),
            "rehearsed": self._rehearsed,
            **self._traffic(channels),
            "channels": by_channel,
            "unmatched_routes": [name for name in table.route_names if name not in self._differences.matched_routes],
        }

    def _rehearse(self, router: MemoryRouter, events: list[Event], now: float) -> list[Routing]:
        routed = [route(event, router.table) for event in events]
        router.take(routed, now)
        return [it.routing for it in routed]

    def _rehearse_as_it_was(self, batch: list[PastEvent]) -> None:
        for digest, past in groupby(batch, lambda it: it.table_digest):
            if digest != self._before.table.digest and (table := self._table_with(digest)):
                if digest not in self._earlier:
                    self._earlier[digest] = MemoryRouter(table, self._policy_of)
                self._rehearse(self._earlier[digest], [it.event for it in past], batch[-1].routed_at)

    def _judge(self, past: PastEvent, before: Routing, after: Routing, *, is_rehearsed: bool) -> None:
        event = past.event
        if _is_held_for_ever(after) and before.destinations and not _is_held_for_ever(before):
            self._lost.append(_Loss(event, _ALWAYS_QUIET, self._severity(event, before)))
        elif after.destinations and is_rehearsed:
            has_threshold = any(place.rule.threshold for place in after.destinations)
            why = _BELOW_ITS_THRESHOLD if has_threshold else _INHIBITED
            self._at_risk.append(_Loss(event, why, self._severity(event, before)))
        if after.destinations or not after.dropped_by:
            return
        if not before.destinations:
            if not past.went_to_a_channel:
                return
            table = self._table_with(past.table_digest)
            before = table.route(event) if table else before
        why = Phrase('dropped by the route "{route}"', route=after.dropped_by)
        self._lost.append(_Loss(event, why, self._severity(event, before)))

    def _severity(self, event: Event, routing: Routing) -> str:
        if event.severity == "critical" or event.id in self._before.escalating:
            return "critical"
        severities = [place.rule.severity for place in routing.destinations]
        return max(severities, key=RANK.__getitem__, default=event.severity or "error")

    def _traffic(self, names: list[str]) -> Traffic:
        """Posts that still wait for a rate limit are counted too."""
        posts, pings = {}, {}
        for side, router in (("before", self._before), ("after", self._after)):
            channels = [router.channels[name] for name in names if name in router.channels]
            posts[side] = sum(channel.posts + channel.outbox.waiting for channel in channels)
            pings[side] = sum(channel.pings for channel in channels)
        return {"posts": posts, "pings": pings}

    def _change(self, change: Change, count: int) -> Changed:
        before, after, latest = (
            dict(change.before),
            dict(change.after),
            _example(self._differences.latest[change], count),
        )
        return Changed(**latest, kind=change.kind, before=before, after=after, dropped_by=change.dropped_by)


def _is_held_for_ever(routing: Routing) -> bool:
    rules = [place.rule for place in routing.destinations]
    return bool(rules) and not routing.is_critical and all(is_always_quiet(it.quiet_hours or ()) for it in rules)


def _examples(lost: list[_Loss], cause_of: Callable[[Event], str]) -> list[Lost]:
    """The latest of each cause, with how many there were. The gravest come first."""
    examples: dict[tuple[str, str, str], Lost] = {}
    for event, why, severity in sorted(lost, key=lambda it: -it.event.at):
        key = cause_of(event), why, severity
        if key not in examples:
            workflow = as_text(event.fields["workflow"]) if "workflow" in event.fields else None
            examples[key] = Lost(**_example(event, 0), workflow=workflow, severity=severity, why=why)
        examples[key]["count"] += 1

    # Every workflow has a first example before any has a second, so that a noisy one hides no other.
    seen: Counter[tuple[str | None, ...]] = Counter()
    ranks = {}
    for key, example in examples.items():
        origin = example["event"], example["source"], example["workflow"], example["severity"]
        ranks[key] = example["severity"] != "critical", seen[origin], -RANK[example["severity"]]
        seen[origin] += 1
    return [examples[key] for key in sorted(examples, key=lambda key: ranks[key])[:_MOST_EXAMPLES]]


def _example(event: Event, count: int) -> Example:
    message = Verbatim(clip_foreign(event.cause, 200))
    return Example(id=event.id, at=iso(event.at), event=event.event, source=event.source, message=message, count=count)
