"""Add episodes up into failures. A group is one failure, and so is a fault with all its returns."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from notif_router.model.events import RANK
from notif_router.model.incidents.past_incident import PastIncident
from notif_router.operations.reports.episodes import Episode
from notif_router.support.phrases import Phrase, labelled

_MOST_LISTED = 10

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

    @property
    def is_estimated(self) -> bool:
        return any(episode.is_estimated for episode in self.episodes)

    @property
    def severity(self) -> str:
        return max((episode.row.severity for episode in self.episodes), key=RANK.__getitem__)


def failures_in(episodes: Sequence[Episode]) -> dict[Name, Failure]:
    """One that went to several channels is counted in the one where it is largest."""
    causes = _causes_of_groups(episodes)
    # A later episode of an incident can have another number in its title.
    latest = {episode.row.incident_id: episode.row for episode in episodes}
    in_a_channel: dict[tuple[Name, str], Failure] = {}
    largest: dict[Name, Failure] = {}
    for episode in episodes:
        row = latest[episode.row.incident_id]
        name = ("", causes[episode.row.group_id]) if episode.row.group_id in causes else (row.source, row.title)
        failure = in_a_channel.setdefault((name, row.channel), Failure([]))
        failure.episodes.append(episode)
        failure.events += episode.events
        if failure.events >= largest.get(name, failure).events:
            largest[name] = failure
    return largest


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


def _causes_of_groups(episodes: Sequence[Episode]) -> dict[str | None, str]:
    members: defaultdict[str | None, list[PastIncident]] = defaultdict(list)
    for episode in episodes:
        if episode.row.group_id:
            members[episode.row.group_id].append(episode.row)
    # A title says what failed, and after a colon why.
    causes = {key: Counter(row.title.split(": ", 1)[-1] for row in rows) for key, rows in members.items() if rows[1:]}
    return {key: min(counts, key=lambda cause: (-counts[cause], cause)) for key, counts in causes.items()}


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
