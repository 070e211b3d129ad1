"""The route worker: read a batch, decide, commit, wake the channels."""

import gc
import hashlib
import time
from dataclasses import dataclass, field, replace

import redis
import structlog

from notif_router import limits
from notif_router.incidents.model import Command
from notif_router.incidents.recovery import caller_of
from notif_router.incidents.turn import Changes, Routed, Turn, crowded_ids, route, targets
from notif_router.model.events import Event
from notif_router.routing.table import RoutingTable
from notif_router.settings import SettingError
from notif_router.store import codec
from notif_router.store.deadlines import Deadlines
from notif_router.store.jobs import Wakes
from notif_router.store.scripts import LeaseLostError
from notif_router.store.tables import Tables
from notif_router.store.turns import Batch, Entry, SetAside, Turns
from notif_router.support.environment import Environment
from notif_workers.runtime.file_watch import FileWatch
from notif_workers.runtime.lifecycle import Lifecycle
from notif_workers.runtime.outside_monitor import OutsideMonitor

log = structlog.get_logger()

_BATCH = 500
_IDLE_WAIT = 0.4
_SMALL_BATCH, _GATHER = 100, 0.01
# An incident with its progress takes about 2 KiB, and incidents may fill a fifth of Redis.
_MEMORY_PER_INCIDENT = 10 * limits.KIB


@dataclass
class _Inputs:
    """A batch's entries, read and in their order."""

    ordered: list[Routed | Command] = field(default_factory=list)
    payloads: dict[str, bytes] = field(default_factory=dict)
    set_aside: list[SetAside] = field(default_factory=list)


