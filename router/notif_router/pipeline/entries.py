"""Parse a batch's entries, and match each event against the routing table."""

import hashlib
from dataclasses import dataclass, field

import structlog

from notif_router.incidents.decide import route
from notif_router.incidents.turn import Routed
from notif_router.model.events import Event
from notif_router.model.incidents.command import Command
from notif_router.routing.table import RoutingTable
from notif_router.store import codec
from notif_router.store.routing.commit import SetAside
from notif_router.store.routing.turns import Entry
from notif_router.support.phrases import Phrase

log = structlog.get_logger()


@dataclass
class ReadEntries:
    # In the order in which they are to be taken.
    inputs: list[Routed | Command] = field(default_factory=list)
    # The events as they were stored, by id.
    payloads: dict[str, bytes] = field(default_factory=dict)
    set_aside: list[SetAside] = field(default_factory=list)
    # By source: the time of its last event.
    heard_at: dict[str, float] = field(default_factory=dict)


def read_entries(entries: list[Entry], table: RoutingTable) -> ReadEntries:
    read = ReadEntries()
    for entry in entries:
        if entry.kind == b"command":
            _read_command(entry, read)
            continue
        try:
            event = Event.model_validate_json(entry.payload)
        except ValueError:
            read.set_aside.append(set_aside(entry, Phrase("it is not an event in a format that this release reads")))
        else:
            read.inputs.append(route(event, table))
            read.payloads.setdefault(event.id, entry.payload)
            if not event.is_from_a_detector:
                read.heard_at[event.source] = event.at
    return read


def set_aside(entry: Entry, reason: str) -> SetAside:
    event = codec.decode_or_none(Event, entry.payload)
    event_id = event.id if event else hashlib.sha256(entry.payload).hexdigest()[:16]
    log.error("event_set_aside", event_id=event_id, reason=reason)
    return SetAside(event_id, entry.payload, reason)


def _read_command(entry: Entry, read: ReadEntries) -> None:
    if command := codec.decode_or_none(Command, entry.payload):
        read.inputs.append(command)
    else:
        log.error("command_unreadable")
