"""The router without workers or a clock: events, commands and time in, what each channel is sent out.

It runs the real `decide`, planner and `serve`. Only the receiver is a stand-in.
"""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

from notif_router.delivery.channel import OpenChannel
from notif_router.delivery.planner.queueing import deliveries_for
from notif_router.delivery.serve import serve
from notif_router.incidents.decide import decide, route
from notif_router.incidents.threads.snapshot import lead_of, state_of
from notif_router.model.events import Event
from notif_router.model.incidents.case import ending_of
from notif_router.model.incidents.command import Command
from notif_router.model.incidents.hold import Silence
from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.routing.loading import PACKAGED_FILE, load
from notif_router.routing.table import RoutingTable
from notif_router.store import codec
from notif_router.store.memory.store import MemoryStore
from notif_router.transports import markdown, plain_text

START = 1_783_000_000.0
MINUTE = 60
HOUR = 3600
DAY = 24 * HOUR

_MOST_AT_ONE_MOMENT = 2000
_numbers = itertools.count()
_BUILT_IN = ("severity", "mode", "fingerprint", "post_to", "ongoing", "firing_since", "recovered", "variant", "until")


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
    key: str | None
    # The same for all the posts and edits of one conversation.
    thread: str

    @property
    def kind(self):
        return "first" if self.notice.subject.kind == "summary" else self.notice.subject.kind

    @property
    def everything(self):
        return f"{self.title}\n{plain_text.text_of(self.notice)}"

    @property
    def title(self):
        return self.notice.title

    @property
    def text(self):
        return markdown.of_blocks(self.notice.blocks)


class _Receiver(Transport):
    name = "the receiver"
    own_name = "alerts"

    def __init__(self, timeline, channel, *, has_threads):
        self._timeline = timeline
        self._channel = channel
        self.threads = self if has_threads else None

    def send(self, notice, *, key, root_id=None, minimal=False):
        self._take(notice, key, key)
        return key if self.threads else None

    def edit(self, post_id, notice, *, key):
        self._take(notice, None, key)
        return True

    def find(self, key, since):
        return []

    def check(self):
        return "it is a stand-in"

    def _take(self, notice, key, of_thread):
        timeline = self._timeline
        if self._channel in timeline.down:
            raise DeliveryError("it is down")
        if timeline.refused_word and timeline.refused_word in notice.title:
            raise DeliveryError("HTTP 400", blocked=True, may_be_the_post=True)
        thread = of_thread.partition("@")[0].partition(".via-")[0]
        timeline.sent.append(Sent(timeline.now - timeline.start, self._channel, notice, key, thread))


def stored(record):
    return codec.decode(type(record), codec.encode(record))


class InMemory(MemoryStore):
    """Its records go through the codec, so a change that a turn does not write is lost here too."""

    def __init__(self):
        super().__init__(stored)

    def commit(self, changes, deliveries):
        written = {name: list(map(stored, getattr(changes, name))) for name in ("incidents", "threads")}
        super().commit(replace(changes, **written), deliveries)

    def outbox(self, channel):
        return self.outboxes[channel]

    def due_times(self):
        return {channel: outbox.due_at for channel, outbox in self.outboxes.items()}

    def serve(self, channel, work):
        outbox = self.outboxes[channel]
        until = work(outbox).until
        outbox.due_at = float("inf") if until is None else until

    def lose(self, key):
        del (self.all_incidents if key in self.all_incidents else self.all_threads)[key]


class Standing:
    """An incident or a group, as `incidents` would report it."""

    def __init__(self, key, thread, incidents):
        self.id, self.cases = key, [case for incident in incidents for case in incident.cases]
        self.group = incidents[0].group if key != thread.id else None
        self.episode = incidents[0].episode
        self.state, self.end = state_of(thread, self.cases), ending_of(self.cases)
        self.is_live, self.ended = self.end is None, self.end and self.end.how
        self.count = sum(case.count for case in self.cases)
        self.event, self.severity = lead_of(self.cases).event, lead_of(self.cases).shown_severity
        self.is_escalated = any(case.escalated_to for case in self.cases)


