"""A timeline's store in a real Redis. The scripts are the product's, but for the line that reads the clock."""

import contextlib
import math
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.thread import Thread
from notif_router.model.posts.channel import ChannelState
from notif_router.model.posts.progress import Progress
from notif_router.store import codec, keys, scripts
from notif_router.store.outbox.channel import RedisOutbox
from notif_router.store.outbox.dead import DeadList
from notif_router.store.routing.commit import Decisions, commit
from notif_router.store.routing.reader import RedisReader
from notif_router.store.routing.turns import Turns

_READ_THE_CLOCK = "redis.call('TIME')"
_READ_OUR_CLOCK = "{string.match(redis.call('GET', 'clock'), '(%d+)%.(%d+)')}"


@contextlib.contextmanager
def clock_of_the_timeline():
    def script(name, real=scripts.script):
        source = real(name).source.replace(_READ_THE_CLOCK, _READ_OUR_CLOCK)
        return scripts.Script(scripts.checksum(source.encode()), source)

    with mock.patch.object(scripts, "script", script):
        yield


class _Outbox(RedisOutbox):
    def now(self):
        return float(self._client.get("clock"))


class _OutboxAsStored(NamedTuple):
    state: ChannelState
    progress: dict
    dead: dict


class InRedis(RedisReader):
    def __init__(self, client):
        super().__init__(client)
        client.flushdb()
        self._turns = Turns(client, "timeline")
        self._now = self._batch = self.incident_cap = None

    @property
    def now(self):
        return self._now

    @now.setter
    def now(self, moment):
        # Scripts round their clock to microseconds, so one that stood still just short of a timer would never fire it.
        self._now = math.ceil(moment * 64) / 64
        self._client.set("clock", f"{self._now:.6f}")

    @property
    def all_incidents(self):
        return self._all(Incident, keys.INCIDENTS)

    @property
    def all_threads(self):
        return self._all(Thread, keys.THREADS)

    @property
    def holds(self):
        return self._all(Hold, keys.HOLDS)

    def outbox(self, channel):
        state = codec.decode(ChannelState, self._client.hget(keys.CHANNEL + channel, "state"))
        progress = {key: it for key, it in self._all(Progress, keys.PROGRESS).items() if key.endswith(f"@{channel}")}
        dead = {it.id: it.reason for it in DeadList(self._client).entries() if it.id.endswith(f"@{channel}")}
        return _OutboxAsStored(state, progress, dead)

    def due_times(self):
        return {channel.decode(): at for channel, at in self._client.zrange(keys.DUE, 0, -1, withscores=True)}

    def next_timer_at(self):
        return min((at for _, at in self._client.zrange(keys.TIMERS, 0, 0, withscores=True)), default=math.inf)

    def fire_all_timers(self):
        scripts.run(self._client, "routing/publish_table", "host", f"table {self._client.incr('tables')}", "{}", 0)

    def begin_turn(self):
        self._batch = self._turns.begin(500)
        # A timeline hands its events over itself, and the script gives no holds to a turn that seems to have no work.
        return replace(self._batch.situation, holds=list(self.holds.values()), incident_cap=self.incident_cap)

    def commit(self, changes, deliveries):
        commit(self._client, self._batch, "", Decisions(changes, deliveries))

    def serve(self, channel, work):
        outbox = _Outbox.open(self._client, channel)
        wait = work(outbox)
        outbox.close(wait.until, is_failing=wait.is_failing)

    def lose(self, key):
        assert self._client.hdel(keys.INCIDENTS, key) or self._client.hdel(keys.THREADS, key)

    def _all(self, kind, key):
        return {name.decode(): codec.decode(kind, stored) for name, stored in self._client.hgetall(key).items()}
