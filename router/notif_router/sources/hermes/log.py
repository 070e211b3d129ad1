"""Hermes's log: its truncations, freezes and failed turns, and the users' content that must not leave it."""

import re
from dataclasses import dataclass

from notif_router.llm.faults import WRITE_IN_PARTS
from notif_router.sources import Arguments
from notif_router.sources.hermes.layouts import job_label, said_by_hermes
from notif_router.sources.hermes.turns import HermesTurns
from notif_router.sources.logs.line import Moment, seconds_apart
from notif_router.support.phrases import Phrase, joined

# From here on a line holds the user's content, which may go on over later lines.
_CONTENT = re.compile(r"(?:\(was:|(?<=Repaired malformed tool_call arguments for )\S+:)")
# These records end with the model's own words, which may go on over later lines too.
_MODELS_WORDS = re.compile(
    r"after exhausting retries and fallback\.(?= Reasoning:)|\(finish_reason=content_filter\)\..{0,400}?(?= refusal=)"
)
_NEW_RECORD = re.compile(
    r".{0,80}?(?:\b(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b(?: +\[[^\]]*\])?(?: +[\w.]+:| - |  )|⚠|❌)"
)
# Hermes logs what people say to it at these levels, and repeats their question on its console.
_CHATTER = re.compile(r"Query: |.{0,60}?\b(?:DEBUG|INFO)\b(?: +\[[^\]]*\])? +(?:[\w.]+:|-) ")
# The lines of one record are written at once.
_CONTENT_LASTS = 1.0
_TOOL = re.compile(r"Unrepairable tool_call arguments for ([\w.:-]{1,80})", re.IGNORECASE)
_OPENING, _RETRYING, _FOLLOWING = "opening", "retrying", "following"
# Each sign of a truncation, its place among the lines of one failure, and what to say of it.
_TRUNCATIONS = [
    (re.compile(pattern, re.IGNORECASE), place, message)
    for pattern, place, message in (
        (
            r"Response truncated .{0,40}filled the context window",
            _OPENING,
            Phrase("The prompt filled the context window."),
        ),
        (
            r"Response truncated \(finish_reason=\\?['\"‘’]?length",
            _OPENING,
            joined(Phrase("The reply was cut at the output limit (finish_reason=length)."), WRITE_IN_PARTS),
        ),
        (
            r"Response truncated \S+ (?:stream ended|server ended)|Stream interrupted by network error \(finish",
            _OPENING,
            Phrase("The stream stopped before its end."),
        ),
        (
            r"Truncated tool call detected \S+ retrying",
            _RETRYING,
            joined(Phrase("A tool call was cut."), WRITE_IN_PARTS),
        ),
        (
            r"Truncated tool call (?:response|arguments) detected"
            r"|Stream (?:kept dropping|repeatedly dropped) mid tool-call",
            _FOLLOWING,
            joined(Phrase("A tool call was cut, and was not run."), WRITE_IN_PARTS),
        ),
        (
            r"Response (?:still|remained) truncated after \d|Response truncated due to output length"
            r"|First response truncated|Reasoning exhausted the output token|used all output tokens on reasoning",
            _FOLLOWING,
            joined(Phrase("The reply was cut, and the agent gave up."), WRITE_IN_PARTS),
        ),
        (
            _TOOL.pattern,
            _FOLLOWING,
            joined(Phrase("A tool's arguments could not be read, most likely because they were cut."), WRITE_IN_PARTS),
        ),
    )
]
# The line that then says "Job '…' failed" repeats these words, and is not a second freeze.
_IDLE = re.compile(
    r"(?:\bAgent|\bJob ['\"](?P<job>(?:(?!' failed: ).){1,200}?)['\"]) idle for (?P<seconds>\d{1,9})(?:\.\d+)?s \("
)
_IDLE_DETAILS = re.compile(r"\| (iteration|tool)=([^\s|]{1,80})")
# Lines belong to one failure if each is within the first number of seconds of the last, and all within the second.
_ONE_FAILURE_GAP = 15
_ONE_FAILURE_LENGTH = 120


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
        self._turns = HermesTurns()

    def without_content(self, text: str, moment: Moment) -> str:
        """Content ends with ")", but so may any of its lines. So it lasts until a new record, or a later moment."""
        since = self._content_since
        if since and seconds_apart(since, moment) <= _CONTENT_LASTS and not _NEW_RECORD.match(text):
            return ""
        models_words = _MODELS_WORDS.search(text)
        if models_words:
            self._content_since = moment
            return text[: models_words.end()]
        content = _CONTENT.search(text) if "tool_call" in text else None
        self._content_since = None
        if content is None:
            return text
        if content[0] == "(was:" and not _closes_its_bracket(text[content.end() :]):
            self._content_since = moment
        return text[: content.start()].rstrip()

    def event_of(self, text: str, moment: Moment) -> Arguments | None:
        if not is_chatter(text):
            for pattern, place, message in _TRUNCATIONS:
                if pattern.search(text):
                    return self._truncation(text, place, message, moment)
            stall = _stall(text)
            if stall:
                if "workflow" in stall["fields"]:
                    self._turns.note_failed_turn(moment)
                return stall
        said = said_by_hermes(text)
        if said is None:
            return None
        return self._turns.read(said, moment)

    def _truncation(self, text: str, place: str, message: str, moment: Moment) -> Arguments | None:
        if self._joins_last_failure(place, moment):
            return None
        fields, fingerprint = {"kind": "truncated"}, f"truncations of {self._source}"
        event = {"event": "llm_error", "message": message, "fields": fields, "fingerprint": fingerprint}
        return with_tool(event, text)

    def _joins_last_failure(self, place: str, moment: Moment) -> bool:
        failure = self._failure
        joins = (
            failure is not None
            and seconds_apart(failure.last, moment) <= _ONE_FAILURE_GAP
            and seconds_apart(failure.first, moment) <= _ONE_FAILURE_LENGTH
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


def with_session(event: Arguments, text: str) -> Arguments:
    said = said_by_hermes(text)
    if said is None or not said.session:
        return event
    return event | {"fields": event["fields"] | {"session": said.session}}


def _closes_its_bracket(rest: str) -> bool:
    return rest.endswith(")") and rest.count(")") > rest.count("(")


def _stall(text: str) -> Arguments | None:
    idle = _IDLE.search(text)
    if idle is None:
        return None
    # `last_activity` and the session's key are left out: they can hold what a user wrote.
    details = dict(_IDLE_DETAILS.findall(text))
    message = Phrase("Frozen for {time:seconds}", time=int(idle["seconds"]))
    if details.get("tool", "none").lower() != "none":
        message = Phrase("{frozen} in the tool {tool}", frozen=message, tool=details["tool"])
    if "iteration" in details:
        message = Phrase("{frozen}, at iteration {iteration}", frozen=message, iteration=details["iteration"])
    fields = {"kind": "stalled"}
    if idle["job"]:
        fields["workflow"] = job_label(idle["job"])
    return {"event": "workflow_error", "message": message, "fields": fields | details}
