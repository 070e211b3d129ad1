"""Where an event goes. Pure: the same table and event always give the same answer."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter

from notif_router.limits import FORMAT
from notif_router.model.events import DEPLOY, Event
from notif_router.model.posts.delivery import channel_of, outbox_names
from notif_router.model.rule import Destination, StoredRule
from notif_router.routing import criticals
from notif_router.routing.inhibit import InhibitRule
from notif_router.routing.matching import Matcher, compile_test, folded, folded_name
from notif_router.routing.on_call import OnCall
from notif_router.routing.schema import Channel, RoutingFile, Rule
from notif_router.routing.suppression import suppression
from notif_router.routing.values import tidy_channel_name
from notif_router.support.phrases import Phrase

# The router makes these itself, so they need no declaring.
_BUILT_IN_EVENTS = (
    "llm_budget",
    "llm_drift",
    "monitoring_alert",
    "monitor_down",
    "app_error",
    "app_message",
    "webhook_message",
)
_OF_A_DEPLOY: dict[str, Any] = {"severity": "info", "fold": False}
_DEFAULT_CHANNEL = Channel()
_DIRECT_MESSAGE = StoredRule(severity="info", fold=False)
_STORED_RULE = TypeAdapter(StoredRule)
_MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Routing:
    destinations: tuple[Destination, ...] = ()
    dropped_by: str | None = None
    # Why the event is only logged (rules E5 and E6).
    suppressed: str | None = None
    # The names of the routes that matched.
    routes: tuple[str, ...] = ()

    @property
    def channels(self) -> list[str]:
        return [destination.channel for destination in self.destinations]

    @cached_property
    def is_critical(self) -> bool:
        return any(destination.rule.severity == "critical" for destination in self.destinations)

    @cached_property
    def may_escalate_to_critical(self) -> bool:
        return any(destination.rule.may_escalate_to_critical for destination in self.destinations)


class _Facts(NamedTuple):
    """All that an event's routing depends on."""

    declared: str | None
    severity: str | None
    matched: tuple[int, ...]
    is_business: bool
    # The routes that test its severity, and that it would pass as a critical.
    for_criticals: tuple[int, ...]


class _Choice(NamedTuple):
    keys: dict[str, Any]
    route: str | None
    setters: tuple[str, ...]


