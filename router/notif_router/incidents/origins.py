"""How a recovery names the incidents that it ends.

An origin is a fingerprint that a producer gave, or a source with an event's name. Live incidents are listed under
their origins, each with a short mark for each field, so that a recovery need not read those that it cannot end.
"""

from collections.abc import Iterator
from typing import NamedTuple

from notif_router.incidents.cases import cases_of, marks_of
from notif_router.incidents.naming import sources_of
from notif_router.model.events import Event
from notif_router.model.incident import Incident
from notif_router.model.recovery import Recovery
from notif_router.routing.matching import folded
from notif_router.support.text import clip

_LONGEST_MESSAGE = 200


class Listing(NamedTuple):
    origin: str
    incident: str
    # None takes the incident off the list.
    marks: str | None


def recovery_of(event: Event) -> Recovery:
    by_fingerprint = event.fingerprint is not None
    marks = () if by_fingerprint else marks_of(event.fields)
    message = clip(event.cause, _LONGEST_MESSAGE)
    return Recovery(event.at, event.source, message, marks, by_fingerprint, event.firing_since)


def origin_named_by(recovery: Event) -> str:
    return origins_of(recovery)[-1]


def origins_of(event: Event) -> list[str]:
    origins = [_origin(event.source, event)]
    if event.fingerprint:
        origins.append(origin_of_fingerprint(event.fingerprint))
    return origins


def origin_of_fingerprint(fingerprint: str) -> str:
    return f"fingerprint {fingerprint}"


def listings_that_change(before: Incident | None, after: Incident) -> Iterator[Listing]:
    is_as_before = before and before.is_live and before.event is after.event and before.cases == after.cases
    if is_as_before and after.is_live and after.roster is None:
        return
    old, new = _listings(before), _listings(after)
    for origin in old.keys() - new.keys():
        yield Listing(origin, after.id, None)
    for origin, marks in new.items():
        if old.get(origin) != marks:
            yield Listing(origin, after.id, marks)


def _listings(incident: Incident | None) -> dict[str, str]:
    """A crowded incident holds unlike faults, so the end of one says nothing of it."""
    if incident is None or not incident.is_live or incident.is_group or incident.crowded:
        return {}
    origins = origins_of(incident.event) + [_origin(source, incident.event) for source in sources_of(incident)]
    marks = dict.fromkeys(mark for case in cases_of(incident) for mark in case.split())
    return dict.fromkeys(origins, " ".join(marks))


def _origin(source: str, event: Event) -> str:
    return f"source {source}\n{folded(event.event)}"
