"""Why an event went where it did, for `explain` and the playground."""

from typing import TypedDict

from notif_router.model.events import Event
from notif_router.model.rule import Destination
from notif_router.routing.matching import folded
from notif_router.routing.table import RoutingTable
from notif_router.support.phrases import Phrase


class RouteVerdict(TypedDict):
    route: str
    matched: bool
    tried: bool
    why: str
    # Its keys that apply, since no earlier route has set them.
    sets: list[str]


def verdicts_on(table: RoutingTable, event: Event) -> list[RouteVerdict]:
    """What each route made of the event, and why."""
    verdicts: list[RouteVerdict] = []
    ended_by, already_set, applied = None, set[str](), table.route(event).routes
    for name, route, matcher in zip(table.route_names, table.file.routes, table.matchers, strict=True):
        why_not = Phrase('"{route}" had ended the search', route=ended_by) if ended_by else matcher.why_not(event)
        if name in applied:
            why_not = None
        if why_not:
            verdicts.append(RouteVerdict(route=name, matched=False, tried=not ended_by, why=why_not, sets=[]))
        elif route.drop:
            verdicts.append(RouteVerdict(route=name, matched=True, tried=True, why=Phrase("drops it"), sets=[]))
        else:
            effect = Phrase("ends the search") if route.ends_search else Phrase("the search continues")
            sets = sorted(route.given().keys() - already_set)
            verdicts.append(RouteVerdict(route=name, matched=True, tried=True, why=effect, sets=sets))
        if not why_not and route.ends_search:
            ended_by = name
        if not why_not and route.only_sets_keys:
            already_set.update(route.given())
    return verdicts


def chooser_of(table: RoutingTable, event: Event, destination: Destination) -> str:
    """What in the file has sent the event to this channel."""
    if destination.route:
        route = table.file.routes[table.route_names.index(destination.route)]
        if "channel" in route.model_fields_set:
            return Phrase('the route "{route}" names this channel', route=destination.route)
    declared = table.declared.get(folded(event.event))
    if declared and "channel" in declared.model_fields_set:
        return Phrase('no matching route names a channel, and "events" names this one for {event}', event=event.event)
    if "channel" in table.file.defaults.model_fields_set:
        return Phrase('neither a matching route nor the event names a channel, so it is the one in "defaults"')
    return Phrase("the routing file names no channel for it, so it is the built-in default")
