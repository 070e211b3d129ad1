"""Which live incidents hold which others, by the routing file's `inhibit`."""

from collections.abc import Sequence
from dataclasses import replace

from notif_router.model.events import Event, Severity
from notif_router.model.hold import NO_END, Hold, Inhibition, Inhibitor
from notif_router.model.incident import Incident
from notif_router.routing.inhibit import InhibitRule

_MOST_CAUSES = 100


def keys_it_causes(incident: Incident, rules: Sequence[InhibitRule]) -> set[str]:
    if incident.state not in ("open", "acknowledged") or incident.is_group:
        return set()
    shown = as_shown(incident.event, incident.severity)
    return {rule.key_for(shown) for rule in rules if rule.cause.matches(shown)}


def begun_by(incident: Incident, key: str, now: float) -> Hold:
    about = f"{incident.event.event} · {incident.event.source}"
    # Its summary is a delivery under its id, so the next one with this key needs another.
    return Hold(f"inhibit-{key}-{int(now * 1000):x}", now, NO_END, inhibition=Inhibition(key, about, {}))


def with_cause(inhibition: Inhibition, incident_id: str, incident: Incident | None) -> Inhibition:
    """`incident` is None once it is a cause no longer."""
    causes = dict(inhibition.causes)
    if incident is None:
        causes.pop(incident_id, None)
    elif incident_id in causes or len(causes) < _MOST_CAUSES:
        causes[incident_id] = Inhibitor(incident.event.id, incident.held_by)
    return replace(inhibition, causes=causes)


def holds(inhibition: Inhibition, incident_id: str, first_event: str, own_holds: set[str]) -> bool:
    """An incident never holds itself: not directly, not from another channel, and not through one that it holds."""
    return any(
        key != incident_id and cause.first_event != first_event and cause.held_by not in own_holds
        for key, cause in inhibition.causes.items()
    )


def as_shown(event: Event, severity: Severity) -> Event:
    """Whoever writes a matcher has seen the post, so its `severity` means the one that the post shows."""
    return event if event.severity == severity else event.model_copy(update={"severity": severity})
