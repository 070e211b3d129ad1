"""The route worker's side of watchdogs and heartbeats: turn each deadline that has passed into an event."""

import json
import os

import redis

from notif_router.store.scripts import run

_OUTAGE_AFTER = 3


class Deadlines:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._saw_an_outage = False

    def note_outage(self) -> None:
        self._saw_an_outage = True

    def report_missed(self) -> None:
        now, *due = run(self._client, "due_deadlines", int(self._saw_an_outage), _OUTAGE_AFTER)
        self._saw_an_outage = False
        for deadline, stored in due:
            alert = json.loads(stored.partition(b" ")[2])["alert"]
            alert |= {"id": os.urandom(8).hex(), "at": float(now), "ongoing": True}
            run(self._client, "miss_deadline", deadline, json.dumps(alert, separators=(",", ":")))
