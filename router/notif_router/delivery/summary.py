"""Gather the incidents that a channel's budget holds back into one post."""

from collections.abc import Sequence

import structlog

from notif_router.delivery import budget
from notif_router.delivery.courier import next_place
from notif_router.incidents.model import Delivery, Incident, Lane, Summary, SummaryLine, evolve, most_telling
from notif_router.incidents.progress import Attempt, after_summarising, owed
from notif_router.model.events import RANK, Severity
from notif_router.store.outbox import Outbox, SettledRow, to_row

log = structlog.get_logger()

_PAGE = 250
_MOST_PAGES = 100


def summarise(outbox: Outbox, lanes: Sequence[Lane], *, threads: bool) -> None:
    """Swap the waiting incidents for their summary in one write, so that each is counted exactly once."""
    rows: dict[str, SettledRow] = {}
    lines: list[SummaryLine] = []
    mentions: dict[str, None] = {}
    severity: Severity = "info"
    incidents = events = 0
    for page in range(_MOST_PAGES):
        items = outbox.read(lanes, skip=page * _PAGE, most=_PAGE)
        for item in items:
            delivery, incident, progress = item.delivery, item.delivery.subject, item.progress
            # A post that may already exist must be looked for, not summarised.
            if not isinstance(incident, Incident) or progress.in_flight or delivery.id in rows:
                continue
            kind = owed(delivery, progress.told, threads=threads)
            if kind in ("first", "escalation", "digest"):
                incidents, events = incidents + 1, events + incident.count
                severity = max(severity, incident.severity, key=RANK.__getitem__)
                lines.append(SummaryLine(incident.id, incident.event, incident.destination, incident.count))
                is_escalating = delivery.channel in incident.escalated_to and not progress.told.escalated
                wanted = budget.wanted_mentions(delivery, "escalation" if is_escalating else kind, progress.told)
                mentions |= dict.fromkeys(wanted)
                progress = progress.after(Attempt(outbox.now, kind, "counted in a summary: over the budget"))
                progress = evolve(progress, told=after_summarising(incident, progress.told))
            rows[delivery.id] = to_row(next_place(item, progress, threads=threads, now=outbox.now))
        lines = most_telling(lines)
        if len(items) < _PAGE:
            break

    now, channel = outbox.now, outbox.channel
    named = tuple(evolve(line, event=line.event.brief()) for line in lines)
    summary = Summary("budget", named, events, incidents, severity, " ".join(mentions))
    delivery = Delivery(f"summary-{int(now * 1000):x}@{channel}", channel, Lane.CRITICAL_INCIDENT, now, summary)
    outbox.state.summarised_at, outbox.state.over_budget_since = now, None
    outbox.settle_rows(list(rows.values()), ahead=delivery if incidents else None)
    log.info("over_budget", channel=channel, incidents=incidents, events=events)
