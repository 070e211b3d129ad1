"""What became of an event or an incident."""

import json

from notif_router.notices.headline import TemplateFault
from notif_router.notices.summaries import counted_events
from notif_router.notices.words import Words
from notif_router.operations.incidents.listing import CaseReport
from notif_router.operations.incidents.stories import DeliveryReport, EventStory, IncidentStory, OutcomeReport, Step
from notif_router.routing.verdicts import RouteVerdict
from notif_router.support.text import clip, one_line
from notif_workers.cli.views.lists import end_of, state_in_words
from notif_workers.cli.views.terminal import say, table


def explanation(data: EventStory | IncidentStory, words: Words) -> None:
    if data["kind"] != "event":
        _incident_story(data, words)
        return
    if event := data.get("event"):
        values = {"id": data["id"], "event": event["event"], "source": event["source"], "at": data["at"]}
        values["noun"] = words("Recovery") if event.get("recovered") else words("Event")
        say(words("{noun} {id}: {event} from {source}, emitted at {at}", **values))
        if message := event.get("message"):
            say(f"  {clip(one_line(message), 200)}")
        if fields := event.get("fields"):
            say(f"  {clip(json.dumps(fields, ensure_ascii=False), 400)}")
    say(_how_far(data, words))
    show_routes(data.get("routes", []), words)
    show_template_errors(data.get("template_errors", []), words)
    for outcome in data["outcomes"]:
        say(words.labelled(_outcome(outcome, words), outcome.get("reason")))
        if "delivery" in outcome:
            _attempts(outcome["delivery"], words)
        for delivery in outcome.get("other_deliveries", ()):
            _posts(delivery, words)


def _how_far(data: EventStory, words: Words) -> str:
    if data["state"] == "spooled":
        return words("It is in this disk's spool, and goes out as soon as Redis takes it.")
    if data["state"] == "backlog":
        return words("It is in the backlog, waiting for the route worker.")
    return words("Routed at {at}", at=data["routed_at"] or words("a time that cannot be read"))


def _outcome(outcome: OutcomeReport, words: Words) -> str:
    what = outcome["outcome"]
    if what == "dropped":
        return words("Dropped by route {route}", route=outcome["route"])
    if what == "unmatched":
        return words("It closed nothing")
    if "channel" not in outcome:
        return words("Suppressed, and only logged") if what == "suppressed" else words("Dead, and only logged")
    where = f"{outcome['channel']} ({by_route(outcome.get('route'), words)})"
    return words.labelled(where, _in_its_channel(outcome, words))


def _in_its_channel(outcome: OutcomeReport, words: Words) -> str:
    what, incident = outcome["outcome"], outcome.get("incident")
    if incident is None:
        return words(what)
    if "group" in outcome:
        incident = words("{incident}, of group {group}", incident=incident, group=outcome["group"])
    if what == "held":
        return words("it counts in incident {incident}, and is held", incident=incident)
    if what == "resent":
        return words("a resend of the alert in incident {incident}, so it is not counted", incident=incident)
    if what in ("counted", "recovered"):
        return words("{outcome} in incident {incident}", outcome=words(what), incident=incident)
    return words("{outcome} as incident {incident}", outcome=words(what), incident=incident)


def _incident_story(data: IncidentStory, words: Words) -> None:
    noun = words("Group") if data["kind"] == "group" else "Incident"
    say(words.labelled(f"{noun} {data['id']}", data["title"]))
    for line in _about_incident(data, words):
        say(f"  {line}")
    show_template_errors(data.get("template_errors", []), words)
    if len(data["cases"]) > 1:
        rows = [(it["name"], _state_of_case(it, words), it["count"], it["last_seen"]) for it in data["cases"]]
        table((words("Where"), words("State"), words("Count"), words("Last seen")), rows, "")
    if any(it["run"] or it["link"] or it["session"] for it in data["occurrences"]):
        say(words("Latest occurrences"))
        for it in data["occurrences"]:
            facts = [words("run {id}", id=it["run"]) if it["run"] else "", it["link"]]
            facts.append(words("session {id}", id=it["session"]) if it["session"] else "")
            say("  " + "  ".join(filter(None, [it["at"], it["event"], *facts])))
    if data["notes"]:
        say(words("Notes"))
        for note in data["notes"]:
            say(f"  {note['at']}  {words.labelled(note['by'], one_line(note['text']))}")
    say(words("Story"))
    for moment in data["story"]:
        say(f"  {moment['at']}  {_moment(moment, words)}")
    for delivery in data["deliveries"]:
        _posts(delivery, words)
    if data["kind"] == "group":
        say(words.labelled(words("Members"), str(data["member_count"])))
        members = [(it["id"], state_in_words(it, words), it["count"], clip(it["title"], 120)) for it in data["members"]]
        headings = ("ID", words("State"), words("Count"), words("Title"))
        table(headings, members, words("They have all come back since, apart from it."))


