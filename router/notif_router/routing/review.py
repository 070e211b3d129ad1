"""Faults that a routing file can have although each of its keys is well formed."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from notif_router.model.events import TELLING_FIELDS, Event
from notif_router.model.rule import StoredSpan
from notif_router.routing.json_text import KeyPath
from notif_router.routing.matching import BUILT_IN_KEYS, compile_test, folded
from notif_router.routing.on_call import NEXT
from notif_router.routing.quiet_hours import is_always_quiet
from notif_router.routing.schema import Route
from notif_router.routing.table import RoutingTable
from notif_router.routing.values import VARIABLE, did_you_mean, tidy_channel_name
from notif_router.support.phrases import Phrase

Finding = tuple[KeyPath, str]

_NEED_FOLDING = ("threshold", "escalate", "group_by", "digest_every", "resolve_after", "unacknowledged")
_SECRET_KEYS = ("webhook_url", "token", "json_url", "secret")


def errors(table: RoutingTable, data: dict[str, Any]) -> Iterator[Finding]:
    duplicates = [*_same_name(data, "events", folded), *_same_name(data, "channels", tidy_channel_name)]
    yield from duplicates or _failed_tests(table)
    yield from _fallback_cycles(table, data)
    yield from _rotas_taken_for_people(table)


def warnings(table: RoutingTable) -> Iterator[Finding]:
    for index, route in enumerate(table.file.routes):
        yield from _never_matches(table, index)
        yield from _misspelt(table, index, route)
        if route.drop and not route.match:
            yield ("routes", index), Phrase("this route has no match, so it drops every event that reaches it")
    sections = [("defaults",), *(("events", name) for name in table.file.events)]
    places: list[KeyPath] = [*sections, *(("routes", index) for index in range(len(table.file.routes)))]
    for place, rule in zip(places, table.rules, strict=True):
        for key in rule.group_by or ():
            yield from _misspelt_key((*place, "group_by"), key)
        if is_always_quiet(tuple(StoredSpan(it.days, it.start, it.end, it.dates) for it in rule.quiet_hours or ())):
            yield (*place, "quiet_hours"), Phrase("these spans are quiet all the time")
        for key in ("title", "text", "runbook"):
            if re.search(r"(?<!\{)\{[a-z_.]+\}", getattr(rule, key) or ""):
                yield (*place, key), Phrase("single braces are shown as they are. A value is written {{ message }}.")
        for key in _NEED_FOLDING:
            if not rule.fold and key in rule.model_fields_set and getattr(rule, key):
                yield (*place, key), Phrase('this has no effect beside "fold": false')
    if table.file.on_call:
        yield from _misspelt_rotas(table)
    for index, inhibit in enumerate(table.file.inhibit):
        for part, keys in (("while", inhibit.cause), ("hold", inhibit.hold), ("equal", inhibit.equal)):
            for key in keys:
                yield from _misspelt_key(("inhibit", index, part), key)
    for name in table.file.events:
        if "*" in name or "?" in name:
            yield (
                ("events", name),
                Phrase('an event is declared by its exact name. Globs work in the "match" of a route.'),
            )
    for name, channel in table.file.channels.items():
        secrets = [(key, getattr(channel, key)) for key in _SECRET_KEYS]
        secrets += [("apprise_url", url) for url in channel.apprise_url]
        for key in dict.fromkeys(key for key, value in secrets if value and not VARIABLE.search(value)):
            yield ("channels", name, key), Phrase("a secret is written out. Put it in .env and write ${NAME} here.")
        if channel.fallback and channel.fallback.channel not in table.file.channels:
            wanted, others = channel.fallback.channel, table.file.channels.keys() - {name}
            if hint := did_you_mean(wanted, sorted(others), 0.75):
                yield (
                    ("channels", name, "fallback"),
                    Phrase('"{name}" is taken for a channel in Mattermost.{mend}', name=wanted, mend=hint),
                )
        if channel.buttons and (channel.apprise_url or channel.json_url):
            yield (
                ("channels", name, "buttons"),
                Phrase("only Mattermost has buttons. This channel's notices have a link."),
            )


def _rotas_taken_for_people(table: RoutingTable) -> Iterator[Finding]:
    for name, rota in table.file.on_call.items():
        for person in rota.everyone:
            if table.on_call.is_a_rota(f"@{person}"):
                yield ("on_call", name), Phrase('"{name}" is the name of both a rota and a person', name=person)
    for name in filter(table.on_call.is_a_rota, table.file.channels):
        yield ("channels", name), Phrase('a rota has no settings. Give them to each person, as in "@alice".')


def _misspelt_rotas(table: RoutingTable) -> Iterator[Finding]:
    mentions = [name for names in table.mentions_by_channel.values() for name in names]
    for name, rota in table.file.on_call.items():
        for written in dict.fromkeys([*table.channel_names, *mentions]):
            is_known = table.on_call.is_a_rota(written) or written[1:] in rota.everyone
            if not is_known and (hint := did_you_mean(written, [f"@{name}", f"@{name}{NEXT}"], 0.85)):
                yield ("on_call", name), Phrase('"{name}" is not taken for this rota.{mend}', name=written, mend=hint)


def _fallback_cycles(table: RoutingTable, data: dict[str, Any]) -> Iterator[Finding]:
    reported: set[str] = set()
    for written in data.get("channels", ()):
        path = [tidy_channel_name(written)]
        while len(path) == len(set(path)) and (fallback := table.channel(path[-1]).fallback):
            path.append(fallback.channel)
        if len(path) > 1 and path[-1] == path[0] and path[0] not in reported:
            reported.update(path)
            yield (
                ("channels", written, "fallback"),
                Phrase("the fallbacks form a cycle: {path}. Remove one.", path=" → ".join(path)),
            )


def _same_name(data: dict[str, Any], section: str, tidy: Callable[[str], str]) -> Iterator[Finding]:
    seen: dict[str, str] = {}
    for name in data.get(section, ()):
        if (first := seen.setdefault(tidy(name), name)) != name:
            yield (section, name), Phrase('duplicate key: it means the same as "{first}". Keep one.', first=first)


def _failed_tests(table: RoutingTable) -> Iterator[Finding]:
    for index, test in enumerate(table.file.tests):
        event = Event(id="test", at=0, **test.model_dump(exclude={"name", "expect"}))
        reached = table.route(event).channels
        if set(reached) != set(test.expect):
            found, expected = (", ".join(names) or Phrase("no channel") for names in (reached, test.expect))
            yield (
                ("tests", index),
                Phrase(
                    "test failed: {event} goes to {found}, but should go to {expected}",
                    event=test.event,
                    found=found,
                    expected=expected,
                ),
            )


def _never_matches(table: RoutingTable, index: int) -> Iterator[Finding]:
    match = table.file.routes[index].match
    for key, wanted in match.items():
        if _is_impossible(wanted):
            yield ("routes", index, "match", key), Phrase("this route can never match: no value passes this test")
    by_field = {key.removeprefix("fields."): wanted for key, wanted in match.items()}
    for earlier, route in enumerate(table.file.routes[:index]):
        tests = ((key.removeprefix("fields."), wanted) for key, wanted in route.match.items())
        if route.ends_search and all(key in by_field and _covers(wanted, by_field[key]) for key, wanted in tests):
            name = table.route_names[earlier]
            mend = (
                Phrase("Move it up.")
                if route.drop
                else Phrase('Move it up, or give "{name}" "continue": true.', name=name)
            )
            yield (
                ("routes", index),
                Phrase('this route can never match: "{name}" takes its events first. {mend}', name=name, mend=mend),
            )
            return


def _is_impossible(wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(wanted == [])
    if "exists" in wanted and wanted.keys() & {"regex", "min", "max"}:
        return compile_test({"exists": wanted["exists"]})(None)
    return "min" in wanted and "max" in wanted and not compile_test({"max": wanted["max"]})(wanted["min"])


def _covers(wider: Any, narrower: Any) -> bool:
    """True only when every value that passes `narrower` surely passes `wider`."""
    if isinstance(narrower, list):
        return all(_covers(wider, item) for item in narrower)
    if wider == narrower or isinstance(narrower, dict):
        return bool(wider == narrower)
    if isinstance(wider, list):
        return any(_covers(item, narrower) for item in wider)
    if "*" in str(narrower) or "?" in str(narrower):
        return isinstance(wider, str) and "?" not in wider and compile_test(wider)(narrower)
    # A literal stands for every letter case, which a regex need not accept.
    return "regex" not in str(wider) and compile_test(wider)(narrower)


def _misspelt_key(at: KeyPath, key: str) -> Iterator[Finding]:
    if doubt := doubt_about_key(key):
        yield at, doubt


def doubt_about_key(key: str) -> str | None:
    usual = (*BUILT_IN_KEYS, *TELLING_FIELDS, "audience", "error", "mode")
    if key in usual or "." in key or not (hint := did_you_mean(key, usual, 0.8)):
        return None
    return Phrase('"{key}" is read as a field.{mend} If not, write "fields.{field}".', key=key, mend=hint, field=key)


def _misspelt(table: RoutingTable, index: int, route: Route) -> Iterator[Finding]:
    for key in route.match:
        yield from _misspelt_key(("routes", index, "match", key), key)
    name, declared = route.match.get("event"), table.file.events
    if isinstance(name, str) and not any(map(compile_test(name), declared)):
        hint = did_you_mean(name, declared, 0.85)
        if hint:
            yield (
                ("routes", index, "match", "event"),
                Phrase('no event "{name}" is declared.{mend}', name=name, mend=hint),
            )
