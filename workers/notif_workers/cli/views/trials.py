"""What `check`, `route` and `lint-n8n` answer."""

import json
from collections.abc import Iterator, Mapping

from notif_router.model.posts.notice import Notice
from notif_router.notices.words import Words
from notif_router.operations.trials.check import Checked
from notif_router.operations.trials.history import Example, Lost, Trial
from notif_router.operations.trials.n8n_exports import Linted
from notif_router.operations.trials.preview import Forecast, Preview, Step
from notif_router.support.text import clip
from notif_router.transports.terminal import draw
from notif_workers.cli.views.stories import by_route, show_routes, show_template_errors
from notif_workers.cli.views.terminal import counted, say, table

_MOST_CHANGES = 15
_MOST_LOST = 30


def checked(data: Checked, words: Words) -> None:
    for error in data["errors"]:
        say(error["text"], "red")
    for warning in data["warnings"]:
        say(words("warning: {text}", text=warning["text"]), "yellow")
    if data["ok"]:
        events = words.counted("{count:number} event", "{count:number} events", len(data["events"]))
        routes = words.counted("{count} route", "{count} routes", len(data["routes"]))
        tests = words.counted("{count} test passed", "{count} tests passed", data["tests"])
        say(words("{file} is valid: {counts}.", file=data["file"], counts=f"{events}, {routes}, {tests}"), "green")
        say(words("Channels: {names}", names=", ".join(data["channels"])))
    if "history" in data:
        _trial(data["history"], words)


def _trial(data: Trial, words: Words) -> None:
    say()
    criticals = [it for it in data["lost"] if it["severity"] == "critical"]
    if count := data["critical_lost"]:
        say(words("Criticals that nobody would be told of: {count}", count=words.number(count)), "red")
        _lost(criticals, count, "red", words)
    if count := data["events_lost"] - data["critical_lost"]:
        say(words("Other events that nobody would be told of: {count}", count=words.number(count)), "yellow")
        _lost(data["lost"][len(criticals) :], count, "yellow", words)
    if not data["events"]:
        say(words("History has no event since {since}, so nothing could be tried.", since=data["since"]), "yellow")
        return
    if data["changed"] or not data["events_lost"]:
        say(words("Of {events:number} events in history, {changed:number} would be routed differently.", **data))
    for change in data["changes"][:_MOST_CHANGES]:
        say(f"  ×{change['count']} {_event(change, words)}")
        say(f"    {_places(change['before'], words)} → {_places(change['after'], words)}")
    if more := len(data["changes"][_MOST_CHANGES:]) + data["more_changes"]:
        say("  " + words("And {count} more.", count=words.number(more)) + " " + words("--json lists more."))

    say()
    rows = [(it["channel"], _arrow(it["posts"], words), _arrow(it["pings"], words)) for it in data["channels"]]
    rows.append(("Total", _arrow(data["posts"], words), _arrow(data["pings"], words)))
    table((words("Channel"), words("Posts"), words("Pings")), rows, "")
    say(words("These are counted as if nobody had acknowledged or silenced anything."))
    if (count := data["rehearsed"]) < data["events"]:
        say(
            words(
                "To stay quick, posts, pings and holds were tried on the first {count:number} events only.", count=count
            ),
            "yellow",
        )
    if data["unmatched_routes"]:
        say(words("Routes that never matched: {names}", names=", ".join(data["unmatched_routes"])))


def _lost(examples: list[Lost], count: int, colour: str, words: Words) -> None:
    for it in examples[:_MOST_LOST]:
        workflow = f" [{it['workflow']}]" if it["workflow"] else ""
        say(f"  ×{it['count']}{workflow} {_event(it, words)}", colour)
        say(f"    {it['why']}. " + words("The latest was {id}, at {at}.", id=it["id"], at=it["at"]))
    if not_shown := count - sum(it["count"] for it in examples[:_MOST_LOST]):
        say("  " + words("And {count} more.", count=words.number(not_shown)) + " " + words("--json lists more."))


def _places(places: Mapping[str, str], words: Words) -> str:
    return ", ".join(f"{channel} ({words(severity)})" for channel, severity in places.items()) or words("dropped")


def _event(example: Example, words: Words) -> str:
    origin = words("{event} in {source}", event=example["event"], source=example["source"])
    return words.labelled(origin, clip(example["message"], 80))


def _arrow(counts: Mapping[str, int], words: Words) -> str:
    return f"{words.number(counts['before'])} → {words.number(counts['after'])}"


def preview(data: Preview, words: Words, notices: Mapping[str, Notice]) -> None:
    places = {"channels": ", ".join(data["channels"]) or words("no channel"), "file": data["config"]}
    say(words("{event} would go to {channels}, according to {file}", event=data["event"], **places))
    show_routes(data["routes"], words)
    if data["suppressed"]:
        say("  " + words("It would only be logged: {reason}.", reason=data["suppressed"]))
    for it in data["destinations"]:
        say(f"\n{words.labelled(it['channel'], words(it['severity']))}, {by_route(it['route'], words)}")
        for line in _forecast(it, words):
            say(f"  {line}")
        show_template_errors(it["template_errors"], words)
        draw(it["channel"], notices[it["channel"]])


def _forecast(it: Forecast, words: Words) -> Iterator[str]:
    yield words("Why this channel: {reason}.", reason=it["because"])
    if it["threshold"]:
        yield words("Silent until it has happened {count} times within {within:duration}.", **it["threshold"])
    if it["fold"] and not it["gather"]:
        yield words("Its incident would join no group.")
    for rule in it["inhibit"]:
        match = json.dumps(rule["match"], ensure_ascii=False)
        if rule["role"] == "holds":
            yield words("By inhibit, it holds live incidents that match {match}.", match=match)
        else:
            yield words("By inhibit, it is held by live incidents that match {match}.", match=match)
    if it["held_by_quiet_hours"]:
        yield words("Right now it would be held by quiet hours.")
    yield from (_step(step, words) for step in it["unacknowledged"])
    if it["fallback"]:
        yield words("If it cannot be posted for {after:duration}, it also goes to {channel}.", **it["fallback"])
    if it["receiver"] != "Mattermost":
        yield words("It would be sent as plain text, by {receiver}.", receiver=it["receiver"])


def _step(step: Step, words: Words) -> str:
    when = words("after {after}", after=words.duration(step["after"]))
    if step["every"]:
        when += ", " + words("then every {every}", every=words.duration(step["every"]))
    whom = words(" in ").join(filter(None, [step["mention"], ", ".join(step["channels"])]))
    severity = words(step["severity"])
    if step["severity"] != "critical":
        severity = words("{severity} or graver", severity=severity)
    return words(
        "While it is {severity} and not acknowledged: {whom}, {when}.", severity=severity, whom=whom, when=when
    )


def lint_findings(data: Linted) -> None:
    for finding in data["findings"]:
        place = " › ".join(filter(None, (finding["workflow"], finding["node"])))
        say(f"{finding['file']}  {place}{place and ': '}{finding['message']} [{finding['rule']}]")
    summary = f"{counted(data['workflows'], 'workflow')}, {counted(len(data['findings']), 'finding')}."
    say(summary, "green" if data["ok"] else "red")
