"""The flows of records from a producer to the router, and what every way in has in common.

Nothing here imports redis-py, so a producer can spool even when that package cannot be imported.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Protocol, TypeVar

from notif_router.limits import KIB

T = TypeVar("T")

# Alerts, telemetry and runs travel apart, so that none can hold up or crowd out another.
# "beats" is what the producers of earlier releases send in place of runs.
Flow = Literal["events", "calls", "runs", "beats"]
FLOWS: tuple[Flow, ...] = ("events", "calls", "runs", "beats")

# How long a caller waits for the router before its event is spooled.
CALLER_WAIT_SECONDS = 0.4
# Chunks are small, so that one call cannot take a small Redis from under its limit to full.
_CHUNK_BYTES = 128 * KIB
_CHUNK_EVENTS = 500


class NotStoredError(Exception):
    """Redis may not have the events. The message says why, without a secret."""


class NoRoomError(NotStoredError):
    """Redis answers, but has no room for these events. It may have some for urgent ones, or for another source's."""


class AnyInlet(Protocol):
    """A way into the router: straight to Redis, or over HTTP."""

    # Whether a worker has ever run on that Redis.
    worker_seen: bool
    # Whether the last attempt timed out.
    hangs: bool
    # For calls: the budgets that are spent and stop calls, as JSON, as of the last answer. None before the first.
    stops: bytes | None

    def store(self, events: Sequence[tuple[bytes, str]], *, hurried: bool = True) -> None:
        """Store payloads with their tags, or raise NotStoredError. `hurried` is false when no caller is waiting."""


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
