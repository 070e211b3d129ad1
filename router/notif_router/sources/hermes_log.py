"""Hermes's log: its truncations and freezes, and the users' content that must not leave it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from notif_router.sources import Arguments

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
_TOOL = re.compile(r"Unrepairable tool_call arguments for ([\w.:-]{1,80})", re.IGNORECASE)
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
            _TOOL.pattern,
            _FOLLOWING,
            f"A tool's arguments could not be read, most likely because they were cut. {_IN_PARTS}",
        ),
    )
]
_IDLE = re.compile(r"(?:\bAgent|\bJob ['\"](?P<job>.{1,200}?)['\"]) idle for (?P<seconds>\d{1,9})(?:\.\d+)?s \(")
_IDLE_DETAILS = re.compile(r"\| (iteration|tool)=([^\s|]{1,80})")
# Lines belong to one failure if each is within the first number of seconds of the last, and all within the second.
_ONE_FAILURE_GAP = 15
_ONE_FAILURE_LENGTH = 120


class Moment(NamedTuple):
    # The line's own timestamp, if it has one.
    logged_at: float | None
    read_at: float


@dataclass
class _Failure:
    first: Moment
    last: Moment
    # The kinds of line that it has had, the latest last.
    places: list[str]


class HermesLog:
    def __init__(self, source: str) -> None:
        self._source = source
        self._failure: _Failure | None = None
        self._content_since: Moment | None = None

    def without_content(self, text: str, moment: Moment) -> str:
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

    def event_of(self, text: str, moment: Moment) -> Arguments | None:
        if is_chatter(text):
            return None
        return self._truncation(text, moment) or _stall(text)

    def _truncation(self, text: str, moment: Moment) -> Arguments | None:
        for pattern, place, message in _TRUNCATIONS:
            if pattern.search(text):
                if self._joins_last_failure(place, moment):
                    return None
                fields, fingerprint = {"kind": "truncated"}, f"truncations of {self._source}"
                event = {"event": "llm_error", "message": message, "fields": fields, "fingerprint": fingerprint}
                return with_tool(event, text)
        return None

    def _joins_last_failure(self, place: str, moment: Moment) -> bool:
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


def is_chatter(text: str) -> bool:
    return bool(_CHATTER.match(text))


def lacks_its_tool(event: Arguments) -> bool:
    """Hermes names the tool of a cut call only in a later line."""
    return event["fields"]["kind"] == "truncated" and "tool" not in event["fields"]


def with_tool(event: Arguments, text: str) -> Arguments:
    named = None if is_chatter(text) else _TOOL.search(text)
    if named is None:
        return event
    return event | {"fields": event["fields"] | {"tool": named[1]}}


def _closes_its_bracket(rest: str) -> bool:
    return rest.endswith(")") and rest.count(")") > rest.count("(")


def _seconds_apart(one: Moment, other: Moment) -> float:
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
