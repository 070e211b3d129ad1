"""Read the last trace of Node, Java, .NET, Go, Ruby, PHP or Rust in a text. Each reader gives None for the others'."""

import re
from collections.abc import Callable, Sequence

from notif_router.causes import Cause
from notif_router.causes.lines import EXCEPTION, chained, the_point

_LONGEST_HEADER = 25

_AT_FRAME = re.compile(r"\s+(?:at|à) (?:async )?([^\s(]+)")
_LINK = re.compile(r"(?:Caused by: |\s*\[cause\]: \[?| ?---> (?:\(Inner Exception #\d+\) )?)(.+)")
_BETWEEN_FRAMES = re.compile(r"\s|$|--- |[}\]]")
_GO_HEADER = re.compile(r"(?:^(?:panic|fatal error): |\bpanic serving \S+ )")
GOROUTINE = re.compile(r"goroutine \d+ .*\[.*\]:$")
GO_FRAME = re.compile(r"(?:created by )?([\w./*()\[\]{}-]+?)(?:\([^()]*\)| in goroutine \d+)$|created by ")
_RUBY_HEADER = re.compile(r"(\S+?):\d+:in [`'](.+?)': (.*) \(([\w:]+)\)$")
RAILS_HEADER = re.compile(r"^(?:\[[\w-]+\] )?([A-Z][\w:]+) \((.*)\):$")
RAILS_FRAME = re.compile(r"(?:\[[\w-]+\] )?(?:\S+ \([\w.]+\) )?\S+:\d+:in [`'](.*)'$")
_PHP_HEADER = re.compile(r"(?:Fatal error: +Uncaught |^Next )(.+?)(?: in (\S+):\d+)?$")
_PHP_FRAME = re.compile(r"(?:PHP )?(?:#\d+ |Stack trace:|Next |\s|$)")
_RUST_HEADER = re.compile(r"thread '.*?'(?: \(\d+\))? panicked at (?:'(.*)', )?(\S+?):\d+:\d+:?$")
_RUST_FOOTER = re.compile(r"note: |[Ss]tack backtrace:|\s|$")


def _read_at_frames(lines: Sequence[str]) -> Cause | None:
    """Node, Java and .NET print the outermost exception first, and frames that start with "at"."""
    frames = [index for index, line in enumerate(lines) if _AT_FRAME.match(line)]
    start = _header_of(lines, frames) if frames else None
    if start is None:
        return None
    end = _end_of(lines, frames[-1], lambda line: bool(_BETWEEN_FRAMES.match(line) or _LINK.match(line)))
    root, words = start, lines[start]
    for index in range(start + 1, end):
        if link := _LINK.match(lines[index]):
            root, words = index, link[1]
        elif "AggregateError" in words and EXCEPTION.match(lines[index].lstrip()):
            root, words = index, lines[index].lstrip()
    frame = next((index for index in frames if index > root), None)
    outer = lines[start].partition(" ---> ")[0]
    said = "\n".join((words.rpartition(" ---> ")[2].rstrip("]{ "), *lines[root + 1 : frame or root]))
    place = _match(_AT_FRAME, lines[frame])[1] if frame else ""
    return _cause(said, outer if outer != words else "", place, start, end)


def _header_of(lines: Sequence[str], frames: list[int]) -> int | None:
    """Go up through the frames, past each link of the chain, to the line that they all belong to."""
    for previous, frame in reversed(list(zip([-1, *frames], frames, strict=False))):
        gap = range(max(previous + 1, frame - _LONGEST_HEADER), frame)
        is_link = any(lines[index].startswith(("Caused by: ", "Emitted 'error' event")) for index in gap)
        if previous >= 0 and (is_link or all(_BETWEEN_FRAMES.match(lines[index]) for index in gap)):
            continue
        named = [index for index in gap if EXCEPTION.match(lines[index])]
        return max(named or [index for index in gap if lines[index]], default=None)
    return None


def _read_go(lines: Sequence[str]) -> Cause | None:
    start = _last(lines, _GO_HEADER.search)
    if start is None:
        return None
    dump = next((index for index in range(start, len(lines)) if GOROUTINE.match(lines[index])), None)
    if dump is None:
        return None
    end = _end_of(lines, dump, lambda line: not line[:1].strip() or bool(GOROUTINE.match(line) or GO_FRAME.match(line)))
    functions = (frame[1] for line in lines[dump:end] if (frame := GO_FRAME.match(line)) and frame[1])
    place = next((name for name in functions if not name.startswith(("runtime", "panic"))), "")
    return _cause(lines[start].removesuffix(" [recovered]"), "", place, start, end)


