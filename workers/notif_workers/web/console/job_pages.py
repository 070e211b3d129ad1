"""Every job with a strip of its latest runs, and one job with all that is shown of it."""

from fastapi import APIRouter, Response

from notif_router.model.jobs.job import TROUBLED
from notif_router.operations import NotFoundError
from notif_router.operations.reports import jobs
from notif_router.support.phrases import Phrase
from notif_workers.web.console.paging import PAGE_SIZE, paging_of
from notif_workers.web.console.visit import Operator

router = APIRouter(include_in_schema=False)

_RUNS_IN_A_STRIP = 30


@router.get("/jobs")
def all_jobs(visit: Operator, q: str = "", page: str = "1") -> Response:
    known = jobs.standings(visit.client)
    found = [it for it in known if q.strip().lower() in f"{it[1].source}/{it[1].name}".lower()]
    paging = paging_of(page, len(found))
    shown = found[paging.skipped :][:PAGE_SIZE]
    stories = jobs.stories(visit.client, visit.variables, visit.file.telemetry, shown, _RUNS_IN_A_STRIP)
    troubled = sum(state in TROUBLED for state, _ in known)
    return visit.page("jobs", jobs=stories, paging=paging, q=q, known=len(known), troubled=troubled)


@router.get("/jobs/{key}")
def one_job(visit: Operator, key: str) -> Response:
    found = [it for it in jobs.standings(visit.client) if it[1].key == key]
    if not found:
        raise NotFoundError(Phrase("There is no such page."))
    (story,) = jobs.stories(visit.client, visit.variables, visit.file.telemetry, found, jobs.RUNS_SHOWN)
    declared = visit.file.jobs.get(story["name"])
    return visit.page("job", it=story, is_declared=bool(declared and (declared.cron or declared.every)))


@router.post("/jobs/{key}/forget")
def forget(visit: Operator, key: str) -> Response:
    for _, job in jobs.standings(visit.client):
        if job.key == key:
            jobs.forget(job)
    return visit.go_to("/jobs")
