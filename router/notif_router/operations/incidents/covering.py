"""Which silences cover some cases or an event, as they stand now."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

from notif_router.incidents.holds.active import as_shown
from notif_router.model.events import Event, Severity
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.hold import Hold, Silence, SilenceKind
from notif_router.operations import Time, iso
from notif_router.routing.matchers import format_matchers
from notif_router.routing.matching import Matcher


class SilenceReport(TypedDict):
    id: str
    match: dict[str, Any]
    matchers: list[str]
    incident: str | None
    author: str
    reason: str
    since: Time
    # None for a mute that only the fault's getting worse will end.
    until: Time | None
    kind: SilenceKind
    held: int
    title: NotRequired[str | None]


class Silences:
    def __init__(self, holds: Iterable[Hold]) -> None:
        self._silences = [(hold, hold.silence, Matcher(hold.silence.match)) for hold in holds if hold.silence]

    def covering(self, cases: Iterable[Case]) -> list[Hold]:
        """Those that hold one of the cases, or would if another did not."""
        ids = {key for case in cases if not case.is_over for key in (case.held_by, *case.silences)}
        return [hold for hold, _, _ in self._silences if hold.id in ids]

    def covering_event(self, event: Event, severity: Severity, incident_ids: Iterable[str | None]) -> list[Hold]:
        about = {None, *incident_ids}
        return [
            hold
            for hold, silence, matcher in self._silences
            if silence.incident in about
            and matcher.matches(as_shown(event, severity) if "severity" in silence.match else event)
        ]


def describe_silence(hold: Hold) -> SilenceReport:
    silence = hold.silence or Silence("", "")
    return {
        "id": hold.id,
        "match": silence.match,
        "matchers": format_matchers(silence.match),
        "incident": silence.incident,
        "author": silence.author,
        "reason": silence.reason,
        "since": iso(hold.started_at),
        "until": iso(hold.end),
        "kind": silence.kind,
        "held": hold.events,
    }
