"""Where an event would go, and what became of one."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from notif_router.support.text import clip, one_line
from notif_workers.cli.views.lists import state_in_words
from notif_workers.cli.views.terminal import Report, say, table

if TYPE_CHECKING:
    from notif_router.model.posts.notice import Notice
    from notif_router.notices.words import Words


def preview(data: Report, words: Words, notices: Mapping[str, Notice]) -> None:
    from notif_router.transports.terminal import draw

    channels = ", ".join(data["channels"]) or words("no channel")
    say(
        words(
            "{event} would go to {channels}, according to {file}",
            event=data["event"],
            channels=channels,
            file=data["config"],
        )
    )
    _routes(data["routes"], words)
    if data["suppressed"]:
        say("  " + words("It would only be logged: {reason}.", reason=data["suppressed"]))
    for destination in data["destinations"]:
        place = words(": ").join((destination["channel"], words(destination["severity"])))
        say(f"\n{place}, {_by(destination['route'], words)}")
        for line in _about_destination(destination, words):
            say(f"  {line}")
        _template_errors(destination, words)
        draw(destination["channel"], notices[destination["channel"]])


def _about_destination(destination: Report, words: Words) -> list[str]:
    lines = [words("Why this channel: {reason}.", reason=destination["because"])]
    if threshold := destination["threshold"]:
        within = words.duration(threshold["within"])
        lines.append(
            words(
                "Silent until it has happened {count} times within {within}.", count=threshold["count"], within=within
            )
        )
    if destination["fold"] and not destination["gather"]:
        lines.append(words("Its incident would join no group."))
    for rule in destination["inhibit"]:
        match = json.dumps(rule["match"], ensure_ascii=False)
        if rule["role"] == "holds":
            lines.append(words("By inhibit, it holds live incidents that match {match}.", match=match))
        else:
            lines.append(words("By inhibit, it is held by live incidents that match {match}.", match=match))
    if destination["held_by_quiet_hours"]:
        lines.append(words("Right now it would be held by quiet hours."))
    lines += [_step(step, words) for step in destination["unacknowledged"]]
    if fallback := destination["fallback"]:
        after = words.duration(fallback["after"])
        lines.append(
            words(
                "If it cannot be posted for {after}, it also goes to {channel}.",
                after=after,
                channel=fallback["channel"],
            )
        )
    if destination["receiver"] != "Mattermost":
        lines.append(words("It would be sent as plain text, by {receiver}.", receiver=destination["receiver"]))
    return lines


def _step(step: Report, words: Words) -> str:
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


def explanation(data: Report, words: Words) -> None:
    if data["kind"] in ("incident", "group"):
        _incident_story(data, words)
        return
    if event := data.get("event"):
        values = {"id": data["id"], "event": event["event"], "source": event["source"], "at": data["at"]}
        values["noun"] = words("Recovery") if event.get("recovered") else words("Event")
        say(words("{noun} {id}: {event} from {source}, emitted at {at}", **values))
        if message := event.get("message"):
            say(f"  {clip(one_line(words.message(message)), 200)}")
        if fields := event.get("fields"):
            say(f"  {clip(json.dumps(fields, ensure_ascii=False), 400)}")
    say(_how_far(data, words))
    _routes(data.get("routes", []), words)
    _template_errors(data, words)
    for outcome in data["outcomes"]:
        say(words(": ").join(filter(None, [_outcome(outcome, words), outcome.get("reason")])))
        if "delivery" in outcome:
            _attempts(outcome["delivery"], words)
        for delivery in outcome.get("other_deliveries", ()):
            _posts(delivery, words)


def _how_far(data: Report, words: Words) -> str:
    if data["state"] == "spooled":
        return words("It is in this disk's spool, and goes out as soon as Redis takes it.")
    if data["state"] == "backlog":
        return words("It is in the backlog, waiting for the route worker.")
    return words("Routed at {at}", at=data["routed_at"] or words("a time that cannot be read"))


def _outcome(outcome: Report, words: Words) -> str:
    what, incident = outcome["outcome"], outcome.get("incident")
    if what == "dropped":
        return words("Dropped by route {route}", route=outcome["route"])
    if what == "unmatched":
        return words("It closed nothing")
    if "channel" not in outcome:
        return words("Suppressed, and only logged") if what == "suppressed" else words("Dead, and only logged")
    where = f"{outcome['channel']} ({_by(outcome.get('route'), words)}){words(': ')}"
    if incident is None:
        return where + words(what)
    if "group" in outcome:
        incident = words("{incident}, of group {group}", incident=incident, group=outcome["group"])
    if what == "held":
        return where + words("it counts in incident {incident}, and is held", incident=incident)
    if what == "resent":
        return where + words("a resend of the alert in incident {incident}, so it is not counted", incident=incident)
    if what in ("counted", "recovered"):
        return where + words("{outcome} in incident {incident}", outcome=words(what), incident=incident)
    return where + words("{outcome} as incident {incident}", outcome=words(what), incident=incident)


def _incident_story(data: Report, words: Words) -> None:
    noun = words("Group") if data["kind"] == "group" else "Incident"
    say(f"{noun} {data['id']}{words(': ')}{data['title']}")
    for line in _about_incident(data, words):
        say(f"  {line}")
    _template_errors(data, words)
    if len(data.get("cases", ())) > 1:
        rows = [(it["name"], _state_of_case(it, words), it["count"], it["last_seen"]) for it in data["cases"]]
        table((words("Where"), words("State"), words("Count"), words("Last seen")), rows, "")
    say(words("Story"))
    for moment in data["story"]:
        say(f"  {moment['at']}  {_moment(moment, words)}")
    for delivery in data["deliveries"]:
        _posts(delivery, words)
    if data["kind"] == "group":
        say(f"{words('Members')}{words(': ')}{data['member_count']}")
        members = [(it["id"], state_in_words(it, words), it["count"], clip(it["title"], 120)) for it in data["members"]]
        headings = ("ID", words("State"), words("Count"), words("Title"))
        table(headings, members, words("They have all come back since, apart from it."))


def _state_of_case(case: Report, words: Words) -> str:
    state = state_in_words(case, words)
    if case["by"]:
        state += words(" by {name}", name=case["by"])
    return f"{state}, {words('held')}" if case["held_by"] else state


def _about_incident(data: Report, words: Words) -> list[str]:
    place = words("in {channel} ({route})", channel=data["channel"], route=_by(data["route"], words))
    values = {"count": words.number(data["count"]), "first": data["first_seen"]}
    if data["first_seen"] == data["last_seen"]:
        events = words("{count} event{s} at {first}", **values)
    else:
        events = words("{count} event{s} from {first} to {last}", last=data["last_seen"], **values)
    if data["held"]:
        events += words(", {count} of them held", count=data["held"])

    lines = [f"{state_in_words(data, words)}, {words(data['severity'])}, {place}", events]
    if len(cases := data.get("cases", ())) == 1 and cases[0]["where"]:
        lines.append(words("Where") + words(": ") + cases[0]["name"])
    if data["group"]:
        lines.append(words("a member of group {group}, whose posts stand for it", group=data["group"]))
    if data["held_because"]:
        lines.append(words("its posts are held by {holder}", holder=data["held_because"]))
    lines += [words("{id} silences it until {until}", id=it["id"], until=it["until"]) for it in data["silences"]]
    if data["next_step_at"]:
        lines.append(words("next step, unless it is acknowledged: {at}", at=data["next_step_at"]))
    return [*lines, words("first event: {id}", id=data["first_event"])]


def _moment(moment: Report, words: Words) -> str:
    text = words.diagnosis(words(moment["what"]))
    if moment["by"]:
        text += words(" by {name}", name=moment["by"])
    if moment["until"]:
        text += " " + words("until {time}", time=moment["until"])
    return words(": ").join(filter(None, [text, moment["detail"]]))


def _posts(delivery: Report, words: Words) -> None:
    heading = words("Posts in {channel}", channel=delivery["channel"])
    if delivery["meant_for"]:
        heading += words(", as the fallback of {channel}", channel=delivery["meant_for"])
    say(heading + words(": ") + words(delivery["state"]))
    _attempts(delivery, words)


def _attempts(delivery: Report, words: Words) -> None:
    for attempt in delivery["attempts"]:
        facts = [words.diagnosis(attempt["result"])]
        if attempt["post_id"]:
            facts.append(words("as {id}", id=attempt["post_id"]))
        if attempt["pinged"]:
            facts.append(words("pinged {names}", names=" ".join(attempt["pinged"])))
        if attempt["not_pinged"]:
            facts.append(
                words(
                    "did not ping {names} again so soon about the same incident", names=" ".join(attempt["not_pinged"])
                )
            )
        say(f"  {attempt['at']}  {words.diagnosis(attempt['post'] + ' post')}{words(': ')}{', '.join(facts)}")
    if delivery["reason"]:
        state = words("Given up on") if delivery["state"] == "dead" else words("Waiting")
        say(f"  {state}{words(': ')}{delivery['reason']}")


def _routes(verdicts: list[Report], words: Words) -> None:
    for verdict in verdicts:
        result = words("matched") if verdict["matched"] else words("no match")
        line = words("route {route}: {result}; {why}", route=verdict["route"], result=result, why=verdict["why"])
        sets = f" ({words('sets {keys}', keys=', '.join(verdict['sets']))})" if verdict["sets"] else ""
        say(f"  {line}{sets}")


def _by(route: str | None, words: Words) -> str:
    return words("by route {route}", route=route) if route else words("by no route")


def _template_errors(data: Report, words: Words) -> None:
    for error in data.get("template_errors", ()):
        say("  " + words("The template of {key} fails, so the built-in text is used: {cause}", **error), "yellow")
