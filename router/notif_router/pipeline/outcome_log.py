"""One log line for each outcome but a repeat's: a storm must not become a storm of log lines."""

from collections.abc import Iterable

import structlog

from notif_router.incidents.turn import Changes, Routed
from notif_router.model.events import Event
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.outcome import Outcome

log = structlog.get_logger()


def log_outcomes(inputs: Iterable[Routed | Command], changes: Changes) -> None:
    # An event's outcomes are taken out as they are logged, since a batch may hold it twice.
    unlogged = dict(changes.outcomes)
    for item in inputs:
        if isinstance(item, Command):
            log.info(item.command, target=item.target, by=item.by or None, refused=changes.replies.get(item.id))
            continue
        for outcome in unlogged.pop(item.event.id, ()):
            if outcome.outcome not in ("counted", "held", "resent", "unmatched"):
                _log(item.event, outcome)


def _log(event: Event, outcome: Outcome) -> None:
    facts = {
        "event_id": event.id,
        "name": event.event,
        "source": event.source,
        "channel": outcome.channel,
        "route": outcome.route,
        "incident": outcome.incident,
        "reason": outcome.reason,
    }
    if outcome.outcome == "suppressed":
        # Such an event is posted nowhere, so this line is all that anyone will see of it.
        log.warning(outcome.outcome, **facts, workflow=event.fields.get("workflow"), cause=event.cause)
    elif outcome.outcome == "dead":
        log.warning(outcome.outcome, **facts)
    else:
        log.info(outcome.outcome, **facts)
