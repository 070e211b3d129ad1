"""All that one look has in hand, and how a report finds its job."""

from collections import Counter
from zoneinfo import ZoneInfo

from notif_router import limits
from notif_router.jobs.terms import Terms, terms_of
from notif_router.jobs.turn import Changes, Situation, Store
from notif_router.model.jobs.job import Job
from notif_router.model.jobs.report import Report
from notif_router.routing.schema import RoutingFile
from notif_router.support.digests import job_key
from notif_router.support.on_demand import OnDemand


class Desk:
    def __init__(self, situation: Situation, store: Store, file: RoutingFile) -> None:
        self.now = situation.now
        self.situation = situation
        self.file = file
        self.zone = ZoneInfo(file.timezone)
        self.changes = Changes()
        self.jobs = OnDemand(store.jobs)
        self.told = OnDemand(store.told)
        self.change_logs = OnDemand(store.change_logs)
        self.listed = OnDemand(store.listed)
        # Each is looked at and saved when the turn ends.
        self.touched: dict[str, Job] = {}
        self._named = OnDemand(store.jobs_named)
        self._counts = OnDemand(store.job_counts)
        self._added: Counter[str] = Counter()

    def terms(self, job: Job) -> Terms:
        return terms_of(job, self.file)

    def touch(self, job: Job) -> Job:
        self.touched[job.key] = job
        return job

    def named(self, name: str) -> list[Job]:
        """From every source. "SOURCE/NAME" names the job of one."""
        source, _, rest = name.partition("/")
        return self.jobs.existing(self._named.get_or(name, [])) or self.jobs.existing([job_key(rest, source)])

    def find(self, report: Report) -> Job | None:
        job = self.jobs.get(job_key(report.job, report.source))
        if job is None and (report.is_from_any_source or "/" in report.job):
            others = [other for other in self.named(report.job) if other.source]
            others = [other for other in others if report.is_from_any_source or other.name != report.job]
            job = max(others, key=lambda other: other.last_run_at, default=None)
        return job

    def add(self, name: str, source: str) -> Job | None:
        """None past a bound."""
        of_source, of_all = self._counts.get_or(source, (0, 0))
        if of_source + self._added[source] >= limits.JOBS_OF_A_SOURCE or of_all + self._added.total() >= limits.JOBS:
            return None
        job = Job(name, source, self.now)
        if (awaited := self.jobs.get(job_key(name, ""))) and self.terms(job).is_declared:
            # The routing file had named it, and now it has a source.
            job.known_at, job.problems = awaited.known_at, awaited.problems
            job.cron, job.cron_set_at = awaited.cron, awaited.cron_set_at
            self.remove(awaited)
        self._added[source] += 1
        self._named.known[name] = [*self._named.get_or(name, []), job.key]
        self.jobs.known[job.key] = job
        return self.touch(job)

    def remove(self, job: Job) -> None:
        self.touched.pop(job.key, None)
        self.jobs.known[job.key] = self.changes.jobs[job.key] = None

    def add_the_declared(self) -> None:
        """So that a job which never starts is noticed."""
        self._named.read_ahead(self.file.jobs)
        self.jobs.read_ahead(key for name in self.file.jobs for key in self._named.get_or(name, []))
        for name, declared in self.file.jobs.items():
            is_known = any(declared.source in (None, job.source) for job in self.named(name))
            is_awaited = (declared.cron or declared.every) and not is_known
            if is_awaited and (job := self.add(name, declared.source or "")):
                job.is_only_declared = True
