"""The title and the list of a notice that is about several members or sources."""

from notif_router.model.events import as_text
from notif_router.model.incident import Incident
from notif_router.model.notice import Block, Bullets, Code, Line, Link, Paragraph, Span, Text
from notif_router.model.roster import Affected, Roster
from notif_router.notices.headline import cause_with_facts, headline
from notif_router.notices.words import Words
from notif_router.support.display import printable
from notif_router.support.text import clip, one_line

_MOST_LINES = 20
_LONGEST_NAME = 50
_LONGEST_TITLE = 200
_ROOM_FOR_OTHER_NAMES = 3000


def title_of(incident: Incident, words: Words) -> str:
    """How many are affected, and the cause."""
    event, rule, roster = incident.event, incident.rule, incident.roster
    title = headline(event, rule, words, incident.count)
    if roster is None or (rule.title and not incident.is_group):
        return title
    names = roster.names
    if len(names) == 1:
        return words("{count} alike", count=roster.members) + f" — {title}"
    if not rule.title:
        title = one_line(printable(_cause(incident, roster, words) if rule.details else "") or event.event)
    count = len(names) + roster.unnamed
    return clip(words("{count} affected", count=count) + words(": ") + title, _LONGEST_TITLE)


def _cause(incident: Incident, roster: Roster, words: Words) -> str:
    event = incident.event
    if event.event == "monitoring_alert" and event.fields.get("alertname"):
        # Each member's summary names its own host.
        return as_text(event.fields["alertname"])
    shown = [
        entry
        for entry in roster.named.values()
        if entry.cause and event.cause.startswith(entry.cause.removesuffix("…"))
    ]
    if incident.is_live and shown and all(entry.is_over for entry in shown):
        live_causes = (entry.cause for entry in roster.largest_first if entry.cause and not entry.is_over)
        return words.message(next(live_causes, event.cause))
    return cause_with_facts(words.event(event), words)


def list_of(incident: Incident, words: Words, link: str | None, *, names_all: bool) -> list[Block]:
    """The largest have a line each. Without `names_all`, only criticals are named beyond those."""
    roster = incident.roster
    if roster is None:
        return []
    entries = roster.largest_first
    listed, others = entries[:_MOST_LINES], entries[_MOST_LINES:]
    blocks: list[Block] = [Bullets([_line(entry, incident, roster, words) for entry in listed])]
    named = _that_fit([entry for entry in others if names_all or entry.is_critical], listed)
    if named:
        spans: list[Span] = [Text(words("Also") + words(": "))]
        for entry in named:
            spans += [Code(entry.name, _LONGEST_NAME), Text(f" ×{entry.count}" + ("." if entry is named[-1] else ", "))]
        blocks.append(Paragraph(tuple(spans)))
    if more := len(others) - len(named) + roster.unnamed:
        blocks.append(Paragraph(_the_rest(more, incident, words, link)))
    return blocks


def _line(entry: Affected, incident: Incident, roster: Roster, words: Words) -> Line:
    spans: list[Span] = [Text(f"×{entry.count}", "strong"), Text(" "), Code(entry.name, _LONGEST_NAME)]
    if entry.is_critical and not all(other.is_critical for other in roster.named.values()):
        spans += [Text(" "), Text(words("Critical"), "strong")]
    if entry.is_over and incident.is_live:
        spans += [Text(" "), Text(words("over"), "emphasis")]
    shown_cause = words.event(incident.event).cause
    is_in_the_title = _cause(incident, roster, words).endswith(shown_cause) and len(roster.names) > 1
    is_in_the_title = is_in_the_title and incident.event.cause.startswith(entry.cause.removesuffix("…"))
    if entry.cause and incident.rule.details and not is_in_the_title:
        spans += [Text(" — "), Code(words.message(entry.cause))]
    return tuple(spans)


def _that_fit(entries: list[Affected], listed: list[Affected]) -> list[Affected]:
    seen, room, fitting = {entry.name for entry in listed}, _ROOM_FOR_OTHER_NAMES, []
    for entry in entries:
        if entry.name not in seen and room > 0:
            seen.add(entry.name)
            room -= min(len(entry.name), _LONGEST_NAME) + len("`` ×1, ")
            fitting.append(entry)
    return fitting


def _the_rest(more: int, incident: Incident, words: Words, link: str | None) -> Line:
    if link:
        return (Link(words("And {count} more.", count=more), link),)
    command = Code(f"notif-router explain {incident.id}")
    return words.line("And {count} more. {command} lists them.", count=more, command=command)
