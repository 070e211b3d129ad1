"""Gather what a channel's rate limit holds back into few posts."""

from collections.abc import Iterable
from dataclasses import replace

from notif_router.delivery.planner import rate_limit
from notif_router.delivery.planner.mentions import mentions_for, wanted_mentions
from notif_router.delivery.planner.owed import after_summary, is_news, owed
from notif_router.delivery.planner.places import next_place
from notif_router.delivery.planner.plan import Send
from notif_router.delivery.planner.policy import Policy
from notif_router.model.events import RANK, Severity
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.delivery import Delivery, Lane, Single
from notif_router.model.posts.outbox import Item, Settlement, Update
from notif_router.model.posts.progress import Attempt, PostKind
from notif_router.model.posts.summary import Summary, SummaryBuilder, SummaryLine, sender_of
from notif_router.support.phrases import Phrase

_LINES_IN_A_SUMMARY = 10
# They fit in a push notification of 4 KB, and in the 8,000 characters that older Mattermost servers allow.
_CRITICALS_PER_POST = 25
_MOST_SENDERS_NAMED = 300
MOST_CRITICALS_AT_ONCE = 2000


def summarise(items: Iterable[Item], channel: str, state: ChannelState, policy: Policy, now: float) -> Update:
    """The waiting incidents are swapped for their summary in one write, so that each is counted exactly once."""
    tally = _Tally(policy, now, _LINES_IN_A_SUMMARY)
    for item in items:
        tally.add(item)
    summaries = []
    if tally.alerts:
        summaries.append(tally.summary(_LINES_IN_A_SUMMARY))
    state = replace(state, summarised_at=now, over_budget_since=None)
    return Update(state, list(tally.settlements.values()), _deliveries("summary", summaries, channel, now))


def fold_criticals(items: list[Item], channel: str, state: ChannelState, policy: Policy, now: float) -> Update | Send:
    """Criticals do not wait for the limit. They go out a few seconds apart, in posts that name them."""
    if len(items) == 1:
        delivery, told = items[0].delivery, items[0].progress.told
        if kind := owed(delivery, told, policy):
            return Send(items[0], kind, mentions_for(delivery, kind, told, state, policy, now))
    tally = _Tally(policy, now, MOST_CRITICALS_AT_ONCE)
    for item in items:
        tally.add(item)
    # In a flood not all can be named, but each sender is.
    senders = min(len({sender_of(line.event) for line in tally.builder.lines.values()}), _MOST_SENDERS_NAMED)
    posts = max(1, rate_limit.spare_critical_posts(state, policy.posts_per_minute, now))
    most_lines = max(senders, posts * _CRITICALS_PER_POST)

    has_more = len(items) >= MOST_CRITICALS_AT_ONCE
    state = replace(state, criticals_due_at=now if has_more else now + rate_limit.GATHER_CRITICALS_FOR)
    summaries = _in_parts(replace(tally.summary(most_lines), of_criticals=True))
    return Update(state, list(tally.settlements.values()), _deliveries("criticals", summaries, channel, now))


def _in_parts(whole: Summary) -> list[Summary]:
    """The first part has the mentions, and the last counts what is not named."""
    parts = []
    while len(whole.lines) > _CRITICALS_PER_POST:
        lines, rest = whole.lines[:_CRITICALS_PER_POST], whole.lines[_CRITICALS_PER_POST:]
        events = sum(line.count for line in lines)
        parts.append(replace(whole, lines=lines, events=events, incidents=len(lines)))
        whole = replace(
            whole, lines=rest, events=whole.events - events, incidents=whole.incidents - len(lines), mention=""
        )
    return [*parts, whole] if whole.lines else parts


def _deliveries(name: str, summaries: list[Summary], channel: str, now: float) -> list[Delivery]:
    # Deliveries that go ahead of all others are in the order of their ids.
    return [
        Delivery(f"{name}-{int(now * 1000):x}-{number:03}@{channel}", channel, Lane.CRITICAL_INCIDENT, now, summary)
        for number, summary in enumerate(summaries)
    ]


class _Tally:
    def __init__(self, policy: Policy, now: float, most_lines: int) -> None:
        self.alerts = 0
        self.builder = SummaryBuilder(Summary("budget"), most_lines)
        self.settlements: dict[str, Settlement] = {}
        self._policy = policy
        self._now = now
        self._severity: Severity = "info"
        self._mentions: dict[str, None] = {}

    def add(self, item: Item) -> None:
        delivery, subject, told = item.delivery, item.delivery.subject, item.progress.told
        # A post that may already exist must be looked for, not summarised.
        if isinstance(subject, Summary) or item.progress.in_flight or delivery.id in self.settlements:
            return
        kind = owed(delivery, told, self._policy)
        if kind and is_news(delivery, told, kind):
            item = self._count(item, subject, kind)
        self.settlements[delivery.id] = next_place(item, self._policy, self._now)

    def summary(self, most_lines: int) -> Summary:
        summary = self.builder.build(most_lines)
        return replace(summary, incidents=self.alerts, severity=self._severity, mention=" ".join(self._mentions))

    def _count(self, item: Item, subject: Snapshot | Single, kind: PostKind) -> Item:
        if isinstance(subject, Snapshot):
            names = tuple(entry.name for entry in subject.newest_first(item.progress.told.revision))
            line = SummaryLine(subject.id, subject.event, subject.destination, subject.count, names)
        else:
            line = SummaryLine(subject.event.id, subject.event, subject.destination, 1)
        mentions = wanted_mentions(item.delivery, kind, item.progress.told, is_only_post=True)
        self.alerts += 1
        self.builder.add(line)
        self._severity = max(self._severity, item.delivery.severity, key=RANK.__getitem__)
        self._mentions |= dict.fromkeys(mentions)

        attempt = Attempt(self._now, kind, Phrase("counted in a summary: over the rate limit"), pinged=tuple(mentions))
        progress = replace(item.progress.with_attempt(attempt), told=after_summary(subject, item.progress.told))
        return item._replace(progress=progress)
