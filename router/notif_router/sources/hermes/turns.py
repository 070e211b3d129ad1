"""Follows the turns in one log of Hermes, and gives one event for each that ends badly."""

import re
from dataclasses import dataclass, field
from typing import Any

from notif_router.sources import Arguments
from notif_router.sources.hermes.endings import FAILED_JOB, Ending, find_ending
from notif_router.sources.hermes.faults import kind_of, sentence_for
from notif_router.sources.hermes.layouts import Said, job_label
from notif_router.sources.logs.line import Moment, seconds_apart

_ATTEMPT = re.compile(
    r"(?:⚠\ufe0f? +)?API call failed \(attempt \d+/\d+(?:, not retryable)?\)(?: error_type=|: )(?P<error_type>\w{1,80})"
)
_PROVIDER_ON_THE_CONSOLE = re.compile(r" +🔌 Provider: (?P<provider>\S{1,100}) +Model: (?P<model>\S{1,200})")
_STALE = re.compile(
    r"(?:(?:Stream|Bedrock stream|Non-streaming API call) stale for"
    r"|Codex stream produced no SSE events for"
    r"|⚠\ufe0f? +No (?:response from provider|events from Bedrock) for) (?P<seconds>\d{1,9})s"
)
_STATUS = re.compile(r"(?:HTTP|Error code:) ([45]\d\d)\b")
_SETTING = re.compile(r"(?<= )(model|provider)=([\w./:@+-]{1,200})")
# Behind these, a line goes on with somebody else's words.
_OTHERS_WORDS = re.compile(r" summary=| refusal=| Reasoning: ")
_TRANSPORT_KINDS = ("network", "provider_error", "timeout")
# The scheduler raises these again for a turn that has failed or frozen.
_ERRORS_OF_A_TURN = ("RuntimeError", "TimeoutError")
_ONE_ENDING_SECONDS = 15
_MOST_SESSIONS = 200


@dataclass
class _Attempt:
    """The latest failed call of a session. The line that ends the turn often says less about it."""

    error_type: str = ""
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Told:
    """The latest ending of a session. Hermes may say it on its console, in a record and in the turn's summary."""

    ending: Ending
    moment: Moment
    job: str | None
    signs: set[str]


@dataclass
class _StaleStream:
    seconds: int
    moment: Moment


class HermesTurns:
    def __init__(self) -> None:
        # The key None is for lines that name no session.
        self._attempts: dict[str | None, _Attempt] = {}
        self._told: dict[str | None, _Told] = {}
        self._stale_stream: _StaleStream | None = None
        # When turns failed for which the scheduler may yet say that their job has failed.
        self._failed_turns: list[Moment] = []

    def read(self, said: Said, moment: Moment) -> Arguments | None:
        match = find_ending(said.text)
        if match is None:
            self._note_attempt(said, moment)
            return None
        ending, found = match
        if self._was_told(ending, found, said.session, moment):
            return None
        event = self._event(ending, found, said)
        if event["event"] == "llm_error" and (said.session is None or said.session.startswith("cron_")):
            self.note_failed_turn(moment)
        return event

    def note_failed_turn(self, moment: Moment) -> None:
        """A turn's failure has been told, so the failure of its job need not be."""
        self._failed_turns = [*self._failed_turns[-_MOST_SESSIONS:], moment]

    def _note_attempt(self, said: Said, moment: Moment) -> None:
        stale = _STALE.match(said.text)
        if stale:
            # Hermes reconnects, so a stale stream is told only if the turn then fails.
            self._stale_stream = _StaleStream(int(stale["seconds"]), moment)
        failed = _ATTEMPT.match(said.text)
        if failed:
            fields = _settings_in(said.text) | {"status": _status_in(said.text)}
            if self._stale_stream and _is_recent(self._stale_stream.moment, moment):
                fields["stale_seconds"] = self._stale_stream.seconds
            _remember(self._attempts, said.session, _Attempt(failed["error_type"], fields))
            self._stale_stream = None
        provider = _PROVIDER_ON_THE_CONSOLE.match(said.text)
        if provider and None in self._attempts:
            self._attempts[None].fields |= provider.groupdict()

    def _was_told(self, ending: Ending, found: re.Match[str], session: str | None, moment: Moment) -> bool:
        details = found.groupdict()
        if ending is FAILED_JOB:
            return details.get("error_type") in _ERRORS_OF_A_TURN and self._take_failed_turn(moment)
        sign, job = found.re.pattern, details.get("job")
        for other_session, told in self._told.items():
            is_same_session = session == other_session or None in (session, other_session)
            is_same_ending = told.ending is ending and told.job == job and _is_recent(told.moment, moment)
            # One turn shows each sign once, so the same sign again belongs to another turn.
            if is_same_session and is_same_ending and sign not in told.signs:
                told.signs.add(sign)
                return True
        _remember(self._told, session, _Told(ending, moment, job, {sign}))
        return False

    def _take_failed_turn(self, moment: Moment) -> bool:
        recent = [failed_at for failed_at in self._failed_turns if _is_recent(failed_at, moment)]
        self._failed_turns = recent[1:]
        return bool(recent)

    def _event(self, ending: Ending, found: re.Match[str], said: Said) -> Arguments:
        details: dict[str, Any] = found.groupdict()
        words = details.pop("words", "")
        if "job" in details:
            details["workflow"] = job_label(details.pop("job"))
        attempt = self._attempts.pop(said.session, None)
        if attempt is None or not ending.follows_an_attempt:
            attempt = _Attempt()
        fields = attempt.fields | details
        if ending.event == "llm_error":
            fields |= _settings_in(said.text.replace(words, ""))
        fields["status"] = _status_in(words) or fields.get("status")
        kind = ending.kind or kind_of(fields["status"], attempt.error_type, words)
        stale_seconds = fields.pop("stale_seconds", None)
        if stale_seconds and not fields["status"] and kind in _TRANSPORT_KINDS:
            # Hermes closed the silent connection itself, so the error that followed is only a symptom.
            kind, fields["stale_seconds"] = "timeout", stale_seconds
        return {
            "event": ending.event,
            "message": ending.message or sentence_for(kind),
            "severity": ending.severity,
            "fields": {"kind": kind} | {name: value for name, value in fields.items() if value},
        }


def _settings_in(text: str) -> dict[str, Any]:
    own_words = _OTHERS_WORDS.split(text, maxsplit=1)[0]
    return dict(_SETTING.findall(own_words))


def _status_in(text: str) -> int | None:
    found = _STATUS.search(text)
    if found is None:
        return None
    return int(found[1])


def _is_recent(earlier: Moment, now: Moment) -> bool:
    return seconds_apart(earlier, now) <= _ONE_ENDING_SECONDS


def _remember(by_session: dict[str | None, Any], session: str | None, value: object) -> None:
    by_session.pop(session, None)
    by_session[session] = value
    if len(by_session) > _MOST_SESSIONS:
        del by_session[next(iter(by_session))]
