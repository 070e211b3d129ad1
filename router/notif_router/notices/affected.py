"""The title and the list of a notice that is about several cases."""

from notif_router.model.events import Event, as_text
from notif_router.model.incidents.snapshot import Affected, Snapshot
from notif_router.model.posts.notice import Block, Bullets, Code, Line, Link, Paragraph, Span, Text
from notif_router.model.posts.progress import Told
from notif_router.model.rule import StoredRule
from notif_router.notices.headline import cause_with_facts, headline, what_failed
from notif_router.notices.words import Words
from notif_router.support.display import printable
from notif_router.support.text import clip, one_line

_MOST_LINES = 20
_LONGEST_NAME = 80
_LONGEST_TITLE, _LONGEST_SHORT_TITLE = 200, 60
_ROOM_FOR_OTHER_NAMES = 3000


def title_of(thread: Snapshot, words: Words) -> str:
    """How many are affected, and the cause."""
    event, rule, cases = thread.event, thread.rule, len(thread.affected) + thread.unnamed
    title = headline(event, rule, words, thread.count)
    if cases == 1 or (rule.title and not thread.is_group):
        return title
    if len(thread.names) == 1:
        return words("{count} alike", count=cases) + f" — {title}"
    if not rule.title:
        title = one_line(printable(_cause(event, rule, words)))
    count = len(thread.names) + thread.unnamed
    return clip(words.labelled(words("{count} affected", count=count), title), _LONGEST_TITLE)


def short_title_of(thread: Snapshot, words: Words) -> str:
    """For a reply, which stands under the whole title. A phone shows it alone, so it still says what broke."""
    if len(thread.affected) > 1 or thread.rule.title or thread.event.event in ("app_error", "webhook_message"):
        return clip(title_of(thread, words), _LONGEST_SHORT_TITLE)
    return one_line(printable(what_failed(thread.event, thread.rule, words)))


def list_of(thread: Snapshot, words: Words, link: str | None, told: Told) -> list[Block]:
    """The largest have a line each, and before them any that are news. The others are named in a sentence."""
    if len(thread.affected) == 1:
        return []
    entries = thread.newest_first(told.revision) if len(thread.affected) > _MOST_LINES else list(thread.affected)
    listed, others = entries[:_MOST_LINES], entries[_MOST_LINES:]
    blocks: list[Block] = [Bullets(_lines(listed, thread, words))]
    named = _that_fit(others, listed)
    if named:
        spans: list[Span] = [Text(words("Also: "))]
        for entry in named:
            spans += [Code(entry.name, _LONGEST_NAME), Text(f" ×{entry.count}" + ("." if entry is named[-1] else ", "))]
        blocks.append(Paragraph(tuple(spans)))
    if more := len(others) - len(named) + thread.unnamed:
        blocks.append(Paragraph(_the_rest(more, thread, words, link)))
    return blocks


def place_of_the_only(thread: Snapshot) -> Code | None:
    """For a short post about one case, if its title does not say where."""
    (first, *others) = thread.affected
    return None if others or is_said_by_title(first.name, thread.event) else Code(first.name, _LONGEST_NAME)


def is_said_by_title(name: str, event: Event) -> bool:
    return name in (event.source, f"{event.fields.get('workflow')} ({event.source})")


def _cause(event: Event, rule: StoredRule, words: Words) -> str:
    if not rule.details:
        return event.event
    if event.event == "monitoring_alert" and event.fields.get("alertname"):
        # Each member's summary names its own host.
        return as_text(event.fields["alertname"])
    return cause_with_facts(event, words) or event.event


def _lines(entries: list[Affected], thread: Snapshot, words: Words) -> list[Line]:
    """Each cause is given once, and not at all if the title has it."""
    title_has_cause = len(thread.names) > 1 and thread.event.event != "monitoring_alert" and not thread.rule.title
    said, lines = {""}, []
    for entry in entries:
        spans: list[Span] = [Text(f"×{entry.count}", "strong"), Text(" "), Code(entry.name, _LONGEST_NAME)]
        if entry.is_critical and not all(other.is_critical for other in thread.affected):
            spans += [Text(" "), Text(words("Critical"), "strong")]
        if state := _state_apart(entry, thread, words):
            spans += [Text(" "), Text(state, "emphasis")]
        is_in_the_title = title_has_cause and thread.event.cause.startswith(entry.cause.removesuffix("…"))
        if entry.cause not in said and not is_in_the_title:
            spans += [Text(" — "), Code(words.show(entry.cause))]
        said.add(entry.cause)
        lines.append(tuple(spans))
    return lines


def _state_apart(entry: Affected, thread: Snapshot, words: Words) -> str:
    """Nothing where it is that of the whole."""
    if entry.ended == thread.ended:
        return words("acknowledged") if entry.is_acknowledged and thread.state == "open" else ""
    return words("went quiet") if entry.ended == "quiet" else words("over")


def _that_fit(entries: list[Affected], listed: list[Affected]) -> list[Affected]:
    seen, room, fitting = {entry.name for entry in listed}, _ROOM_FOR_OTHER_NAMES, []
    for entry in entries:
        if entry.name not in seen and room > 0:
            seen.add(entry.name)
            room -= min(len(entry.name), _LONGEST_NAME) + len("`` ×1, ")
            fitting.append(entry)
    return fitting


def _the_rest(more: int, thread: Snapshot, words: Words, link: str | None) -> Line:
    if link:
        return (Link(words("And {count} more.", count=more), link),)
    command = Code(f"notif-router explain {thread.id}")
    return words.line("And {count} more. {command} lists them.", count=more, command=command)
