"""Where an event would go, and how its post would look. Nothing is sent."""

from dataclasses import asdict

import redis

from notif_router.delivery.budget import wanted_mentions
from notif_router.incidents.model import Delivery, Lane, Single
from notif_router.incidents.progress import Told
from notif_router.mattermost.render import render
from notif_router.mattermost.words import Words
from notif_router.model.events import Event
from notif_router.operations import Report
from notif_router.routing.quiet_hours import quiet_until
from notif_router.routing.table import Destination, RoutingTable
from notif_router.store.records import Records
from notif_router.support.text import clip


def preview(event: Event, table: RoutingTable) -> Report:
    routing = table.route(event)
    return {
        "event": event.event,
        "config": table.path,
        "channels": routing.channels,
        "dropped_by": routing.dropped_by,
        "suppressed": routing.suppressed,
        "routes": [] if routing.suppressed else [asdict(verdict) for verdict in table.verdicts(event)],
        "destinations": [_destination(event, destination, table) for destination in routing.destinations],
    }


def _destination(event: Event, destination: Destination, table: RoutingTable) -> Report:
    rule, file = destination.rule, table.file
    delivery = Delivery(event.id, destination.channel, Lane.EVENT, event.at, Single(event.sample(), destination))
    mentions = wanted_mentions(delivery, "first", Told())
    post = render(delivery, "first", Told(), Words(file.language, file.timezone), event.at, mentions)
    is_quiet = quiet_until(rule.quiet_hours or (), file.timezone, event.at) is not None
    return {
        "channel": destination.channel,
        "route": destination.route,
        "severity": rule.severity,
        "undeclared": destination.undeclared,
        "fold": rule.fold,
        "threshold": rule.threshold.model_dump() if rule.threshold and rule.fold else None,
        "held_by_quiet_hours": is_quiet and rule.severity != "critical",
        "post": {"text": post.message, "attachments": [post.attachment]},
    }


def recent_events(client: redis.Redis) -> list[Report]:
    """One of each kind among the latest."""
    latest = {
        (it.event, it.source, clip(it.cause, 80)): it.id for it in Records(client).recent_events(60) if not it.post_to
    }
    return [
        {"id": key, "event": name, "source": source, "cause": cause} for (name, source, cause), key in latest.items()
    ][:10]
