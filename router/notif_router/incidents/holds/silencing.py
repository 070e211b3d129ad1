"""Begin and end the silences that people ask for, snoozes and mutes included."""

from dataclasses import replace

from notif_router import limits
from notif_router.incidents.cases import reach
from notif_router.incidents.desk import Desk
from notif_router.incidents.holds import muting
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import Hold, Silence
from notif_router.model.incidents.thread import Thread
from notif_router.support.phrases import Phrase

_MOMENTS = {"silence": "silenced", "snooze": "snoozed", "mute": "muted"}


def refusal(desk: Desk) -> str | None:
    if desk.holds.silences < limits.SILENCES:
        return None
    return Phrase("there are already {count} silences. Expire one first.", count=limits.SILENCES)


def silence_cases(desk: Desk, thread: Thread, cases: list[Case], hold: Hold, silence: Silence) -> None:
    if earlier := _to_be_replaced(desk, cases, silence):
        hold = replace(earlier, until=hold.until, silence=silence)
    if silence.kind == "mute":
        by_incident = {it.id: (it, [case for case in cases if case.incident == it.id]) for it in thread.incidents}
        faults = {key: muting.as_it_is_now(desk, *pair) for key, pair in by_incident.items() if pair[1]}
        hold = replace(hold, muted=hold.muted | faults)
        for incident in desk.incidents.existing(faults):
            # Someone has answered for it, which the recap counts.
            incident.acknowledged_at = incident.acknowledged_at or desk.now
    desk.holds.save(hold)
    for case in cases:
        case.silences = tuple(dict.fromkeys((*filter(desk.holds.in_force, case.silences), hold.id)))
        if case.news == "new" and case.is_shown:
            case.news = "covered"
    thread.note(_MOMENTS[silence.kind], desk.now, silence.author, silence.reason, until=hold.end)
    thread.acted_revision = thread.revision + 1
    reach.tell_the_unseen(desk, thread)


def remind(desk: Desk, thread: Thread, hold: Hold) -> None:
    """A snooze is over. Whoever asked for it is called, and has a first step's time to answer before the others are."""
    snoozed = [case for case in thread.cases if case.is_live and hold.id in case.silences]
    for case in snoozed:
        case.silences, case.kept_at = tuple(key for key in case.silences if key != hold.id), desk.now
    if not (snoozed and hold.silence):
        return
    thread.raise_alarm("snooze", [hold.silence.asked_in or thread.channel], hold.silence.reminds, desk.now)
    for case in snoozed if hold.silence.reminds else ():
        case.restart_steps(desk.now)
        if case.news == "unanswered":
            case.news = None


def _to_be_replaced(desk: Desk, cases: list[Case], silence: Silence) -> Hold | None:
    """A second snooze by the same person moves the first, and a second mute renews it."""
    for hold in map(desk.holds.in_force, {key for case in cases for key in case.silences}):
        earlier = hold and hold.silence
        if earlier and (earlier.kind, earlier.author) == (silence.kind, silence.author) and silence.kind != "silence":
            return hold
    return None
