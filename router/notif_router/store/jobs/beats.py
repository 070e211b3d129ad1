"""The heartbeats and watchdogs of earlier releases, which their producers go on writing, as reports of runs."""

import json
from typing import Any

from notif_router.model.events import Event, as_text
from notif_router.model.jobs.report import Report, Schedule

# A beat gives its period with its grace, which is by default a tenth more.
_WITH_ITS_GRACE = 1.1


def report_of(entry: bytes) -> Report | None:
    """`entry` is as adopt_beats.lua writes it. None for a watchdog that was run by hand. Raises ValueError."""
    at, action, run, period, payload = entry.decode().split(" ", 4)
    beat = json.loads(payload)
    alert = Event.model_validate(beat.get("alert") if isinstance(beat, dict) else None)
    name, source = job_of(alert)
    common: dict[str, Any] = {"job": name, "source": source, "at": float(at), "is_late": True}
    if alert.fields.get("kind") == "stalled":
        if alert.mode == "manual":
            return None
        if action == "end":
            return Report(says="ok", run=run, idle=0, trigger="demand", **common)
        return Report(
            says="progress", run=run, idle=float(period), step=alert.fields.get("step", ""), trigger="demand", **common
        )
    if action == "end":
        return Report(says="forget", is_from_any_source=True, **common)
    every = float(period) / _WITH_ITS_GRACE
    schedule = Schedule(every, grace=float(period) - every)
    is_a_run = beat.get("action") != "arm"
    return Report(says="ok" if is_a_run else "expect", schedule=schedule, is_from_any_source=True, **common)


def job_of(alert: Event) -> tuple[str, str]:
    """Its name and its source. The heartbeat of a sender had the source in its name."""
    return as_text(alert.fields.get("workflow")).removeprefix(f"{alert.source}/"), alert.source
