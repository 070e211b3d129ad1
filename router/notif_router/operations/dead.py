"""List what was given up on, and send it again."""

from collections.abc import Sequence

import redis

from notif_router.model.summary import Summary
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.operations import NotFoundError, Report, iso
from notif_router.operations.incidents import words_in_force
from notif_router.store import connection
from notif_router.store.dead import Dead, DeadList
from notif_router.store.records import Records
from notif_router.store.tables import Tables
from notif_router.store.unreadable import name_in


def dead(client: redis.Redis) -> list[Report]:
    words = words_in_force(client)
    return [_describe(entry, words) for entry in DeadList(client).entries()]


def page(client: redis.Redis, *, skip: int, most: int) -> tuple[int, list[Report]]:
    """How many there are, and some of them, newest first."""
    total, words = Records(client).totals().dead, words_in_force(client)
    entries = DeadList(client).entries(-skip - most, -skip - 1) if skip < total else []
    return total, [_describe(entry, words) for entry in reversed(entries)]


def replay(client: redis.Redis, wanted: Sequence[str]) -> Report:
    """Each id is a delivery's, an event's or an incident's. With none, everything is replayed."""
    dead_list, words = DeadList(client), words_in_force(client)
    entries = dead_list.entries()
    if wanted:
        names = {
            entry.id: {entry.id, name_in(entry.id).partition(".")[0], _describe(entry, words)["event_id"]}
            for entry in entries
        }
        for unknown in set(wanted).difference(*names.values()):
            raise NotFoundError(f"nothing dead has the id {unknown}. `notif-router dead` lists what is.")
        entries = [entry for entry in entries if names[entry.id].intersection(wanted)]
    now, table = connection.now(client), Tables(client).in_force()
    replayed = sum(dead_list.replay(entry, now, table.outbox_names if table else ()) for entry in entries)
    return {"replayed": replayed, "left": len(entries) - replayed}


def _describe(entry: Dead, words: Words) -> Report:
    report = {"id": entry.id, "at": iso(entry.at), "reason": entry.reason, "channel": None, "event_id": None}
    if entry.delivery is None:
        return report | {"title": "(unreadable)"}
    report["channel"], subject = entry.delivery.channel, entry.delivery.subject
    if isinstance(subject, Summary):
        return report | {"title": f"a summary of {subject.events} events"}
    return report | {"title": headline(subject.event, subject.destination.rule, words), "event_id": subject.event.id}
