"""The router without Redis or a clock: events, commands and time in, what each channel is sent out.

It runs the real `decide`, the real planner and the real `serve`. Only the outbox and the receiver are stand-ins.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

from notif_router.delivery.channel import OpenChannel
from notif_router.delivery.planner.queueing import deliveries_for
from notif_router.delivery.serve import serve
from notif_router.incidents.batch import Situation
from notif_router.incidents.reading import prefetch
from notif_router.incidents.targets import route
from notif_router.incidents.timers import next_timer
from notif_router.incidents.turn import decide
from notif_router.model.command import Command
from notif_router.model.events import Event
from notif_router.model.hold import Silence
from notif_router.model.notice import Notice
from notif_router.model.transport import DeliveryError, Transport
from notif_router.routing.loading import PACKAGED_FILE, load
from notif_router.routing.table import RoutingTable
from notif_router.transports import markdown
from tests.support.memory_outbox import MemoryOutbox, stored

START = 1_783_000_000.0
MINUTE = 60
HOUR = 3600

_numbers = itertools.count()
_BUILT_IN = ("severity", "mode", "fingerprint", "post_to", "ongoing", "firing_since", "recovered", "variant")


def event(name="llm_error", message="boom", *, at=START, source="app", error="", **fields):
    built_in = {key: fields.pop(key) for key in _BUILT_IN if key in fields}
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


@dataclass
class Sent:
    # In seconds since the timeline's start.
    at: float
    channel: str
    notice: Notice
    # Of the delivery, then "#" and the number of the post. None for an edit.
    key: str | None = None
    kind: str = "edit"

    @property
    def title(self):
        return self.notice.title

    @property
    def text(self):
        return markdown.of_blocks(self.notice.blocks)


class _Receiver(Transport):
    name = "the receiver"

    def __init__(self, timeline, channel, *, has_threads):
        self._timeline = timeline
        self._channel = channel
        self.threads = self if has_threads else None

    def send(self, notice, *, key, root_id=None, minimal=False):
        self._take(notice, key)
        return key if self.threads else None

    def edit(self, post_id, notice, *, key):
        self._take(notice, None)
        return True

    def find(self, key, since):
        return []

    def check(self):
        return "it is a stand-in"

    def _take(self, notice, key):
        timeline = self._timeline
        if self._channel in timeline.down:
            raise DeliveryError("it is down")
        if timeline.refused_word and timeline.refused_word in notice.title:
            raise DeliveryError("HTTP 400", blocked=True, may_be_the_post=True)
        timeline.sent.append(Sent(timeline.now - timeline.start, self._channel, notice, key))


@dataclass
class _Reader:
    timeline: "Timeline"

    def seen_and_incidents(self, _event_ids, incident_ids):
        return frozenset(), {key: self.timeline.incidents.get(key) for key in incident_ids}

    def sightings(self, keys):
        return {key: self.timeline.sightings.get(key, ()) for key in keys}

    def recent_calls(self, _callers):
        return self.timeline.calls

    def reserve(self, _shares):
        return Counter(it.reserve for it in self.timeline.incidents.values() if it.is_live)

    def listed(self, origins):
        return {origin: dict(self.timeline.listed.get(origin, {})) for origin in origins}

    def recoveries(self, origins):
        return {origin: latest for origin, latest in self.timeline.recoveries.items() if origin in origins}


class Timeline:
    def __init__(self, routing=None, *, bot=False, start=START, incident_cap=1000):
        self.table = table(routing)
        self.start = self.now = start
        self.incidents, self.holds, self.outcomes, self.calls = {}, {}, {}, {}
        self.sightings, self.listed, self.recoveries = {}, {}, {}
        self.sent = []
        # The channels whose receiver fails, and a word for which every receiver refuses a post.
        self.down = set()
        self.refused_word = None
        self.outboxes = {}
        # Of the holds that have ended.
        self.summaries = []
        self._timers = {}
        # When each channel next needs serving.
        self._due = {}
        self._bot = bot
        self._cap = incident_cap

    @property
    def kinds(self):
        return [(sent.at, sent.kind) for sent in self.sent]

    @property
    def posts(self):
        return [(sent.at, sent.channel, sent.kind) for sent in self.sent]

    @property
    def pings(self):
        return [(sent.at, *sent.notice.mentions) for sent in self.sent if sent.notice.mentions]

    @property
    def incident(self):
        (only,) = self.incidents.values()
        return only

    @property
    def group(self):
        (only,) = [incident for incident in self.incidents.values() if incident.is_group]
        return only

    def at(self, seconds):
        return self._until(self.start + seconds)

    def _until(self, until):
        """Let time pass, firing each timer and serving each channel at its moment."""
        while (due := min([*self._timers.values(), *self._due.values(), until + 1])) <= until:
            self.now = max(self.now, due)
            self._turn([], [key for key, at in self._timers.items() if at <= self.now])
        self.now = until
        return self

    def emit(self, *arguments, **keywords):
        sent = event(*arguments, **{"at": self.now} | keywords)
        self.emit_in_one_turn([sent])
        return self.outcomes[sent.id]

    def recover(self, name="llm_error", message="", **keywords):
        return self.emit(name, message, recovered=True, **keywords)

    def emit_in_one_turn(self, events):
        self._turn([self.routed(sent) for sent in events])

    def routed(self, sent):
        return route(sent, self.table)

    def command(self, name, target, **more):
        reply = self._turn([Command("c", name, target, "alice", **more)]).replies["c"]
        self.wait(0)
        return reply

    def reload(self, routing):
        """As publishing a table does, this fires the timer of every live incident."""
        self.table = table(routing)
        self._timers |= {key: self.now for key, incident in self.incidents.items() if incident.is_live}
        return self.wait(0)

    def wait(self, seconds):
        return self._until(self.now + seconds)

    def miss(self, name, **keywords):
        """As the route worker reports a deadline that has passed."""
        return self.emit("workflow_error", f"No heartbeat of {name}", fingerprint=name, ongoing=True, **keywords)

    def beat(self, name):
        self.command("recover", name)

    def silence(self, seconds, **match):
        silence_id = f"sil-{next(_numbers)}"
        self.command("silence", silence_id, silence=Silence("alice", "upgrade", match), seconds=seconds)
        return silence_id

    def _turn(self, inputs, timers=()):
        live = sum(incident.is_live and not incident.is_group for incident in self.incidents.values())
        situation = Situation(
            self.now, timers, list(self.holds.values()), live, self._cap, math.inf, list(self.outboxes)
        )
        changes = decide(inputs, situation, prefetch(inputs, situation, self.table, _Reader(self)), self.table)
        self._commit(changes, timers)
        while due := [channel for channel, at in self._due.items() if at <= self.now]:
            self._serve(due[0])
        return changes

    def _commit(self, changes, fired):
        self.outcomes |= changes.outcomes
        self.incidents |= {key: stored(incident) for key, incident in changes.incidents.items()}
        self.holds = {key: stored(hold) for key, hold in (self.holds | changes.holds).items() if hold}
        timers = self._timers | dict.fromkeys(fired)
        timers |= {key: next_timer(incident) for key, incident in changes.incidents.items()}
        timers |= {key: hold and hold.next_timer(self.now) for key, hold in changes.holds.items()}
        ended = {hold.id for hold in changes.ended_holds}
        timers |= {key: self.now for key, it in self.incidents.items() if timers.get(key) and it.held_by in ended}
        timers |= {
            key: self.now for key, it in self.incidents.items() if it.is_live and it.group in changes.moved_groups
        }
        self.sightings |= changes.sightings
        self.recoveries |= {origin: stored(latest) for origin, latest in changes.recoveries.items()}
        for origin, key, marks in changes.listings:
            if marks is None:
                del self.listed[origin][key]
            else:
                self.listed.setdefault(origin, {})[key] = marks
        self._timers = {key: at for key, at in timers.items() if at is not None}
        self.summaries += [summary for hold in changes.ended_holds for summary in hold.held.values()]
        for delivery in deliveries_for(changes, self.table, self.now):
            self._add(delivery)

    def _add(self, delivery):
        channel = delivery.channel
        self.outboxes.setdefault(channel, MemoryOutbox(channel, lambda: self.now, self._add)).add(delivery)
        self._due[channel] = self.now

    def _serve(self, channel):
        outbox, already_sent = self.outboxes[channel], len(self.sent)
        wait = serve(OpenChannel.of(outbox, _Receiver(self, channel, has_threads=self._bot), self.table, {}))
        del self._due[channel]
        if wait.until is not None:
            self._due[channel] = wait.until
        self._name_kinds(outbox, [sent for sent in self.sent[already_sent:] if sent.key])

    def _name_kinds(self, outbox, posts):
        """A receiver is not told what kind of post it gets, but the delivery's attempts say."""
        made = {}
        for sent in reversed(posts):
            delivery_id = sent.key.rpartition("#")[0]
            attempts = outbox.progress[delivery_id].attempts
            kinds = made.setdefault(delivery_id, [it.post for it in attempts if it.result.startswith("posted")])
            sent.kind = kinds.pop()
