"""Keep the roster of who is affected, and say when newcomers are due to be announced."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from notif_router.incidents.news import note
from notif_router.model.events import as_text
from notif_router.model.incident import Incident
from notif_router.model.roster import Affected, Roster
from notif_router.support.text import clip

_MOST_NAMED = 120
# A post names this many criticals, and gives this many their own line.
_MOST_CRITICALS, _MOST_CRITICALS_OF_ONE_NAME = 70, 20
_LONGEST_CAUSE = 100
_LONGEST_NAME = 60
# For each announcement in turn: the pause in newcomers that it waits for, and the longest that it waits.
_WAITS = ((3, 30), (8, 120), (30, 300), (120, 900))
_WAIT_FOR_A_CRITICAL = 3


def with_sources(incident: Incident, sources: Mapping[str, int], now: float) -> Incident:
    """For an incident that is no group, after its count has risen by these. Most never have a second source."""
    first = incident.event.source
    if incident.crowded or (incident.roster is None and sources.keys() == {first}):
        return incident
    if incident.roster is None:
        entry = Affected(incident.id, first, incident.count - sum(sources.values()))
        incident = incident.changed(roster=Roster({entry.key: entry}))
    for source, count in sources.items():
        incident = _add(incident, Affected(incident.id, source, count), count, now)
    return incident


def with_member(group: Incident, member: Incident, sources: Mapping[str, int], now: float) -> Incident:
    """After the group's count has risen by these events of the member."""
    is_critical = (member.severity_of_events or member.severity) == "critical"
    for source, count in sources.items():
        entry = Affected(member.id, source, count, is_critical=is_critical)
        if entry.key not in roster_of(group).named:
            entry = replace(entry, event=member.event.event, workflow=_workflow_of(member))
            entry = replace(entry, cause=_cause_if_new(roster_of(group), member))
        group = _add(group, entry, member.count if len(sources) == 1 else count, now)
    return group


def sources_of(incident: Incident) -> dict[str, int]:
    if incident.roster is None:
        return {incident.event.source: incident.count}
    return {entry.source: entry.count for entry in incident.roster.named.values()}


def with_member_over(roster: Roster, member_id: str) -> Roster:
    over = {key: replace(entry, is_over=True) for key, entry in roster.named.items() if entry.incident == member_id}
    return replace(roster, named=roster.named | over, live=roster.live - 1)


def with_member_back(roster: Roster, member_id: str) -> Roster:
    back = {key: replace(entry, is_over=False) for key, entry in roster.named.items() if entry.incident == member_id}
    return replace(roster, named=roster.named | back, live=roster.live + 1)


def with_source_over(roster: Roster, source: str) -> Roster:
    over = {key: replace(entry, is_over=True) for key, entry in roster.named.items() if entry.source == source}
    return replace(roster, named=roster.named | over)


def can_show_another_critical(group: Incident, source: str, workflow: object) -> bool:
    """One that the group's post has no room for is posted apart."""
    criticals = [entry for entry in roster_of(group).named.values() if entry.is_critical]
    is_named = any((entry.source, entry.workflow) == (source, workflow or "") for entry in criticals)
    return len(criticals) < (_MOST_CRITICALS_OF_ONE_NAME if is_named else _MOST_CRITICALS)


def announce_at(incident: Incident) -> float:
    roster = incident.roster
    if roster is None or roster.newcomers == roster.announced or incident.group or incident.state == "pending":
        return math.inf
    return roster.announce_at


def announce_newcomers(incident: Incident, now: float) -> Incident:
    roster = roster_of(incident)
    roster = replace(roster, announced=roster.newcomers, announcements=roster.announcements + 1, announced_at=now)
    return note(incident.changed(roster=roster), "spread", now, detail=str(len(roster.named) + roster.unnamed))


def roster_of(incident: Incident) -> Roster:
    return incident.roster or Roster()


def _workflow_of(member: Incident) -> str:
    """For a monitor's alert, what it watches."""
    fields = member.event.fields if member.rule.details else {}
    names = ("workflow",) if member.event.firing_since is None else ("monitor", "instance", "pod")
    return next((clip(as_text(fields[name]), _LONGEST_NAME) for name in names if fields.get(name)), "")


def _cause_if_new(roster: Roster, member: Incident) -> str:
    cause = clip(member.event.cause, _LONGEST_CAUSE) if member.rule.details else ""
    return "" if any(entry.cause == cause for entry in roster.named.values()) else cause


def _add(incident: Incident, entry: Affected, its_whole_count: int, now: float) -> Incident:
    roster = roster_of(incident)
    named, known = dict(roster.named), roster.named.get(entry.key)
    if known:
        named[entry.key] = replace(known, count=known.count + entry.count, is_critical=entry.is_critical, is_over=False)
        is_news = entry.is_critical and (known.is_over or not known.is_critical)
    else:
        names = Counter(other.name for other in named.values())
        named[entry.key] = replace(entry, count=its_whole_count)
        if len(named) > _MOST_NAMED:
            # The newest of the least telling makes room.
            shared = {name for name, number in (names + Counter([entry.name])).items() if number > 1}
            least = min(reversed(named.values()), key=lambda it: (it.is_critical, it.name not in shared, it.count))
            del named[least.key]
        is_news = entry.key in named and bool(names) and (entry.is_critical or entry.name not in names)
    roster = replace(roster, named=named)
    # Whoever has acknowledged it is told once that it has spread, and after that only of criticals.
    if is_news and (incident.state != "acknowledged" or entry.is_critical or not roster.announced):
        roster = _with_newcomer(roster, now, is_critical=entry.is_critical)
    return incident.changed(roster=roster)


def _with_newcomer(roster: Roster, now: float, *, is_critical: bool) -> Roster:
    pause, longest = _WAITS[min(roster.announcements, len(_WAITS) - 1)]
    latest = now + (_WAIT_FOR_A_CRITICAL if is_critical else longest)
    if roster.newcomers > roster.announced:
        latest = min(latest, roster.announce_by)
    return replace(roster, newcomers=roster.newcomers + 1, announce_at=min(now + pause, latest), announce_by=latest)
