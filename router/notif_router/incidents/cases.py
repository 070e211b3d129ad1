"""The cases of an incident: the different sets of fields that its events have had.

Two hosts that fail in the same words are one incident. The recovery of one host must not close it.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from notif_router.model.events import as_text
from notif_router.model.incident import Incident
from notif_router.model.recovery import Recovery
from notif_router.support.text import clip

_MOST_CASES = 20
# An incident's sample may keep no more than this of a field.
_LONGEST_COMPARED = 2000


def marks_of(fields: Mapping[str, Any]) -> tuple[str, ...]:
    """A short digest of each field, by which it is compared."""
    return tuple(_mark(name, value) for name, value in fields.items() if value is not None)


def cases_of(incident: Incident) -> tuple[str, ...]:
    """Each is its marks, separated by spaces."""
    return incident.cases or (" ".join(marks_of(incident.event.fields)),)


def with_cases(incident: Incident, all_fields: Iterable[Mapping[str, Any]]) -> Incident:
    """Most incidents have one case, which their sample shows. Nothing is stored for those."""
    seen: list[Mapping[str, Any]] = [] if incident.cases else [incident.event.fields]
    for fields in all_fields:
        if max(len(incident.cases), len(seen)) >= _MOST_CASES:
            break
        if fields not in seen:
            seen.append(fields)
            incident = incident.changed(cases=tuple(dict.fromkeys((*cases_of(incident), " ".join(marks_of(fields))))))
    return incident


def is_named_by(incident: Incident, recovery: Recovery) -> bool:
    return any(has_marks(case, recovery.marks) for case in cases_of(incident))


def not_ended_by(incident: Incident, recovery: Recovery) -> tuple[str, ...]:
    return tuple(case for case in incident.cases if not has_marks(case, recovery.marks))


def has_marks(case: str, marks: Iterable[str]) -> bool:
    return all(mark in case for mark in marks)


def _mark(name: str, value: object) -> str:
    text = f"{name}={clip(as_text(value), _LONGEST_COMPARED)}"
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()
