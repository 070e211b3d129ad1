"""Log lines to events: by the operator's patterns or else by their levels, and by what is known of Hermes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from notif_router.causes import reader
from notif_router.routing.matching import compile_pattern
from notif_router.routing.schema import LinePattern
from notif_router.sources import Arguments
from notif_router.sources.hermes import log as hermes_log
from notif_router.sources.hermes.layouts import shows_that_it_is_hermes
from notif_router.sources.logs import levels
from notif_router.sources.logs.line import LogLine, Moment
from notif_router.sources.logs.traces import goes_on, without_prefix
from notif_router.support.text import clip

# Our log as JSON and on a terminal, a producer's warning, and a post drawn in the terminal.
_OUR_OWN = re.compile(r'process"?[=:] ?"?notif-router\.|(?:^|\| )(?:notif-router: |[╭╰]|│.*│$)')
_LONGEST_MESSAGE = 4000
_LONGEST_FIELD = 500
_LONGEST_TRACE = 32_000
_MOST_LINES_IN_AN_ENTRY = 5000
# How long an event waits for the rest of its trace, and a truncation for the name of its tool.
_WAIT_FOR_A_TRACE = 0.5
_WAIT_FOR_A_TOOL = 2.0


class Place(NamedTuple):
    # It names the line for good, so that the line counts once if it is read again.
    name: str | None = None
    # From where the log must be read to get this line again.
    position: Any = None


class _Match(NamedTuple):
    arguments: Arguments
    # The message is the pattern's own group, not the whole line.
    has_message: bool


@dataclass
class _Entry:
    """A line of the log, with the lines that may turn out to be its trace."""

    place: Place
    due_at: float
    first_line: str
    lines: list[str] = field(default_factory=list)
    matches: list[_Match] = field(default_factory=list)


class _Waiting(NamedTuple):
    arguments: Arguments
    place: Place
    due_at: float


class LogReader:
    """For one log. `now` is when a line is read. Call `flush` when the log pauses, and at its end."""

    def __init__(self, source: str, patterns: Sequence[LinePattern] = ()) -> None:
        self._source = source
        self._patterns = [(compile_pattern(pattern.regex), pattern) for pattern in patterns]
        self._hermes = hermes_log.HermesLog(source)
        self._reads_levels = not patterns and "hermes" not in source.lower()
        self._has_levels = False
        self._entry: _Entry | None = None
        self._built_in: _Waiting | None = None

    @property
    def oldest_held(self) -> Place | None:
        """The first line whose event is not out yet."""
        held = self._built_in or self._entry
        return held.place if held else None

    def read(self, line: LogLine, now: float, place: Place = Place()) -> list[Arguments]:  # noqa: B008
        moment = Moment(line.at, now)
        text = self._hermes.without_content(line.text, moment)
        if (line.text and not text) or _OUR_OWN.search(line.text):
            return self._end_entry()
        match = self._by_operator(text, place) if text else None
        built_in = self._hermes.event_of(text, moment) if text and not match else None
        if built_in or (self._reads_levels and shows_that_it_is_hermes(text, in_a_log_with_levels=self._has_levels)):
            self._reads_levels = False
        if self._reads_levels:
            match = self._by_level(text, place)
        if built_in:
            built_in = hermes_log.with_session(built_in, text)
            ready = self.flush()
            self._built_in = _Waiting(self._complete(built_in, place), place, now + _WAIT_FOR_A_TOOL)
            return ready + self._built_in_if_ready(text, now)
        return self._built_in_if_ready(text, now) + self._add_to_entry(text, match, place, now)

    def flush(self, now: float = math.inf) -> list[Arguments]:
        """The events that have waited long enough."""
        ready = self._built_in_if_ready("", now)
        return ready + self._end_entry() if self._entry and self._entry.due_at <= now else ready

    def _built_in_if_ready(self, text: str, now: float) -> list[Arguments]:
        if self._built_in is None:
            return []
        arguments = hermes_log.with_tool(self._built_in.arguments, text)
        if hermes_log.lacks_its_tool(arguments) and now < self._built_in.due_at:
            return []
        self._built_in = None
        return [arguments]

    def _add_to_entry(self, text: str, match: _Match | None, place: Place, now: float) -> list[Arguments]:
        if not (self._patterns or self._reads_levels):
            return []
        ready, entry, line = [], self._entry, without_prefix(text)
        if entry is None or len(entry.lines) >= _MOST_LINES_IN_AN_ENTRY or not goes_on(entry.lines, line):
            ready = self._end_entry()
            entry = self._entry = _Entry(place, now, text)
        entry.lines.append(line)
        entry.matches += [match] if match else []
        entry.due_at = now + _WAIT_FOR_A_TRACE
        return ready

    def _end_entry(self) -> list[Arguments]:
        entry, self._entry = self._entry, None
        if entry is None or not entry.matches:
            return []
        trace = reader.find_trace(entry.lines) if len(entry.lines) > 1 else None
        if trace is None:
            return [match.arguments for match in entry.matches]
        arguments, has_message = entry.matches[0]
        is_about_the_line_above = trace.start > 0 and arguments["message"] == clip(entry.first_line, _LONGEST_MESSAGE)
        if not has_message and not is_about_the_line_above:
            # A line from the middle of a trace says less than its cause does.
            arguments = arguments | {"message": ""}
        # Hermes logs what people say to it in such lines.
        lines = entry.lines[1:] if hermes_log.is_chatter(entry.first_line) else entry.lines
        return [arguments | {"error": reader.excerpt("\n".join(lines).strip("\n"), _LONGEST_TRACE)}]

    def _by_operator(self, text: str, place: Place) -> _Match | None:
        for regex, pattern in self._patterns:
            found = regex.search(text)
            if found:
                groups = {name: value for name, value in found.groupdict().items() if value is not None}
                message = groups.pop("message", text)
                # JSON that is cut can no longer be read.
                message = message if message.startswith("{") else clip(message, _LONGEST_MESSAGE)
                fields = pattern.fields | {name: clip(value, _LONGEST_FIELD) for name, value in groups.items()}
                arguments = {"event": pattern.event, "message": message, "severity": pattern.severity, "fields": fields}
                return _Match(self._complete(arguments, place), found.groupdict().get("message") is not None)
        return None

    def _by_level(self, text: str, place: Place) -> _Match | None:
        self._has_levels = self._has_levels or levels.has_a_level(text)
        arguments = levels.failure_in(text)
        if arguments is None:
            return None
        arguments["message"] = clip(arguments["message"], _LONGEST_TRACE)
        return _Match(self._complete(arguments | {"fields": {}}, place), has_message=True)

    def _complete(self, arguments: Arguments, place: Place) -> Arguments:
        return {"source": self._source, "event_id": place.name} | arguments
