"""Digests: posts that count the repeats of unanswered cases, ever further apart."""

import math

from notif_router.incidents.threads.snapshot import lead_of
from notif_router.limits import HOUR
from notif_router.model.incidents.thread import Thread
from notif_router.support.phrases import Phrase

_LONGEST_WAIT = 4 * HOUR
_SHORTEST_LULL = 60


def due_at(thread: Thread) -> float:
    if thread.has_untold_repeats and any(case.is_calling for case in thread.cases):
        return thread.digest_at
    return math.inf


def send(thread: Thread, now: float) -> None:
    every = lead_of(thread.cases).rule.digest_every
    # What a hold has kept back is told however old it is.
    is_of_held_events = thread.digest_at == now and any(case.held for case in thread.cases)
    has_ended = now - max(case.last_seen for case in thread.cases) > max(_SHORTEST_LULL, every / 2)
    thread.digests += 1
    thread.digest_can_wait = has_ended and not is_of_held_events
    thread.digest_wait = max(every, min(2 * thread.digest_wait, _LONGEST_WAIT))
    thread.note(Phrase("digest at {count} events", count=thread.count), now)
    count_as_told(thread, now)


def count_as_told(thread: Thread, now: float) -> None:
    """Another post gives the count, so no digest need repeat it."""
    thread.digest_wait = thread.digest_wait or lead_of(thread.cases).rule.digest_every
    thread.announced_count, thread.digest_at = thread.count, now + thread.digest_wait
