"""Jobs and their runs."""

from notif_router.notices.labels import job_state
from notif_router.notices.words import Words
from notif_router.operations.reports.jobs import JobReport, JobStory, RunReport
from notif_workers.cli.views.terminal import say, table


def jobs(data: list[JobReport], words: Words) -> None:
    headings = words("Job"), words("Source"), words("State"), words("Schedule"), words("Last run"), words("Next run")
    rows = [
        (it["name"], it["source"], words(job_state(it["state"])), it["schedule"], it["last_run_at"], it["next_due_at"])
        for it in data
    ]
    empty = words("No job has reported a run. `notif-router connect cron`, `otlp` or `healthchecks` shows how.")
    table(headings, [[cell or "-" for cell in row] for row in rows], empty)


def job(data: JobStory, words: Words) -> None:
    jobs([data], words)
    if data["incidents"]:
        say(words.labelled(words("Incidents"), ", ".join(data["incidents"])))
    if data["note"]:
        say(data["note"], "yellow")
    say()
    headings = [words("Run"), words("Started"), words("Outcome"), words("Duration")]
    headings += [words("Items"), words("LLM calls"), words("Cost")]
    table(headings, [_cells(run, words) for run in data["runs"]], words("It has never run."))


def _cells(run: RunReport, words: Words) -> list[object]:
    duration = "-" if run["duration_s"] is None else words.short_duration(run["duration_s"])
    items = "-" if run["items"] is None else words.number(run["items"])
    spent = [run["calls"], words.money(run["cost"])] if run["calls"] else ["-", "-"]
    return [run["id"], run["started_at"], words(job_state(run["outcome"])), duration, items, *spent]
