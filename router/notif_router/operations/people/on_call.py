"""Who is on call, and the message for whoever comes on."""

from typing import Any, TypedDict

from notif_router.model.incidents.thread import Thread
from notif_router.model.rule import StoredEscalation, StoredRule, StoredStep
from notif_router.notices.words import Words
from notif_router.operations import Time, iso
from notif_router.operations.people import open_incidents
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import seal_message
from notif_router.routing.on_call import NEXT
from notif_router.routing.table import RoutingTable
from notif_router.store import keys
from notif_router.store.lookup.records import Records

# A rota that is seen for the first time has had a handover only if it has just started.
_JUST_STARTED = 300


class OnCallReport(TypedDict):
    rota: str
    person: str
    until: Time
    next: str


def on_call(table: RoutingTable, moment: float) -> list[OnCallReport]:
    duties = {name: table.on_call.duty(name, moment) for name in table.file.on_call}
    return [
        OnCallReport(rota=name, person=duty.person, until=iso(duty.until), next=duty.next_person)
        for name, duty in duties.items()
    ]


def hand_over(client: Any, table: RoutingTable, now: float) -> None:
    """One direct message to each person who has come on call since the last look."""
    for name, rota in table.file.on_call.items():
        duty, age = table.on_call.duty(name, now), now - table.on_call.start_of(rota, 0)
        person = duty.person if age >= 0 else ""
        seen = client.hget(keys.ON_CALL, name)
        if seen == person.encode():
            continue
        if person and (seen is not None or age < _JUST_STARTED):
            # The id makes it count once, should this worker die before it notes the person.
            event_id = f"on call {name} {seen} {person} {duty.until}"
            text = _handover(client, table, name, now)
            dispatch([seal_message(f"@{person}", text, source="notif-router", event_id=event_id)])
        client.hset(keys.ON_CALL, name, person)


def _handover(client: Any, table: RoutingTable, name: str, now: float) -> str:
    words, duty, live = Words.of(table.file), table.on_call.duty(name, now), Records(client).live_threads()
    own = [thread for thread in live if _is_their_business(thread, table, name, duty.person)]
    lines = [words("You are on call for `{rota}`, until {time}.", rota=name, time=words.time(duty.until, now)), ""]
    lines += open_incidents.as_markdown(client, own, words)
    if others := len(live) - len(own):
        lines += ["", words("Open in other channels, and not for this rota: {count}.", count=others)]
    return "\n".join(lines if live else [*lines, words("Nothing is open.")])


def _is_their_business(thread: Thread, table: RoutingTable, rota: str, person: str) -> bool:
    """A channel that never calls the rota may be private."""
    if thread.channel in table.file.defaults.channel:
        return True
    called = {name for case in thread.cases for name in _called_by(case.rule)}
    return not called.isdisjoint((f"@{rota}", f"@{rota}{NEXT}", f"@{person}"))


def _called_by(rule: StoredRule) -> list[str]:
    parts: tuple[StoredRule | StoredEscalation | StoredStep, ...] = (rule, *filter(None, [rule.escalate]), *rule.steps)
    return [name for part in parts for name in (*part.channel, *(part.mention or "").split())]
