"""Read a reply as its bytes pass. The body decides its dialect, and whether it is a stream."""

import re
from collections.abc import Iterable
from typing import Any

from notif_router.limits import MIB
from notif_router.llm.dialects import gemini, messages, ollama, responses
from notif_router.llm.dialects.chat import ChatReader
from notif_router.llm.dialects.reply import Reply, parse_json
from notif_router.llm.dialects.server_sent import EventSplitter, LineSplitter
from notif_router.support.loose_json import as_dict

LARGEST_REPLY = 32 * MIB

_STREAM_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*((?:data|event|id|retry)?:)")
# By then it is clear whether a body starts as a stream does.
_ENOUGH_TO_TELL = re.compile(rb"\S{9}|\S\s")
_OBJECT_START = b"{"
_KEEP_ALIVES = ("", "ping", "keep-alive", "keepalive")
_MOST_LIST_ITEMS = 50_000
_KEPT_OF_A_STREAM = 4096


class ReplyReader:
    """Servers answer a streamed request with plain JSON, and the reverse, so the request is not asked."""

    def __init__(self) -> None:
        self.reply = Reply()
        self.size = 0
        # Of a stream, only the beginning.
        self._body = bytearray()
        self._events: EventSplitter | LineSplitter | None = None
        self._is_whole_body = self._is_finished = self._last_was_unreadable = False
        self._chat = ChatReader(self.reply)
        self._messages = messages.MessagesReader(self.reply)
        self._responses = responses.ResponsesReader(self.reply)

    @property
    def is_too_large(self) -> bool:
        """A stream may be larger, since little of it is kept."""
        return self.size > LARGEST_REPLY * (8 if self.reply.is_stream else 1)

    @property
    def body(self) -> str:
        return self._body.decode(errors="replace").lstrip("\ufeff")

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.reply.is_done or self.is_too_large:
            return
        if self._events:
            self._take_events(self._events.feed(chunk))
            return
        self._body += chunk
        if self._is_whole_body or (chunk.isspace() and not self._body.startswith(_OBJECT_START)):
            return
        if start := _STREAM_START.match(self._body):
            self._begin_stream(EventSplitter(), start.start(1))
        elif self._body.startswith(_OBJECT_START) and b"\n" not in chunk:
            # Only a whole first line tells a stream of lines from one object.
            return
        elif (
            self._body.startswith(_OBJECT_START)
            and b'"done"' in self._body
            and ollama.is_in_dialect(self._first_line())
        ):
            self._begin_stream(LineSplitter(), 0)
        else:
            self._is_whole_body = bool(_ENOUGH_TO_TELL.search(self._body))

    def _begin_stream(self, events: EventSplitter | LineSplitter, start: int) -> None:
        self._events = events
        self._take_events(events.feed(bytes(self._body[start:])))
        del self._body[_KEPT_OF_A_STREAM:]

    def _first_line(self) -> dict[str, Any]:
        return as_dict(parse_json(self._body.partition(b"\n")[0].decode(errors="replace")))

    def finish(self) -> Reply:
        if self._is_finished:
            return self.reply
        self._is_finished = True
        if self._events is None:
            whole = parse_json(self.body)
            self.reply.is_unreadable = whole is None and bool(self.body.strip())
            # Without `alt=sse`, Gemini streams one JSON list.
            self.reply.is_stream = isinstance(whole, list) and any(
                gemini.is_in_dialect(as_dict(it)) for it in whole[:1]
            )
            self._take(whole)
            return self.reply
        self._take_events(self._events.finish())
        if not self.reply.is_stream:
            self._take(parse_json("\n".join(self._events.other_lines)))
        return self.reply

    def _take_events(self, events: Iterable[tuple[str, str]]) -> None:
        reply = self.reply
        for name, data in events:
            if reply.is_done:
                return
            reply.is_stream = True
            # Only the last event may be broken, by the end of the connection.
            reply.is_unreadable |= self._last_was_unreadable
            reply.is_done = data.strip() == "[DONE]"
            chunk = parse_json(data)
            self._last_was_unreadable = chunk is None and name != "error" and data.strip() not in _KEEP_ALIVES
            if name == "error":
                reply.error = reply.error or chunk or data
            else:
                self._take(chunk)
        if self._events and reply.is_stream:
            self._events.other_lines.clear()

    def _take(self, body: Any) -> None:
        for item in map(as_dict, body[:_MOST_LIST_ITEMS] if isinstance(body, list) else [body]):
            if responses.is_in_dialect(item):
                self._responses.take(item)
            elif messages.is_in_dialect(item):
                self._messages.take(item)
            elif gemini.is_in_dialect(item):
                gemini.take(self.reply, item)
            elif ollama.is_in_dialect(item):
                ollama.take(self.reply, item)
            elif item:
                self._chat.take(item)