class RouteWorker:
    def __init__(self, environment: Environment) -> None:
        self._life = Lifecycle("route")
        self._life.describe(active=False)
        client = self._life.client
        self._turns = Turns(client, self._life.worker.name)
        self._tables = Tables(client)
        self._wakes = Wakes(client)
        self._deadlines = Deadlines(client)
        self._file = FileWatch(self._tables)
        self._monitor = OutsideMonitor(client, environment)
        self._single_turns_left = 0
        self._chores_at = 0.0
        self._has_routed = False

    def run(self) -> None:
        # A turn makes thousands of short-lived objects and no cycles. Collecting after every 700 is wasted.
        gc.freeze()
        gc.set_threshold(20_000)
        self._life.run(self.turn, on_leaving=self._turns.release, on_outage=self._deadlines.note_outage)

    def turn(self) -> None:
        self._file.look()
        batch = self._turns.begin(1 if self._single_turns_left else _BATCH)
        self._report(is_active=batch is not None)
        if batch is None:
            return self._life.stop.sleep(_IDLE_WAIT)
        table = self._tables.get(batch.table_digest)
        if table is None:
            return self._do_without_table()
        self._has_routed = True

        if batch.entries or batch.timers:
            self._route_or_find_culprit(batch, table)
        else:
            self._wakes.send(self._turns.overdue_channels())
        is_time_for_chores = time.monotonic() >= self._chores_at
        if is_time_for_chores:
            self._chores_at = time.monotonic() + 0.7
            self._deadlines.report_missed()
        # Under a storm, history must be forgotten as fast as it is written.
        if is_time_for_chores or len(batch.entries) > 20:
            for _ in range(20):
                if not self._turns.forget_old():
                    break
        if batch.paused:
            return self._life.stop.sleep(0.05)
        self._monitor.routing_runs()
        if not (batch.entries or batch.timers):
            return self._turns.wait_for_entries(_IDLE_WAIT)
        # A turn for every few events would keep Redis busy, and producers waiting behind it.
        return (
            time.sleep(_GATHER)
            if len(batch.entries) + len(batch.timers) < _SMALL_BATCH and not self._single_turns_left
            else None
        )

    def _report(self, *, is_active: bool) -> None:
        worker = self._life.worker
        if is_active != worker.active:
            log.info("routing" if is_active else "standing_by")
        if (is_active, self._file.error) != (worker.active, worker.config_error):
            self._life.describe(active=is_active, config_error=self._file.error)

    def _do_without_table(self) -> None:
        if self._file.error and not self._has_routed:
            self._turns.release()
            raise SettingError(f"the routing file is broken, and there is no earlier good one:\n{self._file.error}")
        self._file.restore()
        self._life.stop.sleep(_IDLE_WAIT)

    def _route_or_find_culprit(self, batch: Batch, table: RoutingTable) -> None:
        """A batch that fails is gone through again one input at a time, and the culprit is set aside."""
        is_single = self._single_turns_left > 0
        if is_single:
            self._single_turns_left -= 1
            batch = replace(batch, timers=[] if batch.entries else batch.timers)
        try:
            try:
                self._route(batch, table)
            except (redis.RedisError, LeaseLostError):
                raise
            except Exception as error:
                log.exception("batch_failed", entries=len(batch.entries), timers=len(batch.timers))
                if is_single:
                    culprits = [_set_aside(entry, error) for entry in batch.entries if entry.kind == b"event"]
                    self._turns.commit(batch, Changes(), {}, set_aside=culprits)
                else:
                    self._single_turns_left = len(batch.entries) + len(batch.timers)
        except LeaseLostError:
            log.warning("lease_lost", entries=len(batch.entries))

    def _route(self, batch: Batch, table: RoutingTable) -> None:
        inputs = _read(batch.entries, table)
        cap = min(limits.OPEN_INCIDENTS, batch.max_memory // _MEMORY_PER_INCIDENT or limits.OPEN_INCIDENTS)
        seen, incidents = self._turns.load(list(inputs.payloads), _touched(inputs, batch, table, cap))

        events = [item.event for item in inputs.ordered if isinstance(item, Routed)]
        events += [incidents[timer].event for timer in batch.timers if timer in incidents]
        calls = self._turns.recent_calls(set(filter(None, map(caller_of, events))), batch.now)

        live = batch.live_incidents
        turn = Turn(table, incidents, batch.holds, batch.now, live_incidents=live, incident_cap=cap, calls=calls)
        duplicates = 0
        for item in inputs.ordered:
            if isinstance(item, Command):
                turn.command(item)
            elif item.event.id in seen:
                duplicates += 1
            else:
                seen.add(item.event.id)
                turn.event(item)
        for timer in batch.timers:
            turn.timer(timer)
        changes = turn.finish()

        wakes = self._turns.commit(batch, changes, inputs.payloads, duplicates=duplicates, set_aside=inputs.set_aside)
        self._wakes.send(wakes)
        _log(inputs, changes)


def _read(entries: list[Entry], table: RoutingTable) -> _Inputs:
    inputs = _Inputs()
    for entry in entries:
        if entry.kind == b"command":
            inputs.ordered.append(codec.decode(Command, entry.payload))
            continue
        try:
            event = Event.model_validate_json(entry.payload)
        except ValueError as error:
            inputs.set_aside.append(_set_aside(entry, error))
        else:
            inputs.ordered.append(route(event, table))
            inputs.payloads.setdefault(event.id, entry.payload)
    return inputs


def _touched(inputs: _Inputs, batch: Batch, table: RoutingTable, cap: int) -> set[str]:
    """Every incident that the turn may read."""
    events = [item for item in inputs.ordered if isinstance(item, Routed)]
    touched = {key for routed in events for key in routed.incident_ids}
    if batch.live_incidents + len(touched) >= cap:
        touched.update(key for it in events for to in it.routing.destinations for key in crowded_ids(it.event, to))
    touched.update(hold.silence.incident for hold in batch.holds if hold.silence and hold.silence.incident)
    return touched.union(batch.timers, *(targets(it, table) for it in inputs.ordered if isinstance(it, Command)))


def _set_aside(entry: Entry, error: Exception) -> SetAside:
    try:
        event_id = Event.model_validate_json(entry.payload).id
        reason = f"routing it failed ({type(error).__name__})"
    except ValueError:
        event_id = hashlib.sha256(entry.payload).hexdigest()[:16]
        reason = "it is not an event in a format that this release reads"
    log.error("event_set_aside", event_id=event_id, reason=reason)
    return SetAside(event_id, entry.payload, reason)


def _log(inputs: _Inputs, changes: Changes) -> None:
    """One line for each outcome but a repeat's: a storm must not become a storm of log lines."""
    outcomes = dict(changes.outcomes)
    for item in inputs.ordered:
        if isinstance(item, Command):
            log.info(item.command, target=item.target, by=item.by or None, refused=changes.replies[item.id])
            continue
        for outcome in outcomes.pop(item.event.id, ()):
            if outcome.outcome not in ("counted", "held"):
                (log.warning if outcome.outcome in ("suppressed", "dead") else log.info)(
                    outcome.outcome,
                    event_id=item.event.id,
                    name=item.event.event,
                    source=item.event.source,
                    channel=outcome.channel,
                    route=outcome.route,
                    incident=outcome.incident,
                    reason=outcome.reason,
                    # Such an event is posted nowhere, so this line is all that anyone will see of it.
                    **(_suppressed_details(item.event) if outcome.outcome == "suppressed" else {}),
                )


def _suppressed_details(event: Event) -> dict[str, object]:
    return {"workflow": event.fields.get("workflow"), "cause": event.cause}
