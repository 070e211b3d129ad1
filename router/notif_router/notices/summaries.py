"""The title and the text of a summary."""

from notif_router.model.posts.notice import Block, Bullets, Code, Line, Paragraph, Text
from notif_router.model.posts.summary import Summary, SummaryLine, most_telling
from notif_router.notices.affected import is_said_by_title
from notif_router.notices.headline import headline
from notif_router.notices.words import Words
from notif_router.support.phrases import Phrase

_LONGEST_NAMES = 1000


def summary_title(summary: Summary, words: Words) -> str:
    if summary.of_criticals:
        return words.counted("{count} more critical alert", "{count} more critical alerts", summary.incidents)
    if summary.reason == "budget":
        more = words.counted("{count} more incident", "{count} more incidents", summary.incidents)
        return words("{more}, summed up to keep this channel readable", more=more)
    ends = {"inhibit": words("The cause is over"), "silence": words("Silence ended")}
    held = words.counted("{count} event held", "{count} events held", summary.events)
    return words.labelled(ends.get(summary.reason, words("Quiet hours ended")), held)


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
    if line.ended:
        bullet += (Text(" · " + words("went quiet" if line.ended == "quiet" else line.ended)),)
    if summary.reason == "budget":
        return (*bullet, Text(f" · {line.id}"))
    return bullet


def _the_rest(summary: Summary, named: int, events: int, words: Words) -> Line:
    if summary.reason != "budget":
        return words.line(Phrase.counted("And {count} other event.", "And {count} other events.", events))
    more = {"incidents": summary.incidents - named, "events": counted_events(events)}
    return words.line("And {incidents} more ({events}). `notif-router incidents` lists them.", **more)


def counted_events(count: int) -> Phrase:
    return Phrase.counted("{count:number} event", "{count:number} events", count)
