"""The title and the text of a summary."""

from notif_router.model.posts.notice import Block, Bullets, Code, Line, Paragraph, Text
from notif_router.model.posts.summary import Summary, SummaryLine, most_telling
from notif_router.notices.affected import is_said_by_title
from notif_router.notices.headline import headline
from notif_router.notices.words import Words

_LONGEST_NAMES = 1000


def summary_title(summary: Summary, words: Words) -> str:
    if summary.of_criticals:
        return words("{count} more critical alert{s}", count=summary.incidents)
    if summary.reason == "budget":
        return words("{incidents} more incident{s}, over this channel’s budget", incidents=summary.incidents)
    if summary.reason == "inhibit":
        return words("The cause is over: {events} event{s} held", events=summary.events)
    if summary.reason == "silence":
        return words("Silence ended: {events} event{s} held", events=summary.events)
    return words("Quiet hours ended: {events} event{s} held", events=summary.events)


def summary_blocks(summary: Summary, words: Words) -> list[Block]:
    named = list(summary.lines) if summary.of_criticals else most_telling(summary.lines)
    blocks: list[Block] = []
    if summary.note:
        blocks.append(Paragraph((Code(summary.note, 300),)))
    blocks.append(Bullets([_bullet(summary, line, words) for line in named]))
    if other_events := summary.events - sum(line.count for line in named):
        blocks.append(Paragraph(_the_rest(summary, len(named), other_events, words)))
    return blocks


def _bullet(summary: Summary, line: SummaryLine, words: Words) -> Line:
    title = headline(line.event, line.destination.rule, words, line.count)
    bullet: Line = Text(f"×{line.count}", "strong"), Text(" "), Code(title, 120 if summary.of_criticals else 160)
    if not all(is_said_by_title(name, line.event) for name in line.names):
        bullet += Text(" · "), Code(", ".join(line.names), _LONGEST_NAMES)
    if summary.reason == "budget":
        return (*bullet, Text(f" · {line.id}"))
    return bullet


def _the_rest(summary: Summary, named: int, events: int, words: Words) -> Line:
    if summary.reason != "budget":
        return words.line("And {events} other event{s}.", events=events)
    return words.line(
        "And {incidents} more ({events} event{s}). `notif-router incidents` lists them.",
        incidents=summary.incidents - named,
        events=events,
    )
