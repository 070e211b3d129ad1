"""Where an event would go, and how its post would look. Nothing is sent."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, cast

import redis

from notif_router.delivery.planner.mentions import wanted_mentions
from notif_router.delivery.planner.queueing import delivery_of
from notif_router.incidents.decide import route
from notif_router.incidents.grouping.keys import may_gather
from notif_router.incidents.holds.active import as_shown
from notif_router.model.events import RANK, Event
from notif_router.model.incidents.hold import Hold
from notif_router.model.posts.delivery import Single
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.progress import Told
from notif_router.model.rule import Destination, StoredStep
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.headline import TemplateFault, template_errors
from notif_router.notices.words import Words
from notif_router.operations.incidents.covering import SilenceReport, Silences, describe_silence
from notif_router.routing.quiet_hours import quiet_until
from notif_router.routing.schema import Channel
from notif_router.routing.table import RoutingTable
from notif_router.routing.verdicts import RouteVerdict, chooser_of, verdicts_on
from notif_router.store.lookup.records import Records
from notif_router.support.phrases import clip_foreign, first_sentence
from notif_router.transports.mattermost.post import post_of


class Fallback(TypedDict):
    channel: str
    after: float
    severity: str


class Inhibit(TypedDict):
    role: str
    match: Mapping[str, Any]


class Step(TypedDict):
    after: float
    every: float | None
    severity: str
    mention: str | None
    channels: list[str]


class Forecast(TypedDict):
    """What would become of the event in one channel."""

    channel: str
    route: str | None
    because: str
    severity: str
    undeclared: bool
    fold: bool
    gather: bool
    inhibit: list[Inhibit]
    threshold: dict[str, float] | None
    held_by_quiet_hours: bool
    receiver: str
    unacknowledged: list[Step]
    fallback: Fallback | None
    template_errors: list[TemplateFault]
    post: dict[str, Any]
    silences: list[SilenceReport]


class Preview(TypedDict):
    event: str
    config: str
    channels: list[str]
    dropped_by: str | None
    suppressed: str | None
    routes: list[RouteVerdict]
    destinations: list[Forecast]


def preview(event: Event, table: RoutingTable, holds: Iterable[Hold] = ()) -> tuple[Preview, dict[str, Notice]]:
    """Also gives the notices by channel, for the command and the console to draw."""
    (_, routing, incident_ids), silences = route(event, table), Silences(holds)
    notices = {place.channel: _notice(event, place, table) for place in routing.destinations}
    destinations = [
        _forecast(
            event, place, notices[place.channel], table, silences.covering_event(event, place.rule.severity, [key])
        )
        for place, key in zip(routing.destinations, incident_ids, strict=True)
    ]
    return {
        "event": event.event,
        "config": table.path,
        "channels": routing.channels,
        "dropped_by": routing.dropped_by,
        "suppressed": routing.suppressed,
        "routes": [] if routing.suppressed else verdicts_on(table, event),
        "destinations": destinations,
    }, notices


def _notice(event: Event, destination: Destination, table: RoutingTable) -> Notice:
    delivery = delivery_of(Single(event.sample(), destination), event.at)
    mentions = tuple(table.on_call.all_at(wanted_mentions(delivery, "first", Told()), event.at))
    composer = Composer(Words.of(table.file), Controls(), event.at, mentions)
    return composer.notice(delivery, "first", Told())


def _forecast(
    event: Event, destination: Destination, notice: Notice, table: RoutingTable, held: list[Hold]
) -> Forecast:
    rule, post = destination.rule, post_of(notice)
    is_quiet = quiet_until(rule.quiet_hours or (), table.file.timezone, event.at) is not None
    settings = table.channel(destination.channel)
    threshold = fallback = None
    if settings.fallback and RANK[rule.severity] >= RANK[settings.fallback.severity]:
        fallback = cast(Fallback, settings.fallback.model_dump())
    if rule.threshold and rule.fold:
        threshold = {"count": rule.threshold.count, "within": rule.threshold.within}
    return {
        "channel": destination.channel,
        "route": destination.route,
        "because": chooser_of(table, event, destination),
        "severity": rule.severity,
        "undeclared": destination.undeclared,
        "fold": rule.fold,
        "gather": rule.fold and may_gather(event, destination),
        "inhibit": _inhibit(as_shown(event, rule.severity), table),
        "threshold": threshold,
        "held_by_quiet_hours": is_quiet and rule.severity != "critical",
        "receiver": _receiver(settings),
        "unacknowledged": [_step(step, destination) for step in (rule.unacknowledged or ()) if rule.fold],
        "fallback": fallback,
        "template_errors": template_errors(event.sample(), rule),
        "post": {"text": post.message, "attachments": [post.attachment]},
        "silences": list(map(describe_silence, held)),
    }


def _inhibit(event: Event, table: RoutingTable) -> list[Inhibit]:
    """The rules by which this event holds others, or can be held."""
    reports: list[Inhibit] = []
    for rule in table.inhibit:
        if rule.cause.matches(event):
            reports.append({"role": "holds", "match": rule.held.match})
        if rule.held.matches(event):
            reports.append({"role": "is held by", "match": rule.cause.match})
    return reports


def _receiver(settings: Channel) -> str:
    if settings.apprise_url:
        return "Apprise"
    return "JSON" if settings.json_url else "Mattermost"


def _step(step: StoredStep, destination: Destination) -> Step:
    channels = list(step.channel or [destination.channel])
    return Step(after=step.after, every=step.every, severity=step.severity, mention=step.mention, channels=channels)


def recent_events(client: redis.Redis) -> list[dict[str, str]]:
    """One of each kind among the latest."""
    routed = [it for it in Records(client).recent_events(60, of_each_turn=5) if not (it.post_to or it.recovered)]
    latest = {(it.event, it.source, clip_foreign(first_sentence(it.cause), 80)): it.id for it in routed}
    return [
        {"id": key, "event": name, "source": source, "cause": cause} for (name, source, cause), key in latest.items()
    ][:10]