class RoutingTable:
    def __init__(self, data: Any, path: str) -> None:
        """Raises pydantic's ValidationError. `${NAME}` stays unresolved."""
        self.file = RoutingFile.model_validate(data)
        self.path = path
        self.stored = json.dumps({"v": FORMAT, "path": path, "file": data})
        self.digest = hashlib.sha256(self.stored.encode()).hexdigest()[:12]
        self.route_names = [route.name or f"routes[{index}]" for index, route in enumerate(self.file.routes)]
        self.inhibit = [InhibitRule(section) for section in self.file.inhibit]
        self.on_call = OnCall(self.file.on_call, self.file.timezone)
        self.matchers = [Matcher(route.match) for route in self.file.routes]
        self._for_criticals = [
            (index, Matcher({key: test for key, test in route.match.items() if key != "severity"}))
            for index, route in enumerate(self.file.routes)
            if "severity" in route.match and compile_test(route.match["severity"])("critical")
        ]
        self.declared = dict.fromkeys(_BUILT_IN_EVENTS, Rule())
        self.declared |= {folded(name): rule for name, rule in self.file.events.items()}
        self.declared[DEPLOY] = Rule.model_construct(**_OF_A_DEPLOY | self.declared.get(DEPLOY, Rule()).given())
        self._routings: dict[_Facts, Routing] = {}

    @classmethod
    def from_stored(cls, stored: bytes, digest: str) -> Self:
        """Raises ValueError."""
        record = json.loads(stored)
        if not isinstance(record, dict) or not isinstance(record.get("path"), str):
            raise ValueError(Phrase("it is not a routing table"))
        table = cls(record.get("file"), record["path"])
        table.digest = digest
        return table

    def channel(self, name: str) -> Channel:
        """`name` may be that of one of the channel's outboxes."""
        return self.file.channels.get(channel_of(name), _DEFAULT_CHANNEL)

    def outboxes(self, channel: str) -> list[str]:
        """A channel has an outbox for each of its Apprise URLs, so that one that fails holds up no other."""
        return outbox_names(channel, len(self.channel(channel).apprise_url))

    @cached_property
    def outbox_names(self) -> list[str]:
        return [name for channel in self.on_call.ever(self.channel_names) for name in self.outboxes(channel)]

    @cached_property
    def can_make_critical(self) -> bool:
        """Whether a rule makes an event critical, at once or by escalation."""
        escalations = [rule.escalate for rule in self.rules if rule.escalate]
        return any(it.severity == "critical" for it in self.rules) or any(
            it.severity == "critical" for it in escalations
        )

    @cached_property
    def rules(self) -> list[Rule]:
        return [self.file.defaults, *self.file.events.values(), *self.file.routes]

    @cached_property
    def channel_names(self) -> list[str]:
        """Every channel that the file names or can send to."""
        names = [*self.file.defaults.channel, *self.file.channels]
        for rule in self.rules:
            if "channel" in rule.model_fields_set:
                names += rule.channel
            if rule.escalate:
                names += rule.escalate.channel
            for step in rule.unacknowledged or ():
                names += step.channel
        names += [channel.fallback.channel for channel in self.file.channels.values() if channel.fallback]
        if report := self.file.telemetry.report:
            names.append(report.channel)
        if self.file.recap:
            names.append(self.file.recap.channel)
        names += [f"@{name}" for rota_name, rota in self.file.on_call.items() for name in (rota_name, *rota.everyone)]
        return list(dict.fromkeys(names))

    def route(self, event: Event) -> Routing:
        if reason := suppression(event):
            return Routing(suppressed=reason)
        if event.recovered:
            # It goes wherever the incidents that it ends are.
            return Routing()
        if event.post_to is not None:
            return Routing((Destination(tidy_channel_name(event.post_to), _DIRECT_MESSAGE),))
        name = folded_name(event.event)
        for_criticals = tuple([index for index, matcher in self._for_criticals if matcher.matches(event)])
        declared = name if name in self.declared else None
        facts = _Facts(declared, event.severity, tuple(self._search(event)), event.is_business, for_criticals)
        routing = self._routings.get(facts)
        if routing is None:
            if len(self._routings) > _MOST_REMEMBERED:
                self._routings.clear()
            routing = self._routings[facts] = self._routing(facts)
        return routing

    def _search(self, event: Event) -> list[int]:
        matched = []
        for index, matcher in enumerate(self.matchers):
            if matcher.matches(event):
                matched.append(index)
                if self.file.routes[index].ends_search:
                    break
        return matched

    def _routing(self, facts: _Facts) -> Routing:
        declared, severity, matched, is_business, _ = facts
        routing = self._resolve(declared, severity, matched, is_business)
        if severity == "critical" or not (routing.is_critical or routing.may_escalate_to_critical):
            return routing
        routes, unmet = self.file.routes, self._only_for_a_critical(facts)
        setters = [index for index in unmet if routes[index].only_sets_keys]
        critical = self._resolve(declared, severity, tuple(sorted([*matched, *setters])), is_business)
        if routing.is_critical:
            routing, places = critical, critical.destinations
        else:
            places = tuple(criticals.with_calls_of(routing.destinations, critical.destinations))
        for index in unmet:
            if index not in setters:
                places = tuple(criticals.with_calls_added(places, _stored(routes[index].given())))
        return replace(routing, destinations=places)

    def _only_for_a_critical(self, facts: _Facts) -> list[int]:
        """The further routes that the search would have matched, had the event been sent as a critical."""
        routes, found = self.file.routes, []
        whatever_severity = [index for index in facts.matched if "severity" not in routes[index].match]
        for index in sorted([*whatever_severity, *facts.for_criticals]):
            if index not in facts.matched:
                found.append(index)
            if routes[index].ends_search:
                break
        return found

    @cached_property
    def mentions_by_channel(self) -> dict[str, list[str]]:
        """Everyone whom the file can mention in each channel."""
        mentions: dict[str, dict[str, None]] = {}
        for destination in self._possible_destinations():
            for mention, channels in _mentions_of(destination.rule):
                for channel in self._with_fallbacks(channels or [destination.channel]):
                    mentions.setdefault(channel, {}).update(dict.fromkeys(self.on_call.ever((mention or "").split())))
        return {channel: list(names) for channel, names in mentions.items()}

    def _with_fallbacks(self, channels: Iterable[str]) -> list[str]:
        names = list(channels)
        # The list grows as it is gone through, since a fallback may have one of its own.
        for name in names:
            fallback = self.channel(name).fallback
            if fallback and fallback.channel not in names:
                names.append(fallback.channel)
        return names

    def _possible_destinations(self) -> Iterator[Destination]:
        for declared in (None, *self.declared):
            yield from self._resolve(declared, None, ()).destinations
            routes = enumerate(self.file.routes)
            fitting = [i for i, it in routes if declared is None or compile_test(it.match.get("event", "*"))(declared)]
            pairs = [pair for pair in combinations(fitting, 2) if self._sets_keys_for(*pair)]
            for matched in (*zip(fitting), *pairs):
                yield from self._resolve(declared, None, matched).destinations

    def _sets_keys_for(self, earlier: int, later: int) -> bool:
        return self.file.routes[earlier].only_sets_keys and not self.file.routes[later].only_sets_keys

    def _resolve(
        self, declared: str | None, severity: str | None, matched: tuple[int, ...], is_business: bool = False
    ) -> Routing:
        own = {"severity": "info"} if is_business else {}
        own |= self.file.defaults.given() | (self.declared[declared].given() if declared else {})
        is_undeclared = not (declared or matched or is_business)
        if severity:
            own["severity"] = severity
        found: list[_Choice] = []
        set_so_far: dict[str, Any] = {}
        setters: tuple[str, ...] = ()
        dropped_by = None
        for index in matched:
            route, name = self.file.routes[index], self.route_names[index]
            if route.drop:
                dropped_by = name
            elif route.only_sets_keys:
                set_so_far, setters = route.given() | set_so_far, (*setters, name)
            else:
                found.append(_Choice(own | route.given() | set_so_far, name, setters))
        if not (matched and self.file.routes[matched[-1]].ends_search):
            found.append(_Choice(own | set_so_far, next(iter(setters), None), setters))
        destinations: dict[str, Destination] = {}
        for choice in found:
            rule = _stored(choice.keys)
            for channel in rule.channel:
                if channel not in destinations:
                    destinations[channel] = Destination(channel, rule, choice.route, is_undeclared, choice.setters)
                    rule = criticals.without_steps_to_other_channels(rule)
        routes = tuple(self.route_names[index] for index in matched)
        return Routing(tuple(destinations.values()), dropped_by, routes=routes)


def _stored(keys: dict[str, Any]) -> StoredRule:
    return _STORED_RULE.validate_python(Rule.model_construct(**keys).model_dump())


def _mentions_of(rule: StoredRule) -> Iterator[tuple[str | None, tuple[str, ...]]]:
    """Each with its channels, where those are not the event's own."""
    yield rule.mention, ()
    if rule.fold and rule.escalate:
        yield rule.escalate.mention, rule.escalate.channel
    if rule.fold:
        yield from ((step.mention, step.channel) for step in rule.unacknowledged or ())
