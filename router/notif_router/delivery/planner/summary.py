"""Gather the incidents that a channel's rate limit holds back into one post."""

from collections.abc import Iterable
from dataclasses import replace

from notif_router.delivery.planner.mentions import wanted_mentions
from notif_router.delivery.planner.owed import after_summary, owed, owes_escalation
from notif_router.delivery.planner.places import next_place
from notif_router.model.channel import ChannelState
from notif_router.model.delivery import Delivery, Lane
from notif_router.model.events import RANK, Severity
from notif_router.model.incident import Incident
from notif_router.model.outbox import Item, Settlement, Update
from notif_router.model.progress import Attempt, PostKind
from notif_router.model.summary import Summary, SummaryLine, most_telling

# Lines are thinned out whenever there are this many, so that a long outbox needs little memory.
_MOST_LINES_HELD = 250


def summarise(items: Iterable[Item], channel: str, state: ChannelState, *, has_threads: bool, now: float) -> Update:
    """The waiting incidents are swapped for their summary in one write, so that each is counted exactly once."""
    tally = _Tally()
    settlements: dict[str, Settlement] = {}
    for item in items:
        delivery, incident = item.delivery, item.delivery.subject
        # A post that may already exist must be looked for, not summarised.
        if not isinstance(incident, Incident) or item.progress.in_flight or delivery.id in settlements:
            continue
        kind = owed(delivery, item.progress.told, has_threads=has_threads)
        if kind in ("first", "escalation", "digest"):
            tally.add(item, incident, kind)
            progress = item.progress.with_attempt(Attempt(now, kind, "counted in a summary: over the budget"))
            item = item._replace(progress=replace(progress, told=after_summary(incident, progress.told)))
        settlements[delivery.id] = next_place(item, has_threads=has_threads, now=now)

    ahead = []
    if tally.incidents:
        summary_id = f"summary-{int(now * 1000):x}@{channel}"
        ahead.append(Delivery(summary_id, channel, Lane.CRITICAL_INCIDENT, now, tally.summary()))
    return Update(replace(state, summarised_at=now, over_budget_since=None), list(settlements.values()), ahead)


class _Tally:
    def __init__(self) -> None:
        self.incidents = 0
        self._events = 0
        self._severity: Severity = "info"
        self._lines: list[SummaryLine] = []
        self._mentions: dict[str, None] = {}

    def add(self, item: Item, incident: Incident, kind: PostKind) -> None:
        self.incidents += 1
        self._events += incident.count
        self._severity = max(self._severity, incident.severity, key=RANK.__getitem__)
        self._lines.append(SummaryLine(incident.id, incident.event, incident.destination, incident.count))
        if len(self._lines) >= _MOST_LINES_HELD:
            self._lines = most_telling(self._lines)
        if owes_escalation(item.delivery, item.progress.told):
            kind = "escalation"
        self._mentions |= dict.fromkeys(wanted_mentions(item.delivery, kind, item.progress.told))

    def summary(self) -> Summary:
        lines = tuple(replace(line, event=line.event.brief()) for line in most_telling(self._lines))
        return Summary("budget", lines, self._events, self.incidents, self._severity, " ".join(self._mentions))
