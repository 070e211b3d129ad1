"""The runs that this thread or task is in. Its events and LLM calls belong to them."""

from __future__ import annotations

import os
from contextvars import ContextVar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from notif_router.producer.runs.run import Run

# Set by `notif-router run` for its command: the job's key, the run's id and its source, with spaces between.
RUN_VARIABLE = "ROUTER_RUN"

# Outermost first.
open_runs: ContextVar[tuple[Run, ...]] = ContextVar("notif_router_runs", default=())


def current_mode() -> str | None:
    runs = open_runs.get()
    return runs[-1].mode if runs else None


def around_the_process() -> tuple[str, str, str] | None:
    job, run, source = [*os.environ.get(RUN_VARIABLE, "").split(" ", 2), "", ""][:3]
    return (job[:40], run[:40], source) if run.isalnum() else None


def ids_of_runs() -> list[str]:
    outermost = around_the_process()
    return list(dict.fromkeys([*(outermost[1:2] if outermost else ()), *(run.id for run in open_runs.get())]))
