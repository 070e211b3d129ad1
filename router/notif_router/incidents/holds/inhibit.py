"""Which incidents hold others, by the routing file's `inhibit`. A cause holds only while it still fails."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from notif_router import limits
from notif_router.incidents.holds.active import Holds, as_shown
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import INHIBITION, NO_END, Hold, Inhibition, Inhibitor
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import Thread

_MOST_CAUSES = 100


def follow_causes(holds: Holds, thread: Thread, incidents: Iterable[Incident]) -> float:
    """Begin, keep or end the inhibitions that these incidents cause. Gives when one of them stops being a cause."""
    look_at = math.inf
    for incident in incidents if holds.table.inhibit or holds.inhibitions else ():
        causes = {} if thread.is_pending else _causes_in(holds, incident)
        _update(holds, incident.id, causes)
        look_at = min([look_at, *(case.stale_at for case in causes.values())])
    return look_at


def look_at_causes(holds: Holds, hold: Hold, read: Callable[[str], Incident | None]) -> None:
    """In case the record of one is lost."""
    for key in hold.causes:
        if read(key) is None:
            _update(holds, key, {})


def _causes_in(holds: Holds, incident: Incident) -> dict[str, Case]:
    """By the key of each inhibition."""
    causes: dict[str, Case] = {}
    for case in incident.cases:
        if case.still_fails(holds.now):
            shown = as_shown(case.event, case.shown_severity)
            causes |= {rule.key_for(shown): case for rule in holds.table.inhibit if rule.cause.matches(shown)}
    return causes


def _update(holds: Holds, incident_id: str, causes: dict[str, Case]) -> None:
    for key in causes.keys() - holds.inhibitions.keys():
        # Past the cap nothing more is held, so nothing is missed.
        if len(holds.inhibitions) < limits.INHIBITIONS:
            holds.save(_begun_by(causes[key], key, holds.now))
    for key, hold in list(holds.inhibitions.items()):
        after = _with_cause(hold.causes, incident_id, causes.get(key))
        if after == hold.causes:
            continue
        if all(cause.held_by == hold.id for cause in after.values()):
            holds.save(replace(hold, until=holds.now))
        elif hold.inhibition:
            holds.save(replace(hold, inhibition=replace(hold.inhibition, causes=after)))


def _begun_by(case: Case, key: str, now: float) -> Hold:
    about = f"{case.event.event} · {case.event.source}"
    # Its summary is a delivery under its id, so the next one with this key needs another.
    return Hold(f"{INHIBITION}{key}-{int(now * 1000):x}", now, NO_END, inhibition=Inhibition(key, about, {}))


def _with_cause(causes: dict[str, Inhibitor], incident_id: str, case: Case | None) -> dict[str, Inhibitor]:
    if case is None:
        return {key: cause for key, cause in causes.items() if key != incident_id}
    if incident_id in causes or len(causes) < _MOST_CAUSES:
        return causes | {incident_id: Inhibitor(case.event.id, case.held_by)}
    return causes
