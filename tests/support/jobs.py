"""A timeline that also follows jobs. Reports go through the real producer's and senders' code."""

import itertools
import json
import math
from dataclasses import replace

from notif_router.intake import senders
from notif_router.jobs.track import track
from notif_router.jobs.turn import Arrived, Situation
from notif_router.model.events import Event
from notif_router.model.jobs.report import Report
from notif_router.store import codec
from notif_router.support.digests import half_of_a_job_key, job_key
from tests.support.timeline import InMemory, Timeline, event, stored

_numbers = itertools.count()


class _WithJobs(InMemory):
    errors = ()

    def __init__(self):
        super().__init__()
        self.all_jobs, self.job_timers, self.all_told, self.runs, self.seen = {}, {}, {}, [], set()
        self.copy_job = stored

    def routed_before(self, event_ids):
        return self.seen.intersection(event_ids)

    def commit(self, changes, deliveries):
        self.seen.update(changes.outcomes)
        super().commit(changes, deliveries)

    def jobs(self, keys):
        return {key: self.copy_job(self.all_jobs[key]) for key in keys if key in self.all_jobs}

    def jobs_named(self, names):
        return {name: [key for key in self.all_jobs if key.startswith(half_of_a_job_key(name))] for name in names}

    def job_counts(self, sources):
        return {
            it: (sum(key.endswith(half_of_a_job_key(it)) for key in self.all_jobs), len(self.all_jobs))
            for it in sources
        }

    def told(self, names):
        return {name: self.all_told[name] for name in names if name in self.all_told}

    def commit_look(self, changes):
        for key, saved in changes.jobs.items():
            for records, value in zip(
                (self.all_jobs, self.standings, self.job_timers), saved or [None] * 3, strict=True
            ):
                records.pop(key, None)
                if saved:
                    records[key] = value
        self.all_told |= changes.told
        self.all_change_logs |= changes.change_logs
        self.runs += changes.runs


class JobTimeline(Timeline):
    new_store = _WithJobs

    def __init__(self, routing=None, **keywords):
        super().__init__(routing, **keywords)
        self.outages = []
        # All that was made about the jobs.
        self.events = []
        self.look(has_a_new_table=True)

    @property
    def states(self):
        return {job.name: job.state for job in self.store.standings.values()}

    @property
    def firsts(self):
        return [(sent.at, sent.title) for sent in self.sent if sent.kind == "first"]

    def report(self, job="backup", says="ok", *, source="host", **details):
        self.look([Report(job=job, source=source, says=says, **{"at": self.now} | details)])
        return self

    def fail(self, job="backup", message="disk full", *, source="host", **details):
        """As a producer does: the event first, then the report that holds it."""
        marks = {"job": job_key(job, source), "run": f"{next(_numbers):x}", "fails_its_run": True}
        alert = event("workflow_error", message, at=self.now, source=source, workflow=job).model_copy(update=marks)
        self.emit_in_one_turn([alert])
        return self.report(job, "failed", source=source, failure=alert, run=alert.run, **details)

    def take(self, items, source):
        """What a sender's parser has given, as if it had all just happened."""
        events, reports = senders.seal_items(items, source)
        self.take_sealed(events, reports)

    def take_sealed(self, events, reports):
        if events:
            self.emit_in_one_turn([self._now(Event, envelope.payload) for envelope in events])
        self.look([self._now(Report, envelope.payload) for envelope in reports])

    def _now(self, kind, payload):
        record = json.loads(payload) | {"at": self.now}
        if "failure" in record:
            record["failure"]["at"] = self.now
        return kind.model_validate(record)

    def stop_for(self, seconds):
        """The router is not running."""
        self.outages.append((self.now, self.now + seconds))
        self.store.now += seconds
        return self

    def reload(self, routing):
        super().reload(routing)
        self.store.job_timers = dict.fromkeys(self.store.job_timers, self.now)
        self.look(has_a_new_table=True)
        return self.wait(0)

    def look(self, reports=(), **situation):
        due = [key for key, at in self.store.job_timers.items() if at <= self.now]
        situation = replace(Situation(self.now, self.now, due, self.outages), **situation)
        changes = track([Arrived(report, self.now) for report in reports], situation, self.store, self.table.file)
        self.store.commit_look(changes)
        self.events += changes.events
        if changes.events:
            self.emit_in_one_turn([codec.decode(Event, codec.encode_event(it)) for it in changes.events])

    def _until(self, until):
        looks = 0
        while (due := min(self.store.job_timers.values(), default=math.inf)) <= until:
            looks = looks + 1 if due <= self.now else 0
            assert looks < 10, "a job's timer fires again and again"
            super()._until(max(due, self.now))
            self.look()
        return super()._until(until)
