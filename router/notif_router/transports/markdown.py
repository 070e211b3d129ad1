"""A notice in Markdown. An event's text stays text: it pings nobody, loads no image and cannot leave its place."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from notif_router.causes.reader import excerpt
from notif_router.model.posts.notice import (
    Block,
    Bullets,
    Code,
    CodeBlock,
    FilledTemplate,
    Line,
    Link,
    Paragraph,
    Span,
    Text,
)
from notif_router.support.display import printable, web_address
from notif_router.support.text import clip, one_line

# A space of no width. It breaks a mention or a link, and does not show.
BREAK = "\u200b"
# Mattermost resolves entities before it looks for mentions. "user@host" mentions nobody.
_MENTION = re.compile(rf"(?:@(?<![A-Za-z0-9]@)|&#0*64;|&#x0*40;|&commat;)(?!{BREAK})", re.IGNORECASE)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_OPENS_MARKUP = re.compile(r"!(?=\[)|\](?=[(\[:])|<(?=[!@/A-Za-z])")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_STYLE_MARKS = {"plain": "", "strong": "**", "emphasis": "_"}


def of_blocks(blocks: Sequence[Block]) -> str:
    paragraphs = [_of_block(block) for block in blocks]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def of_span(span: Span) -> str:
    match span:
        case Text(text, style):
            return f"{_STYLE_MARKS[style]}{text}{_STYLE_MARKS[style]}"
        case Code(text, limit):
            return code_span(text, limit)
        case Link(label, url):
            return f"[{label}]({url})"
        case FilledTemplate(pieces, limit):
            return _fill(pieces, limit)


def _of_block(block: Block) -> str:
    match block:
        case Paragraph(line):
            return _of_line(line)
        case Bullets(lines):
            return "\n".join(f"- {_of_line(line)}" for line in lines)
        case CodeBlock(text, limit):
            return _code_block(text, limit)


def _of_line(line: Line) -> str:
    return "".join(map(of_span, line))


def _code_block(text: str, limit: int) -> str:
    """To be placed at the start of the text or after a blank line."""
    body = _short_backtick_runs(excerpt(printable(text).strip("\n"), limit))
    fence = "`" * max(3, _longest_backtick_run(body) + 1)
    return f"{fence}\n{body}\n{fence}"


def code_span(text: str, limit: int = 200) -> str:
    body = _short_backtick_runs(clip(one_line(printable(text)), limit)) or " "
    ticks = "`" * (_longest_backtick_run(body) + 1)
    return f"{ticks} {body} {ticks}" if len(ticks) > 1 else f"`{body}`"


def _prose(text: str) -> str:
    """One line, to stand among the operator's own Markdown."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(printable(text)))
    # A bare address is left unlinked, since a link would swallow the backslashes and could be previewed.
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=\bwww)(?=\.)", BREAK, escaped.replace("@", "@" + BREAK))


def plain(text: str, limit: int = 200) -> str:
    """One line for a title, a footer or a push notification, where a backslash would show as such."""
    line = _MENTION.sub("@" + BREAK, clip(one_line(printable(text)), limit)).replace("`", "'")
    return _OPENS_MARKUP.sub(r"\g<0>" + BREAK, line)


def tamed(text: str, limit: int) -> str:
    """The author's Markdown, less its mentions and images. Code is no exception: parsers differ on it."""
    unpinging = _MENTION.sub("@" + BREAK, printable(text))
    return clip(re.sub(r"(?i)(?<=!)(?=\[)|(?<=<)(?=[!@]|img)", BREAK, unpinging), limit)


def _fill(pieces: Sequence[str], limit: int) -> str:
    """Join a rendered template. Each of the event's pieces is made inert for the place where it stands."""
    text = ""
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            text += printable(piece)
        elif len(text) < limit:
            text += _for_its_place(clip(piece, limit // 2), text)
    # A cut inside a fence would turn the rest of the post into code, or code into Markdown.
    text = clip(text, limit)
    return f"{text}\n{fence}" if (fence := _open_fence(text)) else text


def _for_its_place(value: str, before: str) -> str:
    line = before.rpartition("\n")[2]
    if _open_fence(before) and not _FENCE.match(line):
        return tamed(value, len(value) * 2).replace("`", "ˋ").replace("~~~", "˜˜˜")
    # The operator's "@" or "!" must not join the value to make a mention or an image.
    guard = BREAK if line.endswith(("@", "!", "\\", "&", "<")) else ""
    if len(re.findall("`+", line)) % 2:
        return guard + tamed(one_line(value), len(value) * 2).replace("`", "ˋ")
    if re.search(r"(?:\]\(|https?://)[^\s)]*$", line):
        return (web_address(value) or "#") if line.endswith("](") else quote(printable(value), safe="/")
    return guard + "\n".join(filter(None, map(_prose, printable(value).split("\n"))))


def _open_fence(text: str) -> str:
    fence = ""
    for line in text.split("\n"):
        if found := _FENCE.match(line):
            if not fence and not (found[1][0] == "`" and "`" in line[found.end() :]):
                fence = found[1]
            elif fence and found[1].startswith(fence) and not line[found.end() :].strip():
                fence = ""
    return fence


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0) if "`" in text else 0


def _short_backtick_runs(text: str) -> str:
    """Keeps fences short: a thousand backticks would otherwise triple in size."""
    return re.sub("`{10}(?=`)", "`" * 10 + BREAK, text) if "`" in text else text
