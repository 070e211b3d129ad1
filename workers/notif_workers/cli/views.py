"""How each report reads in a terminal."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from notif_router.support.durations import format_duration
from notif_router.support.text import clip, one_line

if TYPE_CHECKING:
    from notif_router.model.notice import Notice

Report = dict[str, Any]

_MOST_ROWS = 50
_RESULT_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_UNROUTED = {
    "spooled": "It is in this disk's spool, and goes out as soon as Redis takes it.",
    "backlog": "It is in the backlog, waiting for the route worker.",
}


def _say(text: str = "", colour: str | None = None) -> None:
    # An event's text must not be able to drive the terminal.
    click.secho(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text), fg=colour)


def table(headings: Sequence[str], rows: Sequence[Sequence[object]], when_empty: str) -> None:
    if not rows:
        _say(when_empty)
        return
    lines = [list(headings), *([one_line(str(cell)) for cell in row] for row in rows[:_MOST_ROWS])]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        _say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    if len(rows) > _MOST_ROWS:
        _say(f"… and {len(rows) - _MOST_ROWS} more. --json lists them all.")


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def receipt(data: Report) -> None:
    _say(f"{data['status']} {data['id']}" + (f" ({data['reason']})" if data["reason"] else ""))


def flushed(data: Report) -> None:
    torn = f" Skipped {_counted(data['torn'], 'torn line')}." if data["torn"] else ""
    left = f" Still in the spool: {data['left']}, because {data['reason']}." if data["left"] else ""
    _say(f"Sent {_counted(data['sent'], 'event')}.{torn}{left}")


def starter_files(data: Report) -> None:
    for path in data["written"]:
        _say(f"Wrote {path}")
    for path in data["kept"]:
        _say(f"Kept  {path}, which exists already")
    _say("Next: set ROUTER_MATTERMOST_WEBHOOK_URL in .env, run `notif-router doctor --send`, then `notif-router up`.")


def checked(data: Report) -> None:
    for error in data["errors"]:
        _say(error["text"], "red")
    for warning in data["warnings"]:
        _say(f"warning: {warning['text']}", "yellow")
    if data["ok"]:
        contents = f"{_counted(len(data['events']), 'event')}, {_counted(len(data['routes']), 'route')}"
        _say(f"{data['file']} is valid: {contents}, {_counted(data['tests'], 'test')} passed.", "green")
        _say(f"Channels: {', '.join(data['channels'])}")


def checks(data: Report) -> None:
    for check in data["checks"]:
        _say(f"{check['result']:8}{check['subject']}: {check['found']}", _RESULT_COLOURS[check["result"]])
        if check["mend"]:
            _say(f"{'':8}{check['mend']}")


def status(data: Report) -> None:
    _say("Healthy." if data["healthy"] else "Unhealthy.", "green" if data["healthy"] else "red")
    for problem in data["problems"]:
        _say(f"  ✗ {problem['cause']}", "red")
        _say(f"    {problem['mend']}")
    for note in data["notes"]:
        _say(f"  ! {note}", "yellow")
    _say(f"\nRedis         {data['redis']['address']}")
    if not data["redis"]["reachable"]:
        return
    workers = [f"{it['role']} {it['pid']}@{it['host']}{'' if it['active'] else ' (standby)'}" for it in data["workers"]]
    _say(f"Routing file  {data['config']['path'] or 'none loaded yet'}")
    _say(f"Workers       {', '.join(workers) or 'none'}")
    _say(f"Events        {data['accepted']} accepted, {data['backlog']} in the backlog")
    _say(f"Incidents     {data['incidents']} live, {_counted(data['groups'], 'group')}")
    _say(f"Deliveries    {data['outbox']} in the outbox, {data['dead']} dead")
    for channel in data["channels"]:
        cause = f": {channel['cause']}" if "cause" in channel else ""
        _say(f"  {channel['name']}: {channel['waiting']} to send, {channel['state']}{cause}")
        if "cause" in channel and "fallback" in channel:
            _say(f"    Its fallback is {channel['fallback']}.")


def _routes(verdicts: list[Report]) -> None:
    for verdict in verdicts:
        _say(f"  route {verdict['route']}: {'matched' if verdict['matched'] else 'no match'}; {verdict['why']}")


def _by(route: str | None) -> str:
    return f"by route {route}" if route else "as the event's own channel"


def preview(data: Report, notices: Mapping[str, "Notice"]) -> None:
    from notif_router.transports.terminal import draw

    _say(f"{data['event']} would go to {', '.join(data['channels']) or 'no channel'}, according to {data['config']}")
    _routes(data["routes"])
    if data["suppressed"]:
        _say(f"  It would only be logged: {data['suppressed']}.")
    for destination in data["destinations"]:
        _say(f"\n{destination['channel']}: {destination['severity']}, {_by(destination['route'])}")
        if threshold := destination["threshold"]:
            _say(f"  Silent until it has happened {threshold['count']} times within {threshold['within']:g} s.")
        if destination["fold"] and not destination["gather"]:
            _say("  Its incident would join no group.")
        for rule in destination["inhibit"]:
            match = json.dumps(rule["match"], ensure_ascii=False)
            _say(f"  By inhibit, it {rule['role']} live incidents that match {match}.")
        if destination["held_by_quiet_hours"]:
            _say("  Right now it would be held by quiet hours.")
        for step in destination["unacknowledged"]:
            _say(f"  {_step(step)}")
        if fallback := destination["fallback"]:
            after = format_duration(fallback["after"])
            _say(f"  If it cannot be posted for {after}, it also goes to {fallback['channel']}.")
        if destination["receiver"] != "Mattermost":
            _say(f"  It would be sent as plain text, by {destination['receiver']}.")
        _template_errors(destination)
        draw(destination["channel"], notices[destination["channel"]])


def _template_errors(data: Report) -> None:
    for error in data.get("template_errors", ()):
        _say(f"  The template of {error['key']} fails, so the built-in text is used: {error['cause']}", "yellow")


def _step(step: Report) -> str:
    when = f"after {format_duration(step['after'])}"
    if step["every"]:
        when += f", then every {format_duration(step['every'])}"
    whom = " in ".join(filter(None, [step["mention"], ", ".join(step["channels"])]))
    severity = "critical" if step["severity"] == "critical" else f"{step['severity']} or graver"
    return f"While it is {severity} and not acknowledged: {whom}, {when}."


def explanation(data: Report) -> None:
    if data["kind"] in ("incident", "group"):
        return _incident_story(data)
    if event := data.get("event"):
        noun = "Recovery" if event.get("recovered") else "Event"
        _say(f"{noun} {data['id']}: {event['event']} from {event['source']}, emitted at {data['at']}")
        if message := event.get("message"):
            _say(f"  {clip(one_line(message), 200)}")
        if fields := event.get("fields"):
            _say(f"  {clip(json.dumps(fields, ensure_ascii=False), 400)}")
    _say(_UNROUTED.get(data["state"]) or f"Routed at {data['routed_at'] or 'a time that cannot be read'}")
    _routes(data.get("routes", []))
    _template_errors(data)
    for outcome in data["outcomes"]:
        _say(_outcome(outcome))
        if "delivery" in outcome:
            _attempts(outcome["delivery"])
        for delivery in outcome.get("other_deliveries", ()):
            _posts(delivery)
    return None


def _outcome(outcome: Report) -> str:
    what, reason = outcome["outcome"], f": {outcome['reason']}" if "reason" in outcome else ""
    if what == "dropped":
        return f"Dropped by route {outcome['route']}"
    if what == "unmatched":
        return f"It closed nothing{reason}"
    if "channel" not in outcome:
        return f"{what.capitalize()}, and only logged{reason}"
    where, incident = f"{outcome['channel']} ({_by(outcome.get('route'))})", outcome.get("incident")
    if incident is None:
        return f"{where}: {what}{reason}"
    if "group" in outcome:
        incident += f", of group {outcome['group']}"
    if what == "recovered":
        return f"{where}: recovered in incident {incident}{reason}"
    if what == "resent":
        return f"{where}: a resend of the alert in incident {incident}, so it is not counted"
    if what == "held":
        return f"{where}: held{reason}. It counts in incident {incident}."
    return f"{where}: {what} {'in' if what == 'counted' else 'as'} incident {incident}{reason}"


def _attempts(delivery: Report) -> None:
    for attempt in delivery["attempts"]:
        facts = [attempt["result"]]
        if attempt["post_id"]:
            facts.append(f"as {attempt['post_id']}")
        if attempt["pinged"]:
            facts.append(f"pinged {' '.join(attempt['pinged'])}")
        if attempt["not_pinged"]:
            facts.append(f"did not ping {' '.join(attempt['not_pinged'])} again so soon about the same incident")
        _say(f"  {attempt['at']}  {attempt['post']} post: {', '.join(facts)}")
    if delivery["reason"]:
        _say(f"  {'Given up on' if delivery['state'] == 'dead' else 'Waiting'}: {delivery['reason']}")


def _incident_story(data: Report) -> None:
    _say(f"{data['kind'].capitalize()} {data['id']}: {data['title']}")
    held = f", {data['held']} of them held" if data["held"] else ""
    _say(f"  {data['state']}, {data['severity']}, in {data['channel']} ({_by(data['route'])})")
    when = f"from {data['first_seen']} to {data['last_seen']}"
    if data["first_seen"] == data["last_seen"]:
        when = f"at {data['first_seen']}"
    _say(f"  {_counted(data['count'], 'event')} {when}{held}")
    if data["group"]:
        _say(f"  a member of group {data['group']}, whose posts stand for it")
    if data["kind"] == "incident" and len(data["affected"]) > 1:
        _say(f"  sources: {', '.join(data['affected'])}")
    if data["held_because"]:
        _say(f"  its posts are held by {data['held_because']}")
    if data["next_step_at"]:
        _say(f"  next step, unless it is acknowledged: {data['next_step_at']}")
    _template_errors(data)
    _say(f"  first event: {data['first_event']}\nStory")
    for moment in data["story"]:
        by = f" by {moment['by']}" if moment["by"] else ""
        detail = f": {moment['detail']}" if moment["detail"] else ""
        _say(f"  {moment['at']}  {moment['what']}{by}{detail}")
    for delivery in data["deliveries"]:
        _posts(delivery)
    if data["kind"] == "group":
        _say(f"Members: {data['member_count']}")
        rows = [(it["id"], it["state"], it["count"], clip(it["title"], 120)) for it in data["members"]]
        table(("ID", "STATE", "COUNT", "TITLE"), rows, "They have all come back since, apart from it.")


def _posts(delivery: Report) -> None:
    as_fallback = f", as the fallback of {delivery['meant_for']}" if delivery["meant_for"] else ""
    _say(f"Posts in {delivery['channel']}{as_fallback}: {delivery['state']}")
    _attempts(delivery)


def incidents(data: list[Report]) -> None:
    columns = {"ID": "id", "STATE": "state", "SEVERITY": "severity", "COUNT": "count", "LAST SEEN": "last_seen"}
    columns["CHANNEL"] = "channel"
    if any(incident["group"] for incident in data):
        columns["GROUP"] = "group"
    rows = [[*(it[key] or "-" for key in columns.values()), clip(it["title"], 100)] for it in data]
    table((*columns, "TITLE"), rows, "No incidents.")


def dead(data: list[Report]) -> None:
    rows = [(it["id"], it["at"], clip(it["title"], 60), it["reason"]) for it in data]
    table(("ID", "GIVEN UP AT", "TITLE", "REASON"), rows, "Nothing has been given up on.")


def replayed(data: Report) -> None:
    _say(f"Put back for delivery: {data['replayed']}.")
    if data["left"]:
        _say(f"Still dead: {data['left']}. An outbox is full, or they cannot be read, or newer ones replace them.")


def silences(data: list[Report]) -> None:
    rows = [
        (it["id"], it["until"], it["held"], it["author"], it["incident"] or json.dumps(it["match"]), it["reason"])
        for it in data
    ]
    table(("ID", "UNTIL", "HELD", "AUTHOR", "MATCH", "REASON"), rows, "No silences.")


def expired(data: Report) -> None:
    _say(f"Ended {data['id']}. It held {_counted(data['held'], 'event')}.")


def lint_findings(data: Report) -> None:
    for finding in data["findings"]:
        place = " › ".join(filter(None, (finding["workflow"], finding["node"])))
        _say(f"{finding['file']}  {place}{place and ': '}{finding['message']} [{finding['rule']}]")
    summary = f"{_counted(data['workflows'], 'workflow')}, {_counted(len(data['findings']), 'finding')}."
    _say(summary, "green" if data["ok"] else "red")
