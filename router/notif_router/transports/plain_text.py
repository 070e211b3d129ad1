"""A notice as plain text."""

from collections.abc import Callable

from notif_router.causes.reader import excerpt
from notif_router.model.posts.notice import (
    Block,
    Bullets,
    Code,
    CodeBlock,
    FilledTemplate,
    Line,
    Link,
    Notice,
    Paragraph,
    Span,
    Text,
)
from notif_router.support.display import printable
from notif_router.support.text import clip, one_line

_LONGEST_TITLE = 240
_LONGEST_MESSAGE = 15_000


def title_of(notice: Notice) -> str:
    """One line, so it can start no header of a mail or of a request."""
    first_line = (notice.markdown or "").strip().partition("\n")[0].lstrip("# ")
    return clip(one_line(printable(notice.title or first_line)), _LONGEST_TITLE)


def text_of(notice: Notice, *, foreign: Callable[[str], str] = str, longest_block: int = _LONGEST_MESSAGE) -> str:
    """`foreign` is applied to all that is not our own, and may make it inert for a service that reads markup."""
    if notice.markdown is not None:
        return foreign(clip(printable(notice.markdown), _LONGEST_MESSAGE))
    paragraphs = [_of_block(block, foreign, longest_block) for block in notice.blocks]
    if notice.incident_link and not any(notice.incident_link in paragraph for paragraph in paragraphs):
        paragraphs.append(notice.incident_link)
    fields = [f"{foreign(label)}: {foreign(value)}" for label, value in fields_of(notice).items()]
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(fields), notice.footer]))


def fields_of(notice: Notice) -> dict[str, str]:
    return {one_line(printable(label)): _of_span(value, str) for label, value in notice.fields}


def _of_block(block: Block, foreign: Callable[[str], str], longest: int) -> str:
    match block:
        case Paragraph(line):
            return _of_line(line, foreign)
        case Bullets(lines):
            return "\n".join(f"- {_of_line(line, foreign)}" for line in lines)
        case CodeBlock(text, limit):
            return foreign(excerpt(printable(text).strip("\n"), min(limit, longest)))


def _of_line(line: Line, foreign: Callable[[str], str]) -> str:
    return "".join(_of_span(span, foreign) for span in line)


def _of_span(span: Span, foreign: Callable[[str], str]) -> str:
    match span:
        case Text(text, _):
            return text
        case Code(text, limit):
            return foreign(clip(one_line(printable(text)), limit))
        case Link(label, url):
            return f"{label}: {url}"
        case FilledTemplate(pieces, limit):
            # The operator's "@" must not join an event's value to make a mention, so the whole is foreign.
            return foreign(clip(printable("".join(pieces)), limit))
