"""`status` and `doctor`."""

from notif_router.notices.words import Words
from notif_router.operations.health.doctor import Examination
from notif_router.operations.health.sources import Sources
from notif_router.operations.health.spool import Flushed
from notif_router.operations.health.status import Status, Worker
from notif_workers.cli.views.terminal import counted, say

_RESULT_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_MOST_SOURCES = 5


class Overview(Status, Sources):
    pass


def checks(data: Examination, words: Words) -> None:
    results = {"ok": words("ok"), "warning": words("warning"), "failed": words("failed")}
    width = max(map(len, results.values())) + 1
    for check in data["checks"]:
        found = words.labelled(check["subject"], check["found"])
        say(f"{results[check['result']]:{width}}{found}", _RESULT_COLOURS[check["result"]])
        if check["mend"]:
            say(f"{'':{width}}{check['mend']}")


def status(data: Overview, words: Words) -> None:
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
    if data["has_receiver"] and (untried := ", ".join(data.get("untried", ()))):
        note = words(
            "Untried, since they have taken no post yet: {names}. `notif-router doctor --send` tries them.",
            names=untried,
        )
        say(f"  ! {note}", "yellow")
    say()
    if data["redis"]["reachable"]:
        _figures(data, words)
    else:
        _aligned({"Redis": data["redis"]["address"]})


def _figures(data: Overview, words: Words) -> None:
    heard = [f"{it['source']} {it['last_at']}" for it in data["sources"][:_MOST_SOURCES]]
    groups = words.counted("{count:number} group", "{count:number} groups", data["groups"])

    figures = {
        "Redis": data["redis"]["address"],
        words("Routing file"): data["config"]["path"] or words("none loaded yet"),
        words("Workers"): ", ".join(_worker(worker, words) for worker in data["workers"]) or words("none"),
        words("Events"): words("{accepted:number} accepted, {backlog:number} in the backlog", **data),
        words("Incidents"): words("{incidents:number} live, {groups}", incidents=data["incidents"], groups=groups),
    }
    if heard:
        figures[words("Last heard")] = ", ".join(heard)
    if data["jobs"]["known"]:
        figures[words("Jobs")] = words("{known:number} known, {in_trouble:number} in trouble", **data["jobs"])
    if duties := data.get("on_call"):
        figures[words("On call")] = ", ".join(f"{it['person']} ({it['rota']})" for it in duties)
    figures[words("Deliveries")] = words("{outbox:number} in the outbox, {dead:number} dead", **data)
    _aligned(figures)
    for channel in data["channels"]:
        state = words.labelled(words(channel["state"]), channel.get("cause"))
        say(
            "  "
            + words("{name}: {count} to send, {state}", name=channel["name"], count=channel["waiting"], state=state)
        )
        if "cause" in channel and "fallback" in channel:
            say("    " + words("Its fallback is {channel}.", channel=channel["fallback"]))


def _worker(worker: Worker, words: Words) -> str:
    name = f"{worker['role']} {worker['pid']}@{worker['host']}"
    return name if worker["active"] else words("{worker} (standby)", worker=name)


def _aligned(figures: dict[str, str]) -> None:
    width = max(map(len, figures))
    for label, text in figures.items():
        say(f"{label:{width}}  {text}")


def flushed(data: Flushed) -> None:
    torn = f" Skipped {counted(data['torn'], 'torn line')}." if data["torn"] else ""
    left = f" Still in the spool: {data['left']}, because {data['reason']}." if data["left"] else ""
    say(f"Sent {counted(data['sent'], 'event')}.{torn}{left}")
