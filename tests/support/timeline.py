"""The route worker's decisions without Redis: events, commands and time in, what each channel is owed out."""

import itertools
from collections import defaultdict

from notif_router.incidents.model import Command, Silence, Summary
from notif_router.incidents.progress import Told, after_sending, owed
from notif_router.incidents.step import next_timer
from notif_router.incidents.turn import Turn, route
from notif_router.mattermost.render import render
from notif_router.mattermost.words import Words
from notif_router.model.events import Event
from notif_router.routing.loading import PACKAGED_FILE, load
from notif_router.routing.table import RoutingTable
from notif_router.store import codec

START = 1_783_000_000.0
MINUTE = 60
HOUR = 3600

_numbers = itertools.count()


def event(name="llm_error", message="boom", *, at=START, source="app", error="", **fields):
    built_in = {
        key: fields.pop(key) for key in ("severity", "mode", "fingerprint", "post_to", "ongoing") if key in fields
    }
    return Event(
        id=f"{next(_numbers):016x}",
        at=at,
        event=name,
        message=message,
        error=error,
        source=source,
        fields=fields,
        **built_in,
    )


def table(data=None):
    return load(PACKAGED_FILE).table if data is None else RoutingTable(data, "routing.json")


def _stored(record):
    return codec.decode(type(record), codec.encode(record))


class Timeline:
    def __init__(self, routing=None, *, bot=False, start=START, incident_cap=1000):
        self.table = table(routing)
        self.start = self.now = start
        self.incidents, self.holds, self.outcomes = {}, {}, {}
        # (seconds since the start, channel, kind of post, the post)
        self.sent = []
        self.summaries = []
        self.calls = {}
        self._told = defaultdict(Told)
        self._bot = bot
        self._cap = incident_cap

    @property
    def kinds(self):
        return [(at, kind) for at, _, kind, _ in self.sent]

    @property
    def incident(self):
        (only,) = self.incidents.values()
        return only

    def at(self, seconds):
        """Let time pass, firing each timer at its moment."""
        while True:
            timers = [(next_timer(it), it.id) for it in self.incidents.values() if it.is_live]
            due, key = min([*timers, *((it.until, it.id) for it in self.holds.values())], default=(None, None))
            if due is None or due > self.start + seconds:
                self.now = self.start + seconds
                return self
            self.now = max(self.now, due)
            self._turn(lambda turn, key=key: turn.timer(key))

    def emit(self, *arguments, **keywords):
        sent = event(*arguments, **{"at": self.now} | keywords)
        self._turn(lambda turn: turn.event(route(sent, self.table)))
        return self.outcomes[sent.id]

    def emit_in_one_turn(self, events):
        self._turn(lambda turn: [turn.event(route(sent, self.table)) for sent in events])

    def command(self, name, target, **more):
        return self._turn(lambda turn: turn.command(Command("c", name, target, "alice", **more))).replies["c"]

    def silence(self, seconds, **match):
        silence_id = f"sil-{next(_numbers)}"
        self.command("silence", silence_id, silence=Silence("alice", "upgrade", match), seconds=seconds)
        return silence_id

    def _turn(self, act):
        live = sum(incident.is_live for incident in self.incidents.values())
        turn = Turn(
            self.table,
            self.incidents,
            self.holds.values(),
            self.now,
            live_incidents=live,
            incident_cap=self._cap,
            calls=self.calls,
        )
        act(turn)
        changes = turn.finish()
        self.outcomes |= changes.outcomes
        self.incidents |= {key: _stored(incident) for key, incident in changes.incidents.items()}
        self.holds = {key: _stored(hold) for key, hold in (self.holds | changes.holds).items() if hold}
        for delivery in changes.deliveries.values():
            self._deliver(_stored(delivery))
        return changes

    def _deliver(self, delivery):
        words = Words(self.table.file.language, self.table.file.timezone)
        self.summaries += [delivery.subject] if isinstance(delivery.subject, Summary) else []
        while kind := owed(delivery, told := self._told[delivery.id], threads=self._bot):
            self.sent.append(
                (self.now - self.start, delivery.channel, kind, render(delivery, kind, told, words, self.now))
            )
            told = after_sending(delivery, told, kind, f"{delivery.id}#{told.posts}", self.now)
            self._told[delivery.id] = Told(**vars(told) | {"root_id": "root" if self._bot else None})
