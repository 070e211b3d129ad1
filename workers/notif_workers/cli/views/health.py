"""`status` and `doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from notif_workers.cli.views.terminal import Report, say

if TYPE_CHECKING:
    from notif_router.notices.words import Words

_RESULT_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_MOST_SOURCES = 5


def checks(data: Report, words: Words) -> None:
    results = {result: words(result, context="check") for result in _RESULT_COLOURS}
    width = max(map(len, results.values())) + 1
    for check in data["checks"]:
        found = words(": ").join((words.diagnosis(check["subject"]), check["found"]))
        say(f"{results[check['result']]:{width}}{found}", _RESULT_COLOURS[check["result"]])
        if check["mend"]:
            say(f"{'':{width}}{check['mend']}")


def status(data: Report, words: Words) -> None:
    if data["healthy"] and not data["has_receiver"]:
        say(words("Running, but no receiver is set, so alerts are posted nowhere"), "yellow")
    elif data["healthy"]:
        say(words("Healthy."), "green")
    else:
        say(words("Unhealthy."), "red")
    for problem in data["problems"]:
        say(f"  ✗ {problem['cause']}", "red")
        say(f"    {problem['mend']}")
    for note in data["notes"]:
        say(f"  ! {note}", "yellow")
    say()
    if data["redis"]["reachable"]:
        _figures(data, words)
    else:
        _aligned({"Redis": data["redis"]["address"]})


def _figures(data: Report, words: Words) -> None:
    counts = {key: words.number(data[key]) for key in ("accepted", "backlog", "incidents", "groups", "outbox", "dead")}
    heard = [f"{it['source']} {it['last_at']}" for it in data["sources"][:_MOST_SOURCES]]
    missed = sum(heartbeat["state"] == "missed" for heartbeat in data["heartbeats"])

    figures = {
        "Redis": data["redis"]["address"],
        words("Routing file"): data["config"]["path"] or words("none loaded yet"),
        words("Workers"): ", ".join(_worker(worker, words) for worker in data["workers"]) or words("none"),
        words("Events"): words("{accepted} accepted, {backlog} in the backlog", **counts),
        "Incidents": words("{incidents} live, {groups} group{s}", **counts),
    }
    if heard:
        figures[words("Last heard")] = ", ".join(heard)
    if watched := len(data["heartbeats"]):
        figures[words("Heartbeats")] = words("{count} watched, {missed} missed", count=watched, missed=missed)
    figures[words("Deliveries")] = words("{outbox} in the outbox, {dead} dead", **counts)
    _aligned(figures)
    for channel in data["channels"]:
        waiting = words(
            "{name}: {count} to send, {state}",
            name=channel["name"],
            count=channel["waiting"],
            state=words(channel["state"]),
        )
        say("  " + words(": ").join(filter(None, (waiting, channel.get("cause")))))
        if "cause" in channel and "fallback" in channel:
            say("    " + words("Its fallback is {channel}.", channel=channel["fallback"]))


def _worker(worker: Report, words: Words) -> str:
    name = f"{worker['role']} {worker['pid']}@{worker['host']}"
    return name if worker["active"] else words("{worker} (standby)", worker=name)


def _aligned(figures: dict[str, str]) -> None:
    width = max(map(len, figures))
    for label, text in figures.items():
        say(f"{label:{width}}  {text}")
