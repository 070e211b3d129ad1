"""What a case learns from its job: that its failure lasts, what changed before it, and how later runs went."""

import math

from notif_router import limits
from notif_router.incidents.cases.failures import recovery_keys
from notif_router.incidents.cases.places import place_of
from notif_router.incidents.desk import Desk
from notif_router.incidents.grouping import finding
from notif_router.incidents.grouping.keys import cause_of
from notif_router.incidents.turn import Routed
from notif_router.model.changes import Change, ChangeLog, log_of_source
from notif_router.model.events import DEPLOY, Event, as_text
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.thread import Thread
from notif_router.routing.matching import folded
from notif_router.support.phrases import Phrase, labelled
from notif_router.support.text import clip, one_line

_SOONEST_LOOK, _LATEST_LOOK = 5.0, 120.0
# A failure and the report of its run are dated apart.
_SAME_MOMENT = 60
_LONGEST_CHANGE = 100
_OF_SENTRY = ("app_error", "app_message")


def take_marks(desk: Desk, routed: Routed) -> None:
    """For an event that has been counted already, and comes again as the failure of a scheduled run."""
    event, place = routed.event, place_of(routed.event)
    for incident in desk.incidents.existing(routed.incident_ids):
        cases = [case for case in incident.cases if case.ended in (None, "quiet") and case.place == place]
        # A job that runs another fails with it. Only the inner one's success says that the fault is over.
        cases = [case for case in cases if not (case.event.id == event.id and case.event.is_a_failed_run)]
        if not (cases and desk.thread_of(incident)):
            continue
        desk.live_incidents += not incident.is_live
        for case in cases:
            if case.end:
                # It went quiet while the rest of its run went on.
                case.reopen(desk.now)
            case.show_instead(event)
            case.change = case.change or change_before(desk, case)
        finding.remember(desk, cause_of(event, cases[0].destination).keys, incident.id)
        for key in recovery_keys(event):
            desk.just_failed[key][incident.id] = None


def note_change(desk: Desk, routed: Routed) -> None:
    event, key = routed.event, log_of_source(routed.event.source)
    at, is_private = min(event.at, desk.now), any(not it.rule.details for it in routed.routing.destinations)
    if event.event in _OF_SENTRY and (release := event.fields.get("release")):
        log = desk.change_logs.get_or(key, ChangeLog()).with_release(clip(as_text(release), _LONGEST_CHANGE), at)
    elif len(event.event) == len(DEPLOY) and folded(event.event) == DEPLOY:
        said = "" if is_private else clip(one_line(event.message or as_text(event.fields.get("version", ""))), 100)
        what = labelled(Phrase("a deploy"), said) if said else Phrase("a deploy")
        log = desk.change_logs.get_or(key, ChangeLog()).with_change(Change(at, what))
    else:
        return
    if log != desk.change_logs.get(key):
        desk.change_logs.known[key] = desk.changes.change_logs[key] = log


def logs_of(event: Event) -> list[str]:
    return [log_of_source(event.source), *filter(None, [event.job])]


def change_before(desk: Desk, case: Case) -> Change | None:
    logs = desk.change_logs.existing(logs_of(case.event))
    earliest, latest = case.first_seen - limits.CHANGE_SECONDS, case.first_seen + 1
    changes = [log.latest for log in logs if log.latest and earliest <= log.latest.at <= latest]
    return max(changes, key=lambda change: change.at, default=None)


def look_at_jobs(desk: Desk, thread: Thread) -> float:
    """For the failures of jobs that run on demand. Another input's success ends nothing. Gives when to look next."""
    cases = [case for case in thread.cases if case.is_live and case.event.fails_its_run and not case.event.lasts]
    desk.jobs.read_ahead(case.event.job for case in cases)
    for case in cases:
        job = desk.jobs.get(case.event.job)
        has_heard_of_it = job is not None and job.failed_at > case.last_seen - _SAME_MOMENT
        case.succeeded_since = job.succeeded_in_a_row if job and has_heard_of_it else 0
        # n8n's error item comes before the spans that show a new version.
        if desk.now - case.first_seen < _SAME_MOMENT:
            case.change = case.change or change_before(desk, case)
    waits = [min(_LATEST_LOOK, max(_SOONEST_LOOK, (desk.now - case.touched_at) / 4)) for case in cases]
    return desk.now + min(waits, default=math.inf)
