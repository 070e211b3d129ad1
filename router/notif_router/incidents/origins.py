"""How a recovery names the incidents that it ends.

An origin is a fingerprint that a producer gave, or a source with an event's name. Live incidents are listed under
their origins, each with a short mark for each field, so that a recovery need not read those that it cannot end.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from notif_router.incidents.naming import sources_of
from notif_router.model.events import Event, as_text
from notif_router.model.incident import Incident
from notif_router.model.recovery import Recovery
from notif_router.routing.matching import folded
from notif_router.support.text import clip

# An incident's sample may keep no more than this of a field.
_LONGEST_COMPARED = 2000
_LONGEST_MESSAGE = 200


class Listing(NamedTuple):
    origin: str
    incident: str
    # None takes the incident off the list.
    marks: str | None


def recovery_of(event: Event) -> Recovery:
    by_fingerprint = event.fingerprint is not None
    marks = () if by_fingerprint else marks_of(event)
    message = clip(event.cause, _LONGEST_MESSAGE)
    return Recovery(event.at, event.source, message, marks, by_fingerprint, event.firing_since)


def origin_named_by(recovery: Event) -> str:
    return origins_of(recovery)[-1]


def origins_of(event: Event) -> list[str]:
    origins = [_origin(event.source, event)]
    if event.fingerprint:
        origins.append(f"fingerprint {event.fingerprint}")
    return origins


def marks_of(event: Event) -> tuple[str, ...]:
    return tuple(_mark(name, value) for name, value in event.fields.items() if value is not None)


def listings_that_change(before: Incident | None, after: Incident) -> Iterator[Listing]:
    if before and before.is_live and after.is_live and before.event is after.event and after.roster is None:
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
    return dict.fromkeys(origins, " ".join(marks_of(incident.event)))


def _origin(source: str, event: Event) -> str:
    return f"source {source}\n{folded(event.event)}"


def _mark(name: str, value: object) -> str:
    text = f"{name}={clip(as_text(value), _LONGEST_COMPARED)}"
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()
