"""Read the last Python traceback in a text, with its chain."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from notif_router.causes import Cause
from notif_router.causes.lines import EXCEPTION, Weight, chained, the_point, weight_of

HEADER = "Traceback (most recent call last):"
RAISED_FROM = "The above exception was the direct cause"
RAISED_WHILE_HANDLING = "During handling of the above exception"

_FRAME = re.compile(r' +(?:\| +)?File "([^"]+)", line \d+(?:, in (\S+))?')
_GUTTER = re.compile(r"^ +[|+](?: |$|[-+]+.*)")
_GROUP = re.compile(r"\(\d+ sub-exceptions?\)$")
_ANNOUNCES_MORE = re.compile(r"(?i)[:{\[(,]$|validation error|failed|^[\w.]+$")
_NAME = re.compile(r"[A-Za-z_][\w.]*(?::|$)")


class _Link(NamedTuple):
    text: str
    # How the next exception in the chain came of it.
    leads_on_by: str


def read(lines: Sequence[str]) -> Cause | None:
    frames = [index for index, line in enumerate(lines) if 'File "' in line and _FRAME.match(line)]
    frames = frames or [index for index, line in enumerate(lines) if _GUTTER.match(line) and _GROUP.search(line)]
    if not frames:
        return None
    bare = [_GUTTER.sub("", line) for line in lines]
    start, end = _start_of_chain(lines, frames[-1]), _end_of_chain(lines, frames[-1])
    links = _links(bare[start:end])
    if not links:
        return None
    root = _root(links)
    if root is links[-1] and len(links) > 1:
        # It was raised while another was handled, which may or may not be why.
        line = chained(the_point(root.text), the_point(links[0].text))
    else:
        line = chained(the_point(root.text), the_point(links[-1].text))
    # A wrapper often names the host that its cause does not.
    said = "\n".join(dict.fromkeys((root.text, links[-1].text)))
    return Cause(line, said, _identity(lines[start:end], frames[-1] - start), start, end, is_trace=True)


def _start_of_chain(lines: Sequence[str], last_frame: int) -> int:
    start = _start_of_block(lines, last_frame)
    while (above := _line_above(lines, start)) and lines[above].startswith((RAISED_FROM, RAISED_WHILE_HANDLING)):
        start = _start_of_exception(lines, _line_above(lines, above))
    return start


def _start_of_block(lines: Sequence[str], index: int) -> int:
    while index > 0 and lines[index - 1].startswith(" "):
        index -= 1
    return index - 1 if index > 0 and lines[index - 1].endswith(HEADER) else index


def _start_of_exception(lines: Sequence[str], last_line: int) -> int:
    """Its text may have several lines. One that was never raised has no frames."""
    for index in range(last_line, -1, -1):
        if _FRAME.match(lines[index]):
            return _start_of_block(lines, index)
        if lines[index].startswith((RAISED_FROM, RAISED_WHILE_HANDLING)):
            break
        if EXCEPTION.match(lines[index]) and not lines[index - 1].startswith(" "):
            return index
    return last_line


def _line_above(lines: Sequence[str], index: int) -> int:
    return next((above for above in range(index - 1, -1, -1) if lines[above]), 0)


def _end_of_chain(lines: Sequence[str], last_frame: int) -> int:
    end = last_frame
    while end < len(lines) and lines[end].startswith(" "):
        end += 1
    if _GUTTER.match(lines[last_frame]):
        return end
    # The exception's text goes on until something else is logged.
    for index in range(end + 1, len(lines)):
        line = lines[index]
        if line and not line[0].isspace() and weight_of(line) in (Weight.ERROR, Weight.CHATTER):
            return index
        if index == end + 1 and line[:1].strip() and not _goes_on(lines[end], line):
            return index
    return len(lines)


def _goes_on(exception: str, line: str) -> bool:
    """Whether the line below an exception is more of its text, and not the next thing that the program printed."""
    if _ANNOUNCES_MORE.search(exception) or line.startswith(("[", "{", "(", "-", "*")):
        return True
    return weight_of(line) == Weight.FOOTER


def _links(lines: Sequence[str]) -> list[_Link]:
    """The exceptions, oldest first. Of a group, the first member: its own line only counts them."""
    links: list[_Link] = []
    text: list[str] = []
    is_in_group = False
    for line in lines:
        if line.startswith((RAISED_FROM, RAISED_WHILE_HANDLING)):
            links.append(_Link("\n".join(text).strip(), line))
            text = []
        elif _GROUP.search(line):
            links, text, is_in_group = [], [], True
        elif is_in_group and text:
            break
        elif text or EXCEPTION.match(line) or _NAME.match(line):
            text.append(line)
    links.append(_Link("\n".join(text).strip(), ""))
    return [link for link in links if link.text]


def _root(links: list[_Link]) -> _Link:
    """An exception that was handled is a cause only if the last one quotes it."""
    root = links[-1]
    for link in reversed(links[:-1]):
        words = link.text.partition(": ")[2]
        if not link.leads_on_by.startswith(RAISED_FROM) and not (len(words) > 10 and words in links[-1].text):
            break
        root = link
    return root


def _identity(lines: Sequence[str], last_frame: int) -> str:
    """The exceptions, and the function that raised the last."""
    frame = _FRAME.match(lines[last_frame])
    if frame is None:
        return "\n".join(lines)
    said = [HEADER if line.endswith(HEADER) else line for line in lines[:last_frame] if not line.startswith(" ")]
    return "\n".join((*said, frame[1].rpartition("/")[2], frame[2] or "", *lines[last_frame + 1 :]))
