"""A thread whose times lie ahead, because the clock was set back. Its steps and digests must not wait for it."""

from dataclasses import replace

from notif_router.limits import CLOCK_SLACK_SECONDS
from notif_router.model.incidents.thread import Thread

_OF_A_THREAD = ("touched_at", "revised_at", "announced_at", "pinged_at", "digest_at", "looked_at")
_OF_A_CASE = ("first_seen", "last_seen", "touched_at", "news_at", "opened_at", "kept_at")
_OF_STEPS = ("waiting_since", "newest_step_at")


def mend_if_set_back(thread: Thread, now: float) -> None:
    """As if no time had passed since its last change."""
    ahead = max(thread.touched_at, thread.revised_at) - now
    if ahead < CLOCK_SLACK_SECONDS:
        return
    _shift(thread, _OF_A_THREAD, ahead)
    thread.recent = tuple(at - ahead for at in thread.recent)
    for case in thread.cases:
        _shift(case, _OF_A_CASE + _OF_STEPS, ahead)
        case.steps_taken = {name: at - ahead for name, at in case.steps_taken.items()}
        case.recent = [at - ahead for at in case.recent]
        case.failures = {failure: at - ahead for failure, at in case.failures.items()}
        if case.untracked:
            case.untracked = case.untracked[0], case.untracked[1] - ahead
        if case.end:
            case.end = replace(case.end, at=case.end.at - ahead)
        if case.acknowledgement:
            case.acknowledgement = replace(case.acknowledgement, at=case.acknowledgement.at - ahead)


def _shift(record: object, names: tuple[str, ...], seconds: float) -> None:
    for name in names:
        if at := getattr(record, name):
            setattr(record, name, at - seconds)
