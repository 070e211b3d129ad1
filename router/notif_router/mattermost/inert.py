"""Make an event's text show as text: it pings nobody, loads no image and cannot leave its place."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from notif_router.support.text import COLOUR_CODE, clip, encodable, one_line, shorten

_BREAK = "\u200b"
_COLOUR_CODE = re.compile(COLOUR_CODE)
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# Control characters, and those that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Mattermost resolves entities before it looks for mentions. "user@host" mentions nobody.
_MENTION = re.compile(rf"(?:@(?<![A-Za-z0-9]@)|&#0*64;|&#x0*40;|&commat;)(?!{_BREAK})", re.IGNORECASE)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_OPENS_MARKUP = re.compile(r"!(?=\[)|\](?=[(\[:])|<(?=[!@/A-Za-z])")
_LINK = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


def printable(text: str) -> str:
    if text.isprintable():
        return text
    text = _LINE_BREAK.sub("\n", _COLOUR_CODE.sub("", text))
    return encodable(_UNPRINTABLE.sub("", text))


def code_block(text: str, limit: int) -> str:
    """To be placed at the start of the text or after a blank line."""
    body = _short_backtick_runs(shorten(printable(text).strip("\n"), limit))
    fence = "`" * max(3, _longest_backtick_run(body) + 1)
    return f"{fence}\n{body}\n{fence}"


def code_span(text: str, limit: int = 200) -> str:
    body = _short_backtick_runs(clip(one_line(printable(text)), limit)) or " "
    ticks = "`" * (_longest_backtick_run(body) + 1)
    return f"{ticks} {body} {ticks}" if len(ticks) > 1 else f"`{body}`"


def prose(text: str) -> str:
    """One line, to stand among the operator's own Markdown."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(printable(text)))
    # A bare address is left unlinked, since a link would swallow the backslashes and could be previewed.
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=\bwww)(?=\.)", _BREAK, escaped.replace("@", "@" + _BREAK))


def plain(text: str, limit: int = 200) -> str:
    """One line for a title, a footer or a push notification, where a backslash would show as such."""
    line = _MENTION.sub("@" + _BREAK, clip(one_line(printable(text)), limit)).replace("`", "'")
    return _OPENS_MARKUP.sub(r"\g<0>" + _BREAK, line)


def markdown(text: str, limit: int) -> str:
    """The author's Markdown, less its mentions and images. Code is no exception: parsers differ on it."""
    tamed = _MENTION.sub("@" + _BREAK, printable(text))
    return clip(re.sub(r"(?i)(?<=!)(?=\[)|(?<=<)(?=[!@]|img)", _BREAK, tamed), limit)


def link(value: object) -> str | None:
    """An http or https address, with nothing in it that could end a Markdown link."""
    if not isinstance(value, str) or len(value) > 2000 or not _LINK.fullmatch(value.strip()):
        return None
    # A user name or a masked password would make the link fail.
    address = re.sub(r"(?<=://)[^/]*@", "", printable(value.strip()), count=1)
    return quote(address, safe=":/?#&=%+,;~")


def fill(pieces: Sequence[str], limit: int) -> str:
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
        return markdown(value, len(value) * 2).replace("`", "ˋ").replace("~~~", "˜˜˜")
    # The operator's "@" or "!" must not join the value to make a mention or an image.
    guard = _BREAK if line.endswith(("@", "!", "\\", "&", "<")) else ""
    if len(re.findall("`+", line)) % 2:
        return guard + markdown(one_line(value), len(value) * 2).replace("`", "ˋ")
    if re.search(r"(?:\]\(|https?://)[^\s)]*$", line):
        return (link(value) or "#") if line.endswith("](") else quote(printable(value), safe="/")
    return guard + "\n".join(filter(None, map(prose, printable(value).split("\n"))))


def _open_fence(text: str) -> str:
    fence = ""
    for line in text.split("\n"):
        if found := _FENCE.match(line):
            if not fence and not (found[1][0] == "`" and "`" in line[found.end() :]):
                fence = found[1]
            elif fence and found[1].startswith(fence) and not line[found.end() :].strip():
                fence = ""
    return fence


def safe_from_slack_rewriting(text: str, *, in_attachment: bool) -> str:
    """A webhook turns <!channel> into a mention and <a|b> into a link, even in code and across lines."""
    if "<" not in text:
        return text
    text = re.sub(r"<(?=[!@])", "<" + _BREAK, text)
    parts = [text] if in_attachment else text.split("\n")
    return "\n".join(map(_without_enclosed_pipes, parts))


def _without_enclosed_pipes(text: str) -> str:
    start, end = text.find("<"), text.rfind(">")
    return text[:start] + text[start:end].replace("|", "¦") + text[end:] if 0 <= start < end else text


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0) if "`" in text else 0


def _short_backtick_runs(text: str) -> str:
    """Keeps fences short: a thousand backticks would otherwise triple in size."""
    return re.sub("`{10}(?=`)", "`" * 10 + _BREAK, text) if "`" in text else text
