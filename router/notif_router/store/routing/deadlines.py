"""The route worker's side of watchdogs and heartbeats: a deadline that passes is an event, and a late beat ends it."""

import json
import os

import redis

from notif_router.incidents.cases.beats import LateBeat, alert_of_miss, ends_the_miss
from notif_router.model.incidents.command import Command
from notif_router.store import codec, keys
from notif_router.store.outbox import unreadable
from notif_router.store.scripts import run

_OUTAGE_AFTER = 3


class Deadlines:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._saw_an_outage = False

    def note_outage(self) -> None:
        self._saw_an_outage = True

    def look(self) -> None:
        now, late_beats, due = run(self._client, "routing/due_deadlines", int(self._saw_an_outage), _OUTAGE_AFTER)
        self._saw_an_outage = False
        # The beats come first, so that none of them ends a miss that is reported after it.
        for noted in late_beats:
            self._take_late_beat(noted)
        for deadline, stored in due:
            self._report_miss(deadline.decode(), stored, float(now))

    def _take_late_beat(self, noted: bytes) -> None:
        key, its_run, action, was_expected, missed_run = noted.decode().split()[:5]
        if ends_the_miss(LateBeat(key, its_run, action, was_expected == "1", missed_run)):
            command = Command(_new_id(), "recover", f"deadline {key}", by="")
            run(self._client, "routing/end_miss", noted, key, missed_run, codec.encode(command))
        else:
            self._client.srem(keys.LATE_BEATS, noted)

    def _report_miss(self, deadline: str, stored: bytes, now: float) -> None:
        _period, _, beat = stored.partition(b" ")
        try:
            alert = alert_of_miss(json.loads(beat)["alert"], _new_id(), now)
        except (ValueError, LookupError, TypeError, AttributeError):
            unreadable.set_aside(self._client, "beat", deadline, stored)
        else:
            run(self._client, "routing/miss_deadline", deadline, json.dumps(alert, separators=(",", ":")))


def _new_id() -> str:
    return os.urandom(8).hex()
