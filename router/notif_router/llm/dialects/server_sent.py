"""The events of a stream, read as their bytes come."""

import re
from collections.abc import Iterator

from notif_router.llm.dialects.reply import has_error, parse_json
from notif_router.support.loose_json import as_dict

_DONE = re.compile(rb"(?:^|[\r\n])data: ?\[DONE\]\s*$")
_TAIL_BYTES = 40


def ends_with_done(content: bytes | bytearray) -> bool:
    return bool(_DONE.search(content[-_TAIL_BYTES:]))


class EventSplitter:
    """Gives each event as its name and its data. Only CR and LF end a line: JSON text may hold U+2028."""

    def __init__(self) -> None:
        # The lines that are no part of an event. Keep-alive comments may come before a plain body.
        self.other_lines: list[str] = []
        self._unread = bytearray()
        self._ended_in_cr = False

    def feed(self, chunk: bytes) -> Iterator[tuple[str, str]]:
        if self._ended_in_cr:
            chunk = chunk.removeprefix(b"\n")
        self._ended_in_cr = chunk.endswith(b"\r")
        searched = max(0, len(self._unread) - 1)
        self._unread += chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = len(self._unread) if ends_with_done(self._unread) else self._unread.rfind(b"\n\n", searched)
        return self._take(max(end, 0))

    def finish(self) -> Iterator[tuple[str, str]]:
        return self._take(len(self._unread))

    def _take(self, end: int) -> Iterator[tuple[str, str]]:
        blocks = self._unread[:end].decode(errors="replace").split("\n\n")
        del self._unread[:end]
        return (event for block in blocks for event in self._events_in(block))

    def _events_in(self, block: str) -> list[tuple[str, str]]:
        name, lines = "", []
        for line in block.split("\n"):
            key, _, value = line.partition(":")
            if key == "event":
                name = value.strip()
            elif key in ("data", "error"):
                if key == "error":
                    name = "error"
                lines.append(value.removeprefix(" "))
            elif line.startswith("{") and (lines or has_error(as_dict(parse_json(line)))):
                lines.append(line)
            elif key:
                self.other_lines.append(line)
        # Some servers leave out the blank line between events, so lines are one event only if together they are JSON.
        joined = "\n".join(lines)
        if len(lines) > 1 and parse_json(joined) is not None:
            lines = [joined]
        return [(name, data) for data in lines]


class LineSplitter:
    """The same for a stream that has one JSON object on each line."""

    def __init__(self) -> None:
        self.other_lines: list[str] = []
        self._unread = b""

    def feed(self, chunk: bytes) -> list[tuple[str, str]]:
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        return [("", line.decode(errors="replace")) for line in lines if line.strip()]

    def finish(self) -> list[tuple[str, str]]:
        return self.feed(b"\n")
