"""`decide`: a batch of events, commands and timers in, one set of changes out.

Events and commands only change cases. Then each thread that they touched is settled, which works out what to tell.
"""

from collections.abc import Sequence

from notif_router.incidents import commands
from notif_router.incidents.cases import recovering, runs
from notif_router.incidents.cases.failing import Failures
from notif_router.incidents.desk import Desk
from notif_router.incidents.fingerprint.identity import fingerprint, incident_id
from notif_router.incidents.holds import inhibit
from notif_router.incidents.threads.settle import settle
from notif_router.incidents.turn import Changes, Routed, Situation, Store
from notif_router.model.events import Event
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.outcome import Outcome
from notif_router.routing.table import RoutingTable

# More would make a turn outlast its lease.
_MOST_RELEASED_AT_ONCE = 500


def route(event: Event, table: RoutingTable) -> Routed:
    routing = table.route(event)
    ids = [incident_id(place.channel, fingerprint(event, place.rule)) for place in routing.destinations]
    return Routed(event, routing, ids)


def decide(batch: Sequence[Routed | Command], situation: Situation, store: Store, table: RoutingTable) -> Changes:
    desk = Desk(situation, store, table)
    changes, failures = desk.changes, Failures(desk)
    events = [item for item in batch if isinstance(item, Routed)]
    seen = set(store.routed_before([item.id if isinstance(item, Command) else item.event.id for item in batch]))
    _read_the_obvious(desk, events)
    failures.read_ahead(events)

    for item in batch:
        if isinstance(item, Command):
            failures.repeats.count_all()
            # A word in a thread is sent again after a crash.
            if item.id not in seen:
                seen.add(item.id)
                changes.replies[item.id] = commands.carry_out(desk, item)
        elif item.event.id in seen and item.event.is_a_failed_run:
            failures.repeats.count_all()
            runs.take_marks(desk, item)
        elif item.event.id in seen:
            changes.duplicates += 1
        else:
            seen.add(item.event.id)
            changes.outcomes[item.event.id] = _take_event(desk, failures, item)
            if item.event.fails_its_run:
                changes.failed_runs.append(item.event.id)

    failures.repeats.count_all()
    drained = _take_timers(desk)
    for thread in list(desk.threads.values()):
        settle(desk, thread)
    # A hold is closed last, so that its summary has all that it let go in this turn.
    for hold in drained:
        changes.ended_holds.append(desk.holds.close(hold.id))
    changes.holds = desk.holds.changed()
    changes.timers |= {key: hold.next_timer(desk.now) if hold else None for key, hold in changes.holds.items()}
    desk.note_what_changed()
    return changes


def _read_the_obvious(desk: Desk, events: Sequence[Routed]) -> None:
    timers = desk.situation.timers
    incidents = desk.incidents.existing({key: None for routed in events for key in routed.incident_ids})
    _read_threads(desk, [incident.thread for incident in incidents] + [it for it in timers if it.startswith("grp-")])


def _read_threads(desk: Desk, ids: Sequence[str]) -> None:
    threads = desk.stored_threads.existing(dict.fromkeys(ids))
    desk.incidents.read_ahead(key for thread in threads for key in thread.incident_ids)


def _take_event(desk: Desk, failures: Failures, routed: Routed) -> list[Outcome]:
    event, routing, incident_ids = routed
    if routing.suppressed:
        return [Outcome("suppressed", reason=routing.suppressed)]
    if event.recovered:
        failures.repeats.count_all()
        return recovering.take_recovery(desk, event)
    runs.note_change(desk, routed)
    if event.ends:
        failures.repeats.count_all()
        outcomes = recovering.take_recovery(desk, event.as_a_recovery)
        if outcomes[0].outcome == "recovered":
            return outcomes
    places = zip(routing.destinations, incident_ids, strict=True)
    outcomes = [failures.take(routed, destination, key) for destination, key in places]
    if routing.dropped_by:
        outcomes.append(Outcome("dropped", route=routing.dropped_by))
    return outcomes


def _take_timers(desk: Desk) -> list[Hold]:
    """Gives the holds that have ended and hold no thread any more."""
    drained = []
    for key in desk.situation.timers:
        desk.changes.timers[key] = None
        hold = desk.holds.by_id.get(key)
        if hold is None:
            desk.thread_named(key)
            desk.rewrite(key)
        elif hold.until > desk.now:
            # Saving sets its timer again.
            desk.holds.save(hold)
            inhibit.look_at_causes(desk.holds, hold, desk.incidents.get)
        elif _release_some(desk, hold):
            drained.append(hold)
    return drained


def _release_some(desk: Desk, hold: Hold) -> bool:
    """Settling a thread is what lets it go. Gives whether those were the last."""
    keys = desk.store.held_threads(hold.id, _MOST_RELEASED_AT_ONCE)
    _read_threads(desk, keys)
    for key in keys:
        desk.thread_named(key)
        desk.changes.held[hold.id, key] = None
    desk.holds.save(hold)
    if len(keys) == _MOST_RELEASED_AT_ONCE:
        return False
    if hold.incident and (thread := desk.thread_named(hold.incident)):
        thread.note("silence ended", desk.now, detail=hold.id)
    return True
