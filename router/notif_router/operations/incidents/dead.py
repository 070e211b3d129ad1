"""List what was given up on, and send it again."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

import redis

from notif_router.delivery.planner.places import lane_for_news
from notif_router.incidents.threads import rerouting
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.snapshot import Snapshot
from notif_router.model.posts.delivery import Delivery, Single
from notif_router.model.posts.summary import Summary
from notif_router.notices.affected import title_of
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, Time, iso
from notif_router.operations.language import words_for
from notif_router.producer.receipt import new_id
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.store.outbox.dead import Dead, DeadList
from notif_router.store.outbox.unreadable import name_in
from notif_router.store.routing.commands import send_command
from notif_router.store.routing.tables import Tables
from notif_router.support.phrases import Phrase

# A replay waits so long to see what becomes of its first few deliveries.
_WATCH_FOR, _MOST_WATCHED = 3.0, 20


class Replayed(TypedDict):
    replayed: int
    left: int
    posted: int
    failed: list[dict[str, str]]
    # Why each last failed that is listed with the dead, but was never given up on.
    still_tried: list[str]


class DeadReport(TypedDict):
    id: str
    at: Time
    reason: str
    event_id: str | None
    still_tried: bool
    channel: str | None
    title: str


def dead(client: redis.Redis) -> list[DeadReport]:
    words = words_for(client)
    return [_describe(entry, words) for entry in DeadList(client).entries()] + still_tried(client, words)


def page(client: redis.Redis, words: Words, *, skip: int, most: int) -> list[DeadReport]:
    """Newest first."""
    return [_describe(entry, words) for entry in reversed(DeadList(client).entries(-skip - most, -skip - 1))]


def still_tried(client: redis.Redis, words: Words) -> list[DeadReport]:
    refused = DeadList(client).refused(Records(client).channels())
    return [_describe(entry, words) | {"still_tried": True} for entry in refused]


def replay(client: redis.Redis, wanted: Sequence[str]) -> Replayed:
    """Each id is a delivery's, an event's or an incident's. With none, everything is replayed."""
    dead_list = DeadList(client)
    entries, refused = dead_list.entries(), dead_list.refused(Records(client).channels())
    if wanted:
        for unknown in set(wanted).difference(*map(_names_of, entries + refused)):
            raise NotFoundError(Phrase("nothing dead has the id {id}. `notif-router dead` lists what is.", id=unknown))
        entries, refused = ([it for it in some if _names_of(it).intersection(wanted)] for some in (entries, refused))

    now, table = connection.now(client), Tables(client).in_force()
    results = [_replay(client, entry, table, now) for entry in sorted(entries, key=_when_it_happened)]
    put_back = [key for key in results if key]
    posted, causes = _what_becomes_of(client, [key for key in put_back if "@" in key][:_MOST_WATCHED], now)
    return {
        "replayed": len(put_back),
        "left": len(entries) - len(put_back),
        "posted": posted,
        "failed": [{"cause": cause} for cause in causes],
        "still_tried": [entry.reason for entry in refused],
    }


def _replay(client: redis.Redis, entry: Dead, table: RoutingTable | None, now: float) -> str | None:
    """Gives the id under which it goes on, or None if it stays dead."""
    dead_list, delivery = DeadList(client), entry.delivery
    if delivery is None:
        return name_in(entry.id).partition("@")[0] if dead_list.replay(entry) else None
    # Its 24 hours of retries start again.
    delivery, subject = replace(delivery, queued_at=now), delivery.subject
    if isinstance(subject, Snapshot):
        # Its last change may have been a mere count, but its channel has yet to hear of it.
        delivery = replace(delivery, lane=lane_for_news(subject))
    if isinstance(subject, Summary) or (table and delivery.channel in table.outbox_names):
        return delivery.id if dead_list.put_back(entry, delivery) else None

    destination = table and rerouting.destination_now(subject.event, subject.destination, table)
    if not (destination and isinstance(subject, Snapshot)):
        return subject.event.id if dead_list.route_anew(entry, subject.event) else None
    # The thread itself moves, so that it keeps its count and owes the old channel nothing more.
    old_channel = delivery.addressee
    channel = rerouting.channel_now(subject, old_channel, destination)
    home, alarms = rerouting.renamed(subject, old_channel, channel)
    subject = replace(subject, channel=home, alarms=alarms, destination=destination)
    moved = Delivery(subject.delivery_id(channel), channel, delivery.lane, now, subject)
    if not dead_list.put_back(entry, moved):
        return None
    send_command(client, Command(new_id(), "move", subject.id, "", channel=old_channel))
    return moved.id


def _what_becomes_of(client: redis.Redis, delivery_ids: list[str], since: float) -> tuple[int, list[str]]:
    """How many went out, and the cause for each that failed again. The others still wait."""
    records, give_up_at = Records(client), time.monotonic() + _WATCH_FOR
    while True:
        posted, causes, is_late = 0, [], time.monotonic() > give_up_at
        blocked = {
            it.name: it.state.failure for it in records.channels() if it.state.failure and it.state.failure.blocked
        }
        for delivery_id in delivery_ids:
            progress, is_waiting, why_dead = records.delivery(delivery_id)
            if why_dead:
                causes.append(why_dead)
            elif not is_waiting:
                posted += 1
            elif progress and progress.has_just_failed and progress.attempts[-1].at >= since:
                causes.append(_and_waits(progress.attempts[-1].result))
            elif is_late and (failure := blocked.get(delivery_id.partition("@")[2])):
                # A blocked channel is tried seldom, so this delivery's own turn may be far off.
                causes.append(_and_waits(failure.with_its_mend))
        if posted + len(causes) == len(delivery_ids) or is_late:
            return posted, causes
        time.sleep(0.05)


def _and_waits(cause: str) -> str:
    return Phrase("{cause} (it waits in its channel's outbox, and is tried again)", cause=cause)


def _when_it_happened(entry: Dead) -> float:
    subject = entry.delivery.subject if entry.delivery else None
    if isinstance(subject, Snapshot):
        return subject.first_seen
    if isinstance(subject, Single):
        return subject.event.at
    return entry.delivery.queued_at if entry.delivery else entry.at


def _names_of(entry: Dead) -> set[str | None]:
    return {entry.id, name_in(entry.id).partition(".")[0], _event_id(entry)}


def _event_id(entry: Dead) -> str | None:
    subject = entry.delivery.subject if entry.delivery else None
    return subject.event.id if isinstance(subject, Snapshot | Single) else None


def _describe(entry: Dead, words: Words) -> DeadReport:
    return {
        "id": entry.id,
        "at": iso(entry.at),
        "reason": entry.reason,
        "event_id": _event_id(entry),
        "still_tried": False,
        "channel": entry.delivery.channel if entry.delivery else None,
        "title": _title(entry, words),
    }


def _title(entry: Dead, words: Words) -> str:
    subject = entry.delivery.subject if entry.delivery else None
    if isinstance(subject, Snapshot):
        return title_of(subject, words)
    if isinstance(subject, Single):
        return headline(subject.event, subject.destination.rule, words)
    if isinstance(subject, Summary):
        return words.counted("a summary of {count} event", "a summary of {count} events", subject.events)
    return words("(unreadable)")