def _read_ruby(lines: Sequence[str]) -> Cause | None:
    """Ruby prints an exception's cause below it."""
    last = _last(lines, _RUBY_HEADER.match)
    if last is None:
        return None
    start = last
    for index in range(last - 1, -1, -1):
        if _RUBY_HEADER.match(lines[index]):
            start = index
        elif not lines[index].startswith("\t"):
            break
    root, outer = _match(_RUBY_HEADER, lines[last]), _match(_RUBY_HEADER, lines[start])
    # A message of several lines stands between the header and the frames.
    below = range(last, min(last + _LONGEST_HEADER, len(lines)))
    first_frame = next((index for index in below if lines[index].startswith("\tfrom ")), last)
    end = _end_of(lines, first_frame, lambda line: not line[:1].strip())
    return _cause(f"{root[4]}: {root[3]}", f"{outer[4]}: {outer[3]}", root[2], start, end)


def _read_rails(lines: Sequence[str]) -> Cause | None:
    start = _last(lines, RAILS_HEADER.search)
    if start is None:
        return None
    end = _end_of(lines, start, lambda line: not line or RAILS_FRAME.match(line))
    frames = [frame[1] for line in lines[start:end] if (frame := RAILS_FRAME.match(line))]
    header = RAILS_HEADER.search(lines[start])
    if not (frames and header):
        return None
    return _cause(f"{header[1]}: {header[2]}", "", frames[0], start, end)


def _read_php(lines: Sequence[str]) -> Cause | None:
    """PHP prints the root first, and each exception that wraps it after "Next"."""
    start = _last(lines, lambda line: "Fatal error" in line and _PHP_HEADER.search(line))
    if start is None:
        return None
    end = _end_of(lines, start, _PHP_FRAME.match)
    headers = [header for line in lines[start:end] if (header := _PHP_HEADER.search(line))]
    return _cause(headers[0][1], headers[-1][1], headers[0][2] or "", start, end)


def _read_rust_panic(lines: Sequence[str]) -> Cause | None:
    start = _last(lines, _RUST_HEADER.match)
    if start is None:
        return None
    quoted, place = _match(_RUST_HEADER, lines[start]).groups()
    last = start if quoted else min(start + 1, len(lines) - 1)
    return _cause(quoted or lines[last], "", place, start, _end_of(lines, last, _RUST_FOOTER.match))


def _read_rust_error(lines: Sequence[str]) -> Cause | None:
    """An error that `main` returns: its causes are listed below it, the root last."""
    heading = _last(lines, "Caused by:".__eq__)
    if not heading:
        return None
    start = _last(lines[:heading], bool) or 0
    listed = lines[heading + 1 : _end_of(lines, heading, lambda line: line.startswith(" "))]
    if not listed:
        return None
    root = re.sub(r"^ +(?:\d+: )?", "", listed[-1])
    return _cause(root, lines[start], "", start, _end_of(lines, heading, _RUST_FOOTER.match))


# Of two that end on the same line, the first wins. A Rust backtrace has "at" frames too.
READERS = (_read_rust_panic, _read_rust_error, _read_go, _read_ruby, _read_rails, _read_php, _read_at_frames)


def _cause(root: str, outer: str, place: str, start: int, end: int) -> Cause:
    line = chained(the_point(root), the_point(outer))
    said = "\n".join(dict.fromkeys(filter(None, (root.strip(), outer))))
    # Java names the thread, which varies.
    identity = "\n".join((the_point(root), root.strip().partition("\n")[2], the_point(outer), place))
    return Cause(line, said, identity, start, end, is_trace=True)


def _last(lines: Sequence[str], test: Callable[[str], object]) -> int | None:
    return next((index for index in reversed(range(len(lines))) if test(lines[index])), None)


def _end_of(lines: Sequence[str], index: int, goes_on: Callable[[str], object]) -> int:
    return next((end for end in range(index + 1, len(lines)) if not goes_on(lines[end])), len(lines))


def _match(pattern: re.Pattern[str], line: str) -> re.Match[str]:
    found = pattern.match(line)
    assert found is not None
    return found
