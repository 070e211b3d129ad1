"""One go of a job, in the program that runs it."""

import os
import time
from collections import deque
from collections.abc import Mapping

from notif_router import settings
from notif_router.producer import wrapper
from notif_router.producer.envelope import Envelope, label
from notif_router.producer.receipt import new_id
from notif_router.producer.runs import context
from notif_router.producer.runs.reports import LONGEST_NAME, seal_report
from notif_router.support.digests import job_key

_EVENTS_KEPT = 5
# By process id, so that a fork counts from its own first report.
_BORN_AT = {os.getpid(): time.monotonic()}


class Run:
    def __init__(self, name: object, source: object, mode: str, terms: Mapping[str, object]) -> None:
        """`terms` go into each of its reports."""
        self.name = label(name, LONGEST_NAME)
        self.source = label(source, LONGEST_NAME) or label(settings.default_source(), LONGEST_NAME)
        self.job = job_key(self.name, self.source)
        self.id = new_id()
        self.mode = mode
        self.since = time.monotonic()
        # The fields that name it, which the events inside it get too.
        self.inherited: Mapping[str, object] = {}
        # The latest that were emitted inside it.
        self.events: deque[Envelope] = deque(maxlen=_EVENTS_KEPT)
        # It is only a part of a run that is open around it, which alone is started and ended.
        self.is_a_part = False
        self._terms = terms

    def join_the_run_around(self, *, of_any_source: bool) -> None:
        """If that is of a job with the same name."""
        around = [context.around_the_process(), *((run.job, run.id, run.source) for run in context.open_runs.get())]
        for job, run_id, source in filter(None, around):
            if job == job_key(self.name, source if of_any_source else self.source):
                self.job, self.id, self.source, self.is_a_part = job, run_id, source, True

    @property
    def marks(self) -> dict[str, object]:
        """For an event inside it."""
        return {"job": self.job, "run": self._shown_as or self.id}

    def report(self, says: str, failure: Envelope | None = None, **more: object) -> Envelope:
        """Raises ValueError."""
        if says not in ("start", "progress"):
            more["seconds"] = round(time.monotonic() - self.since, 4)
        more["uptime"] = round(time.monotonic() - _BORN_AT.setdefault(os.getpid(), self.since), 3)
        more |= {"run": self.id, "shown_as": self._shown_as or None, "is_manual": self.mode == "manual"}
        return seal_report(self.name, self.source, says, failure, **self._terms, **more)

    def last_failure(self) -> Envelope | None:
        return next(filter(wrapper.is_failure, reversed(self.events.copy())), None)

    @property
    def _shown_as(self) -> str:
        return label(self.inherited.get("run_id"), LONGEST_NAME)