class Timeline:
    # The tests in tests/timelines/ put a real Redis here too.
    new_store = InMemory

    def __init__(self, routing=None, *, bot=False, start=START, incident_cap=1000):
        self.table = table(routing)
        self.store = self.new_store()
        self.start = self.store.now = start
        self.store.incident_cap = incident_cap
        self.outcomes = {}
        self.sent = []
        # The channels whose receiver fails, and a word for which every receiver refuses a post.
        self.down = set()
        self.refused_word = None
        # Of the holds that have ended.
        self.summaries = []
        self._bot = bot
        # They are served in the order of their first deliveries, on any store.
        self._channels = []

    @property
    def now(self):
        return self.store.now

    @property
    def incidents(self):
        threads = self.store.all_threads
        return {key: Standing(key, threads[it.thread], [it]) for key, it in self.store.all_incidents.items()}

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
        (only,) = [thread for thread in self.store.all_threads.values() if thread.is_group]
        return Standing(only.id, only, [it for it in self.store.all_incidents.values() if it.thread == only.id])

    def at(self, seconds):
        return self._until(self.start + seconds)

    def _until(self, until):
        """Let time pass, firing each timer and serving each channel at its moment."""
        store, turns_at = self.store, Counter()
        while (due := min([store.next_timer_at(), *store.due_times().values()])) <= until:
            store.now = max(store.now, due)
            turns_at[store.now] += 1
            assert turns_at[store.now] < _MOST_AT_ONE_MOMENT, "a timer fires again and again"
            self.turn([])
        store.now = until
        return self

    def emit(self, *arguments, **keywords):
        sent = event(*arguments, **{"at": self.now} | keywords)
        self.emit_in_one_turn([sent])
        return self.outcomes[sent.id]

    def recover(self, name="llm_error", message="", **keywords):
        return self.emit(name, message, recovered=True, **keywords)

    def emit_in_one_turn(self, events):
        self.turn([self.routed(sent) for sent in events])

    def routed(self, sent):
        return route(sent, self.table)

    def command(self, name, target, **more):
        its_id = f"command-{next(_numbers)}"
        reply = self.turn([Command(its_id, name, target, "alice", **more)]).replies[its_id]
        self.wait(0)
        return reply

    def reload(self, routing):
        """As publishing a table does, this fires every timer."""
        self.table = table(routing)
        self.store.fire_all_timers()
        return self.wait(0)

    def wait(self, seconds):
        return self._until(self.now + seconds)

    def miss(self, name, **keywords):
        """As the route worker reports a deadline that has passed."""
        return self.emit("workflow_error", f"No heartbeat of {name}", fingerprint=name, ongoing=True, **keywords)

    def beat(self, name):
        self.command("recover", name)

    def silence(self, seconds, incident=None, **match):
        silence_id = f"sil-{next(_numbers)}"
        self.command("silence", silence_id, silence=Silence("alice", "upgrade", match, incident), seconds=seconds)
        return silence_id

    def turn(self, inputs):
        store = self.store
        changes = decide(inputs, store.begin_turn(), store, self.table)
        deliveries = deliveries_for(changes, self.table, self.now)
        store.commit(changes, deliveries)
        self._channels += [it.channel for it in deliveries if it.channel not in self._channels]
        self.outcomes |= changes.outcomes
        self.summaries += [summary for hold in changes.ended_holds for summary in hold.held.values()]
        for _ in range(_MOST_AT_ONE_MOMENT):
            due = [channel for channel, at in store.due_times().items() if at <= self.now]
            if not due:
                return changes
            store.serve(min(due, key=[*self._channels, *sorted(due)].index), self._serve)
        raise AssertionError("a channel is served again and again")

    def _serve(self, outbox):
        receiver = _Receiver(self, outbox.channel, has_threads=self._bot)
        return serve(OpenChannel.of(outbox, receiver, self.table, {}))
