"""The pages that only show figures: LLM calls, the recap and the sources."""

import time

from fastapi import APIRouter, Response

from notif_router.notices.kinds import name_of_a_failed_call
from notif_router.operations.health.sources import sources
from notif_router.operations.reports import jobs
from notif_router.operations.reports.budgets import budgets
from notif_router.operations.reports.recap import Recap, recap
from notif_router.operations.reports.recap_post import is_tight
from notif_router.operations.reports.usage import usage
from notif_router.store.health import presence
from notif_router.store.lookup.records import Records
from notif_router.support.durations import parse_duration
from notif_workers.web.console.visit import Operator, Visit

router = APIRouter(include_in_schema=False)

_LLM_PERIODS = ("1h", "24h", "7d", "30d")
_RECAP_PERIODS = ("24h", "7d", "30d")
_JOBS_LISTED, _RUNS_LISTED = 10, 30
_SLOW, _KEPT_FOR = 0.4, 60
_slow_recaps: dict[str, tuple[float, Recap]] = {}


@router.get("/llm")
def llm_calls(visit: Operator, since: str = "24h", source: str = "") -> Response:
    since = since if since in _LLM_PERIODS else "24h"
    # Read first, so that a call which is recorded in between is not missed.
    totals, workers = Records(visit.client).totals(), presence.alive(visit.client)
    recording = {"waiting": totals.calls, "refused": totals.refused_calls}
    figures = usage(visit.variables, visit.file.telemetry, parse_duration(since), steps=24, source=source or None)
    its_jobs = [it for it in jobs.standings(visit.client) if it[1].source == source] if source else []
    latest_jobs = sorted(its_jobs, key=lambda it: -(it[1].last_run_at or 0))[:_JOBS_LISTED]
    return visit.page(
        "llm",
        usage=figures,
        source=source,
        budgets=budgets(visit.client, source=source),
        jobs=jobs.stories(visit.client, visit.variables, visit.file.telemetry, latest_jobs, _RUNS_LISTED)
        if source
        else [],
        job_count=len(its_jobs),
        name_of_kind=name_of_a_failed_call,
        since=since,
        periods=_LLM_PERIODS,
        recording=recording,
        has_recorder=any(it.role == "record" and it.is_a_worker for it in workers),
        database_error=presence.found_about("calls", workers),
    )


@router.get("/recap")
def recap_page(visit: Operator, since: str = "7d") -> Response:
    since = since if since in _RECAP_PERIODS else "7d"
    return visit.page("recap", it=_recap(visit, since), since=since, periods=_RECAP_PERIODS, is_tight=is_tight)


def _recap(visit: Visit, since: str) -> Recap:
    """One that took long to make is kept for a minute. The page says when it was made."""
    started_at = time.monotonic()
    kept_until, report = _slow_recaps.get(since, (0, None))
    if report is None or started_at >= kept_until:
        report = recap(visit.client, visit.variables, visit.file, parse_duration(since))
        if time.monotonic() - started_at > _SLOW:
            _slow_recaps[since] = time.monotonic() + _KEPT_FOR, report
    return report


@router.get("/sources")
def sources_page(visit: Operator) -> Response:
    return visit.page("sources", **sources(visit.client))