def _state_of_case(case: CaseReport, words: Words) -> str:
    state = state_in_words(case, words)
    if case["by"]:
        state += words(" by {name}", name=case["by"])
    return f"{state}, {words('held')}" if case["held_by"] else state


def _about_incident(data: IncidentStory, words: Words) -> list[str]:
    place = words("in {channel} ({route})", channel=data["channel"], route=by_route(data["route"], words))
    values = {"events": counted_events(data["count"]), "first": data["first_seen"]}
    if data["first_seen"] == data["last_seen"]:
        events = words("{events} at {first}", **values)
    else:
        events = words("{events} from {first} to {last}", last=data["last_seen"], **values)
    if data["held"]:
        events += words.counted(", {count} of them held", ", {count} of them held", data["held"])

    lines = [f"{state_in_words(data, words)}, {words(data['severity'])}, {place}", events]
    if len(cases := data["cases"]) == 1 and cases[0]["where"]:
        lines.append(words("Where: {name}", name=cases[0]["name"]))
    if change := data["change"]:
        lines.append(words("changed before it, at {at}: {what}", **change))
    if count := data["succeeded_since"]:
        lines.append(words.counted("{count} run has succeeded since.", "{count} runs have succeeded since.", count))
    if data["group"]:
        lines.append(words("a member of group {group}, whose posts stand for it", group=data["group"]))
    if data["held_because"]:
        lines.append(words("its posts are held by {holder}", holder=data["held_because"]))
    lines += [words("{id} silences it until {until}", id=it["id"], until=end_of(it, words)) for it in data["silences"]]
    if data["times_seen"] > 1:
        lines.append(words("Seen {count} times so far.", count=data["times_seen"]))
    if data["next_step_at"]:
        lines.append(words("next step, unless it is acknowledged: {at}", at=data["next_step_at"]))
    return [*lines, words("first event: {id}", id=data["first_event"])]


def _moment(moment: Step, words: Words) -> str:
    text = words(moment["what"])
    if moment["by"]:
        text += words(" by {name}", name=moment["by"])
    if moment["until"]:
        text += " " + words("until {time}", time=moment["until"])
    return words.labelled(text, moment["detail"])


def _posts(delivery: DeliveryReport, words: Words) -> None:
    heading = words("Posts in {channel}", channel=delivery["channel"])
    if delivery["meant_for"]:
        heading += words(", as the fallback of {channel}", channel=delivery["meant_for"])
    say(words.labelled(heading, words(delivery["state"])))
    _attempts(delivery, words)


def _attempts(delivery: DeliveryReport, words: Words) -> None:
    for attempt in delivery["attempts"]:
        facts = [words(attempt["result"])]
        if attempt["post_id"]:
            facts.append(words("as {id}", id=attempt["post_id"]))
        if attempt["pinged"]:
            facts.append(words("pinged {names}", names=" ".join(attempt["pinged"])))
        facts += [words("not pushed to {name} ({why})", **it) for it in attempt["not_pushed"]]
        if names := " ".join(attempt["not_pinged"]):
            facts.append(words("did not ping {names} again so soon about the same incident", names=names))
        say(
            f"  {attempt['at']}  {words.labelled(words(attempt['post'].partition(',')[0] + ' post'), ', '.join(facts))}"
        )
    if delivery["reason"]:
        state = words("Given up on") if delivery["state"] == "dead" else words("Waiting")
        say("  " + words.labelled(state, delivery["reason"]))


def show_routes(verdicts: list[RouteVerdict], words: Words) -> None:
    for verdict in verdicts:
        result = words("matched") if verdict["matched"] else words("no match")
        if not verdict["tried"]:
            result = words("not tried")
        line = words("route {route}: {result}; {why}", route=verdict["route"], result=result, why=verdict["why"])
        sets = f" ({words('sets {keys}', keys=', '.join(verdict['sets']))})" if verdict["sets"] else ""
        say(f"  {line}{sets}")


def by_route(route: str | None, words: Words) -> str:
    return words("by route {route}", route=route) if route else words("by no route")


def show_template_errors(errors: list[TemplateFault], words: Words) -> None:
    for error in errors:
        say("  " + words("The template of {key} fails, so the built-in text is used: {cause}", **error), "yellow")
