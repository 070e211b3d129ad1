"""Add episodes up into failures. A group is one failure, and so is a fault with all its returns."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from notif_router.model.events import RANK
from notif_router.operations.reports.episodes import Episode
from notif_router.support.phrases import Phrase, labelled

_MOST_LISTED = 10
_MEMBERS_READ = 100

# A source and a title. A group has no source, and its cause for a title.
Name = tuple[str, str]


class Fault(TypedDict):
    source: str
    title: str
    count: int
    estimated: bool
    severity: str
    incident: str
    group: str | None
    previous_count: NotRequired[int]
    previous_estimated: NotRequired[bool]


@dataclass(slots=True)
class Failure:
    episodes: list[Episode]
    events: int = 0
    severity: str = "info"

    @property
    def is_estimated(self) -> bool:
        return any(episode.is_estimated for episode in self.episodes)


def failures_in(episodes: Sequence[Episode]) -> dict[Name, Failure]:
    by_name: defaultdict[Name, list[Episode]] = defaultdict(list)
    groups: defaultdict[str | None, list[Episode]] = defaultdict(list)
    for episode in episodes:
        groups[episode.row.group_id].append(episode)
    alone = groups.pop(None, [])
    for members in groups.values():
        if len(members) > 1:
            by_name["", _cause_of(members)] += members
        else:
            alone += members
    # A later episode of an incident can have another number in its title.
    latest = {episode.row.incident_id: episode.row for episode in alone}
    for episode in alone:
        row = latest[episode.row.incident_id]
        by_name[row.source, row.title].append(episode)
    return {name: _added_up(its_episodes) for name, its_episodes in by_name.items()}


def _added_up(episodes: list[Episode]) -> Failure:
    if len(episodes) == 1:
        return Failure(episodes, episodes[0].events, episodes[0].row.severity)
    episodes = _each_once(episodes)
    return Failure(episodes, events_of(episodes), max({it.row.severity for it in episodes}, key=RANK.__getitem__))


def _each_once(episodes: list[Episode]) -> list[Episode]:
    """A fault that went to several channels is counted in the one where it is largest."""
    if len({episode.row.channel for episode in episodes}) == 1:
        return episodes
    faults: defaultdict[Name, defaultdict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
    for episode in episodes:
        faults[episode.row.source, episode.row.title][episode.row.channel].append(episode)
    return [episode for by_channel in faults.values() for episode in max(by_channel.values(), key=events_of)]


def events_of(episodes: list[Episode]) -> int:
    return sum([episode.events for episode in episodes])


def top_of(
    failures: Mapping[Name, Failure], *, criticals_first: bool = False, before: Mapping[Name, Failure] | None = None
) -> list[Fault]:
    def size(name: Name) -> tuple[bool, int]:
        return criticals_first and failures[name].severity == "critical", failures[name].events

    listed = {name: _described(name, failures[name]) for name in heapq.nlargest(_MOST_LISTED, failures, key=size)}
    if before is not None:
        by_incident = {it.episodes[-1].row.incident_id: it for (source, _), it in before.items() if source}
        for name, fault in listed.items():
            earlier = before.get(name) or by_incident.get("" if fault["group"] else fault["incident"], Failure([]))
            fault["previous_count"], fault["previous_estimated"] = earlier.events, earlier.is_estimated
    return list(listed.values())


def _cause_of(members: Sequence[Episode]) -> str:
    """A title says what failed, and after a colon why. The first few members are enough to tell."""
    causes = Counter(member.row.title.split(": ", 1)[-1] for member in members[:_MEMBERS_READ])
    return min(causes, key=lambda cause: (-causes[cause], cause))


def _described(name: Name, failure: Failure) -> Fault:
    (source, title), row = name, failure.episodes[-1].row
    if not source:
        affected = len({episode.row.incident_id for episode in failure.episodes})
        title = labelled(Phrase("{count} affected", count=affected), title)
    return Fault(
        source=row.source,
        title=title,
        count=failure.events,
        estimated=failure.is_estimated,
        severity=failure.severity,
        incident=row.incident_id,
        group=None if source else row.group_id,
    )
