"""Carry out what an operator asks of the route worker."""

import math
from dataclasses import replace

from notif_router.incidents import memories
from notif_router.incidents.cases import ending, reach, recovering
from notif_router.incidents.desk import Desk
from notif_router.incidents.holds import silencing
from notif_router.incidents.threads import rerouting, steps
from notif_router.incidents.threads.snapshot import lead_of, state_of
from notif_router.model.incidents.case import Acknowledgement, Case, End
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.hold import NO_END, Hold, Silence
from notif_router.model.incidents.memory import Memory
from notif_router.model.incidents.thread import NOT_PUSHED, Thread
from notif_router.support.phrases import Phrase


def carry_out(desk: Desk, command: Command) -> str | None:
    """Gives why it was refused, or None. Asking for what is so already is no failure."""
    match command.command:
        case "recover":
            recovering.take_beat(desk, command.target)
            return None
        case "remember":
            memories.restore(desk, command.target, command.memory or Memory())
            return None
        case "silence" if command.silence:
            return _add_silence(desk, command, command.silence)
        case "expire":
            return _expire(desk, command.target)
    thread = _thread_of(desk, command.target, command)
    if thread is None:
        return Phrase("there is no incident {id}", id=command.target)
    target = _cases_named(thread, command.target)
    match command.command:
        case "ack":
            return _acknowledge(desk, thread, target, command)
        case "resolve":
            return _resolve(desk, thread, target, command)
        case "note":
            return _note(desk, thread, command)
        case "reopen":
            return _reopen(desk, thread, target, command)
        case "move":
            _move(desk, thread, command.channel)
        case "unheard":
            _call_the_next(desk, thread, command)
    return None


def _thread_of(desk: Desk, key: str, command: Command) -> Thread | None:
    thread = desk.thread_named(key)
    return thread if thread and command.episode_id in ("", thread.episode_id) else None


def _seen(desk: Desk, thread: Thread, among: list[Case], target: list[Case], command: Command) -> list[Case]:
    return _known_by_then(reach.seen(desk, thread, among, target), command)


def _known_by_then(cases: list[Case], command: Command) -> list[Case]:
    return [case for case in cases if case.news_at <= (command.said_at or math.inf)]


def _cases_named(thread: Thread, key: str) -> list[Case]:
    return [case for case in thread.cases if key in (thread.id, case.incident)]


def _acknowledge(desk: Desk, thread: Thread, target: list[Case], command: Command) -> str | None:
    # One that flaps is not over: whoever has clicked has not been told so.
    if thread.is_pending or all(case.is_over for case in target):
        state = Phrase(state_of(thread, target))
        return Phrase("{id} is {state}, so there is nothing to acknowledge", id=command.target, state=state)
    # Whoever takes on one member has taken on its cause.
    seen = _seen(desk, thread, thread.cases, target, command)
    if not seen:
        return _only_unnamed(command)
    acknowledgement = Acknowledgement(desk.now, command.by, command.reason)
    if not all(acknowledgement.repeats(case.acknowledgement) for case in seen):
        memories.note(desk, thread, command.target, command.by, command.reason)
    reach.acknowledge(desk, thread, seen, acknowledgement)
    reach.acknowledge_copies(desk, seen, acknowledgement)
    return None


def _resolve(desk: Desk, thread: Thread, target: list[Case], command: Command) -> str | None:
    if not any(case.is_live for case in target):
        # It ended while its fix was being typed.
        return _note(desk, thread, command) if command.reason else None
    seen = _seen(desk, thread, target, target, command)
    if not seen:
        return _only_unnamed(command)
    # Otherwise the same critical would go on calling in its other channels.
    reach.acknowledge_copies(desk, seen, Acknowledgement(desk.now, command.by, command.reason))
    gone_quiet = [case for case in target if case.ended == "quiet"]
    for case in seen + gone_quiet:
        ending.end_case(desk, case, End("resolved", desk.now, command.by, said=command.reason))
    thread.note("resolved", desk.now, command.by, command.reason)
    memories.note(desk, thread, command.target, command.by, command.reason)
    reach.tell_the_unseen(desk, thread)
    return None


def _note(desk: Desk, thread: Thread, command: Command) -> str | None:
    if not _cases_named(thread, command.target):
        return Phrase("there is no incident {id}", id=command.target)
    memories.note(desk, thread, command.target, command.by, command.reason)
    thread.note("noted", desk.now, command.by, command.reason)
    thread.acted_revision = thread.revision + 1
    return None


def _call_the_next(desk: Desk, thread: Thread, command: Command) -> None:
    thread.note(NOT_PUSHED, desk.now, detail=command.reason)
    # A step that was taken since has called someone else already.
    if not any(alarm.kind == "reminder" and alarm.revision > command.revision for alarm in thread.alarms):
        steps.take_next_step_now(thread, desk.table.on_call, desk.now)


def _only_unnamed(command: Command) -> str:
    return Phrase("{id} now fails only in places that no post has named yet, so it stays open", id=command.target)


def _reopen(desk: Desk, thread: Thread, target: list[Case], command: Command) -> str | None:
    resolved = [case for case in target if case.ended == "resolved"]
    if not (resolved and thread.revision):
        is_live = any(case.is_live for case in target)
        return (
            None
            if is_live
            else Phrase("{id} ended by itself or was never posted, so it cannot be reopened", id=command.target)
        )
    latest = max(case.ended_at for case in resolved)
    for case in [case for case in resolved if case.ended_at == latest]:
        case.reopen(desk.now)
    thread.note("reopened", desk.now, command.by)
    return None


def _move(desk: Desk, thread: Thread, old_channel: str) -> None:
    if old_channel in thread.channels:
        destination = lead_of(thread.cases).destination
        new_channel = rerouting.channel_now(thread, old_channel, destination)
        thread.channel, thread.alarms = rerouting.renamed(thread, old_channel, new_channel)
        # The new channel is owed the thread as it stands.
        thread.standing = thread.standing._replace(state="")


def _add_silence(desk: Desk, command: Command, silence: Silence) -> str | None:
    if command.target in desk.holds.by_id:
        # The same form was sent twice.
        return None
    if refusal := silencing.refusal(desk):
        return refusal
    hold = Hold(command.target, desk.now, min(desk.now + command.seconds, NO_END), silence)
    if silence.incident:
        return _silence_incident(desk, hold, silence, command)
    desk.holds.save(hold)
    desk.changes.fires_all_timers = True
    return None


def _silence_incident(desk: Desk, hold: Hold, silence: Silence, command: Command) -> str | None:
    key = silence.incident or ""
    thread = _thread_of(desk, key, command)
    target = _cases_named(thread, key) if thread else []
    # A mute is about the episodes to come, so the last one may be over.
    over = [case for case in target if case.is_over and silence.kind == "mute"]
    if thread is None or not (over or any(not case.is_over for case in target)):
        return Phrase("{id} is over, so there is nothing to silence", id=key)
    cases = _seen(desk, thread, target, target, command) + over
    if not cases:
        return _only_unnamed(replace(command, target=key))
    silencing.silence_cases(desk, thread, cases, hold, silence)
    memories.note(desk, thread, key, command.by, silence.reason)
    return None


def _expire(desk: Desk, hold_id: str) -> str | None:
    hold = desk.holds.in_force(hold_id)
    if hold is None:
        return Phrase("{id} has already ended", id=hold_id)
    desk.holds.save(replace(hold, until=desk.now))
    return None
