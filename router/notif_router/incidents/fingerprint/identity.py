"""An event's fingerprint, and the id of its incident."""

from functools import lru_cache

from notif_router.causes import reader
from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.model.events import TELLING_FIELDS, Event, as_text
from notif_router.model.rule import StoredRule
from notif_router.support.digests import digest


def fingerprint(event: Event, rule: StoredRule) -> str:
    """The producer's `fingerprint` wins, then the rule's `group_by`, then the automatic one."""
    if event.fingerprint:
        return f"given\0{event.fingerprint}"
    if rule.group_by is not None:
        values = {key: event.value_of(key) for key in sorted(rule.group_by)}
        # Events that lack every key have nothing in common, so they are not merged for it.
        if not values or any(value is not None for value in values.values()):
            return "\0".join(("by", *(f"{key}={as_text(value)}" for key, value in values.items())))
    if not (event.message or event.error):
        # Its fields are then all that it says.
        said = " ".join(f"{name}={value}" for name, value in sorted(event.fields.items()) if isinstance(value, str))
        return f"{coarse_fingerprint(event)}\0{mask_variable_parts(said)}"
    return f"{coarse_fingerprint(event)}\0{_what_is_said(event.message, event.error)}"


@lru_cache(maxsize=256)
def _what_is_said(message: str, error: str) -> str:
    raised = mask_variable_parts(reader.of_error(error).identity) if error else ""
    return f"{mask_variable_parts(reader.of_message(message).identity)}\0{raised}"


def coarse_fingerprint(event: Event) -> str:
    fields = event.fields
    telling = [f"{name}={as_text(value)}" for name in TELLING_FIELDS if (value := fields.get(name)) is not None]
    if event.variant:
        telling.append(event.variant)
    return "\0".join((event.event, event.source, *telling))


@lru_cache(maxsize=256)
def incident_id(channel: str, fingerprint: str) -> str:
    return "inc-" + digest(f"{channel}\0{fingerprint}", 6)
