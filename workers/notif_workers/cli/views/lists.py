"""Incidents, dead deliveries and silences."""

from notif_router.notices.summaries import counted_events
from notif_router.notices.words import Words
from notif_router.operations.incidents.covering import SilenceReport
from notif_router.operations.incidents.dead import DeadReport, Replayed
from notif_router.operations.incidents.listing import IncidentReport, Standing
from notif_router.operations.incidents.silences import Reach, reach_in_words
from notif_router.operations.people.on_call import OnCallReport
from notif_router.support.text import clip
from notif_workers.cli.views.terminal import say, table


def incidents(data: list[IncidentReport], words: Words) -> None:
    has_groups = any(incident["group"] for incident in data)
    headings = ["ID", words("State"), words("Severity"), words("Count"), words("Last seen"), words("Channel")]
    headings += [words("Group")] * has_groups + [words("Title")]
    rows = []
    for it in data:
        cells = [it["id"], _state(it, words), words(it["severity"]), it["count"], it["last_seen"], it["channel"]]
        rows.append(cells + [it["group"] or "-"] * has_groups + [clip(it["title"], 100)])
    table(headings, rows, words("No incidents."))


def state_in_words(incident: Standing, words: Words) -> str:
    """What merely stopped repeating is not called resolved."""
    return words("went quiet") if incident["ended"] == "quiet" else words(incident["state"])


def _state(incident: IncidentReport, words: Words) -> str:
    state = state_in_words(incident, words)
    is_held = incident["held_by"] or (incident["silenced_until"] and incident["state"] != "resolved")
    if incident["muted"]:
        return f"{state}, {words('muted')}"
    return f"{state}, {words('held')}" if is_held else state


def dead(data: list[DeadReport], words: Words) -> None:
    rows = [
        (it["id"], words("still tried") if it["still_tried"] else it["at"], clip(it["title"], 60), it["reason"])
        for it in data
    ]
    table(("ID", words("Given up at"), words("Title"), words("Reason")), rows, words("Nothing has been given up on."))


def replayed(data: Replayed, words: Words) -> None:
    say(words("Put back for delivery: {count}.", count=data["replayed"]))
    for cause in dict.fromkeys(failure["cause"] for failure in data["failed"]):
        say(words("It failed again: {cause}", cause=cause), "red")
    for cause in dict.fromkeys(data["still_tried"]):
        say(
            words("It is not dead, and its channel tries it again by itself. The last try failed: {cause}", cause=cause)
        )
    if left := data["left"]:
        say(
            words(
                "Still dead: {count}. An outbox is full, or they cannot be read, or newer ones replace them.",
                count=left,
            )
        )


def silences(data: list[SilenceReport], words: Words) -> None:
    headings = ("ID", words("Until"), words("Held"), words("Author"), words("Match"), words("Reason"))
    rows = [
        (
            it["id"],
            end_of(it, words),
            it["held"],
            it["author"],
            it["incident"] or " · ".join(it["matchers"]),
            it["reason"],
        )
        for it in data
    ]
    table(headings, rows, words("No silences."))


def reach(data: Reach, words: Words, most: int | None = None) -> None:
    say(words.show(reach_in_words(data)), None if data["incidents"] or data["events"] else "yellow")
    shown = data["titles"][:most]
    for title in shown:
        say(f"  {clip(title, 100)}")
    if more := len(data["titles"]) - len(shown):
        say("  " + words("And {count} more, which --dry-run lists.", count=words.number(more)))


def end_of(silence: SilenceReport, words: Words) -> str:
    return silence["until"] or words("it gets worse")


def on_call(data: list[OnCallReport], words: Words) -> None:
    rows = [(it["rota"], it["person"], it["until"], it["next"]) for it in data]
    headings = (words("Rota"), words("On call"), words("Until"), words("Next"))
    table(headings, rows, words('The routing file has no rota under "on_call".'))


def expired(data: SilenceReport, words: Words) -> None:
    say(words("Ended {id}. It held {events}.", id=data["id"], events=counted_events(data["held"])))
