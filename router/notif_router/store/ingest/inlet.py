"""The producer's way into Redis: one script, on a bare connection, within half a second."""

import time
from collections.abc import Sequence
from typing import Any

import redis

from notif_router import settings
from notif_router.model.flows import CALLER_WAIT_SECONDS, Flow, NoRoomError, NotStoredError
from notif_router.store.connection import connect, describe
from notif_router.store.health import disk
from notif_router.store.scripts import Argument, run_on
from notif_router.support.late_threads import outcome_within
from notif_router.support.phrases import Phrase

# A thread that was starved of the GIL has not really waited for Redis, so it still gets this long to read.
_SHORTEST_READ_SECONDS = 0.05
_SLACK_SECONDS = 0.01


class Inlet:
    """Safe under threads without a lock, so a signal handler may use it too."""

    def __init__(self, flow: Flow) -> None:
        self._script = f"ingest/ingest_{flow}"
        self.worker_seen = True
        self.hangs = False
        self.stops: bytes | None = None
        self._client: redis.Redis | None = None
        self._idle: list[Any] = []
        self._redis_folder = disk.redis_folder()

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        """Store payloads with their tags. An empty list only checks that Redis answers."""
        arguments = [",".join(tag for _, tag in events).encode(), *(event[0] for event in events)]
        try:
            stored, seen, *stops = self._call(arguments)
        except settings.SettingError as error:
            raise NotStoredError(str(error)) from None
        except (redis.RedisError, OSError) as error:
            self.hangs = isinstance(error, redis.TimeoutError)
            raise NotStoredError(describe(error)) from None
        self.hangs, self.worker_seen = False, bool(seen)
        self.stops = b"".join(stops)
        if not stored:
            raise NoRoomError(Phrase("Redis is full"))

    def _call(self, arguments: Sequence[Argument]) -> Any:
        give_up_at = time.monotonic() + CALLER_WAIT_SECONDS
        try:
            return self._ingest(self._idle.pop(), arguments, give_up_at)
        except (IndexError, redis.ConnectionError, redis.ReadOnlyError):
            # No connection is idle, or Redis has restarted since. Sending twice is safe: an id counts once.
            self._idle.clear()
        return self._ingest(self._connect(give_up_at), arguments, give_up_at)

    def _ingest(self, connection: Any, arguments: Sequence[Argument], give_up_at: float) -> Any:
        def read_reply() -> Any:
            seconds_left = max(_SHORTEST_READ_SECONDS, give_up_at - time.monotonic())
            # `read_response` waits for the socket's whole timeout, so a shorter wait is a step of its own.
            is_short_of_time = seconds_left + _SLACK_SECONDS < connection.socket_timeout
            if is_short_of_time and not connection.can_read(timeout=seconds_left):
                raise redis.TimeoutError
            return connection.read_response()

        try:
            reply = run_on(connection, self._script, arguments, read_reply)
            if self._may_not_be_written(arguments):
                # Redis answers even if the write to its disk has just failed, but it refuses the next command.
                connection.send_command("PING")
                read_reply()
        except BaseException:
            # The reply may still come, and the next caller would take it for its own.
            connection.disconnect()
            raise
        self._idle.append(connection)
        return reply

    def _may_not_be_written(self, arguments: Sequence[Argument]) -> bool:
        """Asking costs a round trip, which a single event is spared while the disk has room."""
        events = len(arguments) - 1
        return events > 1 or (events == 1 and disk.is_nearly_full(self._redis_folder))

    def _connect(self, give_up_at: float) -> Any:
        self._client = self._client or connect(CALLER_WAIT_SECONDS)
        pool = self._client.connection_pool
        connection = pool.connection_class(**pool.connection_kwargs)
        failure = outcome_within(max(0, give_up_at - time.monotonic()), connection.connect)
        if isinstance(failure, TimeoutError):
            raise redis.TimeoutError
        if isinstance(failure, redis.RedisError):
            raise failure
        if failure:
            raise redis.ConnectionError
        return connection
