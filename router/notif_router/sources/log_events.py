"""Log lines to events: the operator's patterns, then Hermes's truncations and freezes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from notif_router.routing.matching import compile_pattern
from notif_router.routing.schema import LinePattern
from notif_router.sources import Arguments
from notif_router.sources.log_line import LogLine
from notif_router.support.text import clip

# Our log as JSON and on a terminal, a producer's warning, and a post drawn in the terminal.
_OUR_OWN = re.compile(r'process"?[=:] ?"?notif-router\.|(?:^|\| )(?:notif-router: |[╭╰]|│.*│$)')
# From here on a line holds the user's content, which may go on over later lines.
_CONTENT = re.compile(r"(?:\(was:|(?<=Repaired malformed tool_call arguments for )\S+:)")
_NEW_RECORD = re.compile(
    r".{0,80}?(?:\b(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b(?: +\[[^\]]*\])?(?: +[\w.]+:| - |  )|⚠|❌)"
)
# Hermes logs what people say to it at these levels, and none of its failures.
_CHATTER = re.compile(r".{0,60}?\b(?:DEBUG|INFO)\b(?: +\[[^\]]*\])? +(?:[\w.]+:|-) ")
# The lines of one record are written at once.
_CONTENT_LASTS = 1.0
_IN_PARTS = "The same request would be cut again: write the output in parts."
_OPENING, _RETRYING, _FOLLOWING = "opening", "retrying", "following"
# Each sign of a truncation, its place among the lines of one failure, and what to say of it.
_TRUNCATIONS = [
    (re.compile(pattern, re.IGNORECASE), place, message)
    for pattern, place, message in (
        (r"Response truncated .{0,40}filled the context window", _OPENING, "The prompt filled the context window."),
        (
            r"Response truncated \(finish_reason=\\?['\"‘’]?length",
            _OPENING,
            f"The reply was cut at the output limit (finish_reason=length). {_IN_PARTS}",
        ),
        (
            r"Response truncated \S+ (?:stream ended|server ended)|Stream interrupted by network error \(finish",
            _OPENING,
            "The stream stopped before its end.",
        ),
        (r"Truncated tool call detected \S+ retrying", _RETRYING, f"A tool call was cut. {_IN_PARTS}"),
        (
            r"Truncated tool call (?:response|arguments) detected|Stream kept dropping mid tool-call",
            _FOLLOWING,
            f"A tool call was cut, and was not run. {_IN_PARTS}",
        ),
        (
            r"Response still truncated after \d|Response truncated due to output length|First response truncated",
            _FOLLOWING,
            f"The reply was cut, and the agent gave up. {_IN_PARTS}",
        ),
        (
            r"Unrepairable tool_call arguments for (?P<tool>[\w.:-]{1,80})",
            _FOLLOWING,
            f"A tool's arguments could not be read, most likely because they were cut. {_IN_PARTS}",
        ),
    )
]
_IDLE = re.compile(r"(?:\bAgent|\bJob ['\"](?P<job>.{1,200}?)['\"]) idle for (?P<seconds>\d{1,9})(?:\.\d+)?s \(")
_IDLE_DETAILS = re.compile(r"\| (iteration|tool)=([^\s|]{1,80})")
_LONGEST_MESSAGE = 4000
_LONGEST_FIELD = 500
# Lines belong to one failure if each is within the first number of seconds of the last, and all within the second.
_ONE_FAILURE_GAP = 15
_ONE_FAILURE_LENGTH = 120


class _Moment(NamedTuple):
    # The line's own timestamp, if it has one.
    logged_at: float | None
    read_at: float


@dataclass
class _Failure:
    first: _Moment
    last: _Moment
    # The kinds of line that it has had, the latest last.
    places: list[str]


class LogReader:
    """For one log. `now` is when a line is read."""

    def __init__(self, source: str, patterns: Sequence[LinePattern] = ()) -> None:
        self._source = source
        self._patterns = [(compile_pattern(pattern.regex), pattern) for pattern in patterns]
        self._failure: _Failure | None = None
        self._content_since: _Moment | None = None

    def read(self, line: LogLine, now: float) -> Arguments | None:
        moment = _Moment(line.at, now)
        text = self._without_content(line.text, moment)
        if not text or _OUR_OWN.search(line.text):
            return None
        found = self._by_operator(text)
        if found is None and not _CHATTER.match(text):
            found = self._truncation(text, moment) or _stall(text)
        return found and {"source": self._source} | found

    def _without_content(self, text: str, moment: _Moment) -> str:
        """Content ends with ")", but so may any of its lines. So it lasts until a new record, or a later moment."""
        since = self._content_since
        if since and _seconds_apart(since, moment) <= _CONTENT_LASTS and not _NEW_RECORD.match(text):
            return ""
        content = _CONTENT.search(text) if "tool_call" in text else None
        self._content_since = None
        if content is None:
            return text
        if content[0] == "(was:" and not _closes_its_bracket(text[content.end() :]):
            self._content_since = moment
        return text[: content.start()].rstrip()

    def _by_operator(self, text: str) -> Arguments | None:
        for regex, pattern in self._patterns:
            found = regex.search(text)
            if found:
                groups = {name: value for name, value in found.groupdict().items() if value is not None}
                message = clip(groups.pop("message", text), _LONGEST_MESSAGE)
                fields = pattern.fields | {name: clip(value, _LONGEST_FIELD) for name, value in groups.items()}
                return {"event": pattern.event, "message": message, "severity": pattern.severity, "fields": fields}
        return None

    def _truncation(self, text: str, moment: _Moment) -> Arguments | None:
        for pattern, place, message in _TRUNCATIONS:
            found = pattern.search(text)
            if found:
                if self._joins_last_failure(place, moment):
                    return None
                fields = {"kind": "truncated", **found.groupdict()}
                fingerprint = f"truncations of {self._source}"
                return {"event": "llm_error", "message": message, "fields": fields, "fingerprint": fingerprint}
        return None

    def _joins_last_failure(self, place: str, moment: _Moment) -> bool:
        failure = self._failure
        joins = (
            failure is not None
            and _seconds_apart(failure.last, moment) <= _ONE_FAILURE_GAP
            and _seconds_apart(failure.first, moment) <= _ONE_FAILURE_LENGTH
            # A saved log without timestamps is read in an instant. There, a failure that has had its opening
            # line and its consequence is over, and the next opening line starts another.
            and not (
                place == _OPENING
                and moment.logged_at is None
                and failure.places[-1] == _FOLLOWING
                and _OPENING in failure.places
            )
        )
        if failure and joins:
            failure.last, failure.places = moment, [*(it for it in failure.places if it != place), place]
        else:
            self._failure = _Failure(moment, moment, [place])
        return joins


def _closes_its_bracket(rest: str) -> bool:
    return rest.endswith(")") and rest.count(")") > rest.count("(")


def _seconds_apart(one: _Moment, other: _Moment) -> float:
    if one.logged_at is None or other.logged_at is None:
        return abs(other.read_at - one.read_at)
    return abs(other.logged_at - one.logged_at)


def _stall(text: str) -> Arguments | None:
    idle = _IDLE.search(text)
    if idle is None:
        return None
    # `last_activity` and the session's key are left out: they can hold what a user wrote.
    details = dict(_IDLE_DETAILS.findall(text))
    message = f"Frozen for {idle['seconds']} s"
    if details.get("tool", "none").lower() != "none":
        message += f" in the tool {details['tool']}"
    if "iteration" in details:
        message += f", at iteration {details['iteration']}"
    fields = {"kind": "stalled"}
    if idle["job"]:
        fields["workflow"] = idle["job"]
    return {"event": "workflow_error", "message": message, "fields": fields | details}
