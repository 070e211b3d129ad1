"""The reports of `explain`."""

from typing import Any, Literal, TypedDict

from notif_router.notices.headline import TemplateFault
from notif_router.operations import Time
from notif_router.operations.incidents.covering import SilenceReport
from notif_router.operations.incidents.listing import CaseReport, IncidentReport
from notif_router.routing.verdicts import RouteVerdict


class Step(TypedDict):
    at: Time
    what: str
    by: str | None
    detail: str | None
    until: Time | None


class NotPushed(TypedDict):
    name: str
    why: str


class NoteReport(TypedDict):
    at: Time
    by: str
    text: str


class AttemptReport(TypedDict):
    at: Time
    post: str
    result: str
    post_id: str | None
    failed: bool
    pinged: list[str]
    not_pinged: list[str]
    not_pushed: list[NotPushed]


class DeliveryReport(TypedDict):
    id: str
    channel: str
    state: str
    # A delivery is dead too when only a later post, such as its closing, was given up on.
    was_sent: bool
    reason: str | None
    attempts: list[AttemptReport]
    meant_for: str | None


class OutcomeReport(TypedDict, total=False):
    outcome: str
    channel: str
    route: str
    incident: str
    group: str
    reason: str
    because: str | None
    delivery: DeliveryReport
    other_deliveries: list[DeliveryReport]


class EventStory(TypedDict, total=False):
    kind: Literal["event"]
    id: str
    state: str
    at: Time
    event: dict[str, Any]
    routed_at: Time | None
    routes: list[RouteVerdict]
    template_errors: list[TemplateFault]
    outcomes: list[OutcomeReport]


class Listed(IncidentReport):
    # Whether its first post is dead or still waits.
    unposted: str | None


class OccurrenceReport(TypedDict):
    at: Time
    event: str
    run: str | None
    link: str | None
    session: str | None


class ChangeReport(TypedDict):
    at: Time
    what: str


class IncidentStory(Listed):
    kind: Literal["incident", "group"]
    held_because: str | None
    sample: dict[str, Any]
    route: str | None
    template_errors: list[TemplateFault]
    story: list[Step]
    # The latest first.
    occurrences: list[OccurrenceReport]
    # What changed just before it began.
    change: ChangeReport | None
    job: str | None
    succeeded_since: int
    # Over 13 months. The latest note is first.
    times_seen: int
    notes: list[NoteReport]
    silences: list[SilenceReport]
    can_be_reopened: bool
    deliveries: list[DeliveryReport]
    # An incident has its cases, and a group its members.
    cases: list[CaseReport]
    members: list[IncidentReport]
    member_count: int
