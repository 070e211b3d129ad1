"""The producer's way into Redis: one script, on a bare connection, within half a second."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Protocol, TypeVar

import redis

from notif_router import settings
from notif_router.limits import KIB
from notif_router.store.connection import connect, describe
from notif_router.store.scripts import Argument, run_on
from notif_router.support.late_threads import outcome_within

T = TypeVar("T")

# Alerts, telemetry and beats travel apart, so that none can hold up or crowd out another.
Flow = Literal["events", "calls", "beats"]
FLOWS: tuple[Flow, ...] = ("events", "calls", "beats")

PATIENCE = 0.4
# Small, so that one call cannot take a small Redis from under its limit to full.
_CHUNK_BYTES = 128 * KIB
_CHUNK_EVENTS = 500


class NotStoredError(Exception):
    """Redis may not have the events. The message says why, without a secret."""


def in_chunks(items: Sequence[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    chunk: list[T] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += size_of(item)
        if size >= _CHUNK_BYTES or len(chunk) == _CHUNK_EVENTS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class AnyInlet(Protocol):
    worker_seen: bool
    hangs: bool

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        """Raises NotStoredError. `hurried` is false when nobody waits for it."""


class Inlet:
    """Safe under threads without a lock, so a signal handler may use it too."""

    def __init__(self, flow: Flow) -> None:
        self._script = f"ingest_{flow}"
        self.worker_seen = True
        self.hangs = False
        self._client: redis.Redis | None = None
        self._idle: list[Any] = []

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        """Each is a payload and its tag. With none, only check that Redis would take some."""
        arguments = [",".join(tag for _, tag in events).encode(), *(event[0] for event in events)]
        try:
            stored, seen = self._call(arguments)
        except settings.SettingError as error:
            raise NotStoredError(str(error)) from None
        except (redis.RedisError, OSError) as error:
            self.hangs = isinstance(error, redis.TimeoutError)
            raise NotStoredError(describe(error)) from None
        self.hangs, self.worker_seen = False, bool(seen)
        if not stored:
            raise NotStoredError("Redis is full")

    def _call(self, arguments: Sequence[Argument]) -> Any:
        deadline = time.monotonic() + PATIENCE
        try:
            return self._ingest(self._idle.pop(), arguments, deadline)
        except (IndexError, redis.ConnectionError, redis.ReadOnlyError):
            # None is idle, or Redis restarted since it was used. Sending twice is safe: an id counts once.
            self._idle.clear()
        return self._ingest(self._connect(deadline), arguments, deadline)

    def _ingest(self, connection: Any, arguments: Sequence[Argument], deadline: float) -> Any:
        def read_reply() -> Any:
            # A thread that was starved of the GIL has not waited for Redis, so it still gets a short look.
            return connection.read_response(timeout=max(0.05, deadline - time.monotonic()))

        try:
            reply = run_on(connection, self._script, arguments, read_reply)
        except BaseException:
            connection.disconnect()
            raise
        self._idle.append(connection)
        return reply

    def _connect(self, deadline: float) -> Any:
        self._client = self._client or connect(PATIENCE)
        pool = self._client.connection_pool
        connection = pool.connection_class(**pool.connection_kwargs)
        failure = outcome_within(max(0, deadline - time.monotonic()), connection.connect)
        if isinstance(failure, TimeoutError):
            raise redis.TimeoutError
        if failure:
            raise failure if isinstance(failure, redis.RedisError) else redis.ConnectionError()
        return connection
