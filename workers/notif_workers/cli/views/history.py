"""A routing file tried on history, and the recap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from notif_router.support.text import clip
from notif_workers.cli.views.terminal import Report, say, table

if TYPE_CHECKING:
    from notif_router.notices.words import Words

_MOST_CHANGES = 15


def trial(data: Report, words: Words) -> None:
    say()
    if data["critical_lost"]:
        say(words("Criticals that nobody would be told of: {count}", count=words.number(data["critical_lost"])), "red")
    for it in data["lost"]:
        say(f"  ×{it['count']} {_event(it, words)}", "red")
        say(f"    {it['why']}. " + words("The latest was {id}, at {at}.", id=it["id"], at=it["at"]))
    not_shown = data["critical_lost"] - sum(it["count"] for it in data["lost"])
    if not_shown:
        say("  " + words("And {count} more.", count=words.number(not_shown)), "red")
    if not data["events"]:
        say(words("History has no event since {since}, so nothing could be tried.", since=data["since"]), "yellow")
        return
    counts = {key: words.number(data[key]) for key in ("events", "changed")}
    say(words("Of {events} events in history, {changed} would be routed differently.", **counts))
    for it in data["changes"][:_MOST_CHANGES]:
        say(f"  ×{it['count']} {_event(it, words)}")
        say(f"    {places_in_words(it['before'], words)} → {places_in_words(it['after'], words)}")
    if len(data["changes"]) > _MOST_CHANGES:
        say("  " + words("--json lists more."))

    say()
    rows = [(it["channel"], _arrow(it["posts"], words), _arrow(it["pings"], words)) for it in data["channels"]]
    rows.append(("Total", _arrow(data["posts"], words), _arrow(data["pings"], words)))
    table((words("Channel"), words("Posts"), words("Pings")), rows, "")
    say(words("These are counted as if nobody had acknowledged or silenced anything."))
    if data["rehearsed"] < data["events"]:
        say(
            words(
                "To stay quick, posts, pings, thresholds and holds were tried on the first {count} events only.",
                count=words.number(data["rehearsed"]),
            ),
            "yellow",
        )
    if data["unmatched_routes"]:
        say(words("Routes that never matched: {names}", names=", ".join(data["unmatched_routes"])))


def places_in_words(places: Mapping[str, str], words: Words) -> str:
    return ", ".join(f"{channel} ({words(severity)})" for channel, severity in places.items()) or words("dropped")


def _event(example: Report, words: Words) -> str:
    origin = words("{event} in {source}", event=example["event"], source=example["source"])
    return words(": ").join(filter(None, [origin, clip(words.message(example["message"]), 80)]))


def _arrow(counts: Report, words: Words) -> str:
    return f"{words.number(counts['before'])} → {words.number(counts['after'])}"


def recap(data: Report, words: Words) -> None:
    from notif_router.operations.reports.recap_post import figures_in_words

    counts = {
        key: f"{words.number(data[key])} ({words.number(data['previous'][key])})"
        for key in ("incidents", "critical", "events")
    }
    say(words("Since {since}, with the period before in brackets:", since=data["since"]))
    say(words("Incidents: {incidents}. Critical: {critical}. Events: {events}.", **counts))
    for line in figures_in_words(data, words, quote=str):
        say(line)
    for note in data["notes"]:
        say(f"! {note}", "yellow")
    _faults(words("What failed most"), data["top"], words)
    _faults(words("What is new"), data["new"]["top"], words)
    _faults(words("What came back"), data["came_back"]["top"], words)
    _faults(words("What nobody acknowledged"), data["unacknowledged"]["top"], words)


def _faults(heading: str, faults: Sequence[Report], words: Words) -> None:
    if faults:
        say(f"\n{heading}")
    for fault in faults:
        before = f" ({words.number(fault['previous_count'])})" if "previous_count" in fault else ""
        say(f"  ×{words.number(fault['count'])}{before}  {clip(fault['title'], 110)}")
