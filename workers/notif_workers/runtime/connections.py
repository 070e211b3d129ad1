"""Bound what a client can hold or send before its request has been read, which is before it has shown a token."""

import asyncio
import contextlib
import math
import re
import time
from collections.abc import Iterator
from typing import cast

from notif_router import limits

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"

# A client's address and port.
Peer = tuple[object, ...]


class Connections:
    """Those of one server. Its application says when it is serving a request; at all other times one is idle."""

    def __init__(self, *, has_long_requests: bool) -> None:
        self._idle = _Room(limits.IDLE_CONNECTIONS)
        # Where requests are short, the oldest of a crowd is one whose client has stalled.
        self._served = _Room(math.inf if has_long_requests else limits.OPEN_REQUESTS)

    def guard(self, server: asyncio.Protocol) -> asyncio.Protocol:
        """`server` is the HTTP server's own protocol for one connection."""
        return _Guard(server, self)

    @contextlib.contextmanager
    def serving(self, peer: Peer | None, body_bytes: int) -> Iterator[None]:
        guard = self._idle.find(tuple(peer or ())[:2])
        if guard is None:
            yield
            return
        self._idle.remove(guard)
        guard.begin_request()
        self._served.add(guard)
        try:
            yield
        finally:
            if self._served.remove(guard):
                guard.end_request(body_bytes)

    def note_idle(self, guard: "_Guard") -> None:
        self._idle.add(guard)

    def forget(self, guard: "_Guard") -> None:
        self._idle.remove(guard)
        self._served.remove(guard)


class _Room:
    """Connections in the order of their arrival. When there are too many, the oldest are closed.

    A server accepts a whole burst of clients before it reads any of them. So the room may be overfull for a moment.
    """

    def __init__(self, most: float) -> None:
        self._most = most
        self._guards: dict[Peer, tuple[_Guard, float]] = {}
        self._next_look: asyncio.TimerHandle | None = None

    def find(self, peer: Peer) -> "_Guard | None":
        return self._guards[peer][0] if peer in self._guards else None

    def add(self, guard: "_Guard") -> None:
        self._guards[guard.peer] = guard, time.monotonic()
        self._close_the_surplus()

    def remove(self, guard: "_Guard") -> bool:
        is_here = self.find(guard.peer) is guard
        if is_here:
            del self._guards[guard.peer]
        return is_here

    def _close_the_surplus(self) -> None:
        if self._next_look:
            self._next_look.cancel()
        while len(self._guards) > self._most:
            oldest, arrived_at = next(iter(self._guards.values()))
            seconds_left = arrived_at + limits.BURST_SECONDS - time.monotonic()
            if seconds_left > 0 and len(self._guards) <= limits.CONNECTIONS_IN_A_BURST:
                self._next_look = asyncio.get_running_loop().call_later(seconds_left, self._close_the_surplus)
                return
            self.remove(oldest)
            oldest.abort()


class _Guard(asyncio.Protocol):
    """Stands between a socket and the HTTP server, and passes everything on."""

    def __init__(self, server: asyncio.Protocol, connections: Connections) -> None:
        self.peer: Peer = ()
        self._server = server
        self._connections = connections
        self._transport: asyncio.Transport
        self._timer: asyncio.TimerHandle | None = None
        # What has come of the next request's head, and what has come after it. The second is None until it has ended.
        self._head = bytearray()
        self._body_bytes: int | None = None
        # Of a body that the application has answered without reading it.
        self._bytes_to_skip = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.peer = tuple(transport.get_extra_info("peername") or ())[:2]
        self._server.connection_made(transport)
        self._wait_for_request(limits.FIRST_REQUEST_SECONDS)

    def data_received(self, data: bytes) -> None:
        if self._body_bytes is not None:
            self._body_bytes += len(data)
        elif not self._takes_as_head(data):
            self._transport.write(_TOO_LARGE)
            self._transport.close()
            return
        self._server.data_received(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._stop_timer()
        self._connections.forget(self)
        self._server.connection_lost(error)

    def eof_received(self) -> bool | None:
        return self._server.eof_received()

    def pause_writing(self) -> None:
        self._server.pause_writing()

    def resume_writing(self) -> None:
        self._server.resume_writing()

    def begin_request(self) -> None:
        self._stop_timer()
        self._body_bytes = self._body_bytes or 0

    def end_request(self, body_bytes: int) -> None:
        self._bytes_to_skip, self._body_bytes = max(0, body_bytes - (self._body_bytes or 0)), None
        self._wait_for_request(limits.NEXT_REQUEST_SECONDS)

    def abort(self) -> None:
        self._transport.abort()

    def _takes_as_head(self, data: bytes) -> bool:
        skipped = min(self._bytes_to_skip, len(data))
        self._bytes_to_skip -= skipped
        searched = max(0, len(self._head) - 2)
        self._head += data[skipped:]
        end = _END_OF_HEAD.search(self._head, searched, limits.REQUEST_HEAD_BYTES)
        if end is None:
            return len(self._head) < limits.REQUEST_HEAD_BYTES
        self._body_bytes, self._head = len(self._head) - end.end(), bytearray()
        return True

    def _wait_for_request(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self.abort)
        self._connections.note_idle(self)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
