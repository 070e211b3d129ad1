"""Shorten a trace by its frames. Those of libraries go first, since the fault is seldom in them."""

import re
from itertools import groupby

_LEFT_OUT = "    […]"
_FRAMES_KEPT = 8
_PYTHON_FRAME = re.compile(r'[ |]*File "')
_OF_A_LIBRARY = re.compile(
    r"(?:site|dist)-packages[/\\]|[/\\][Ll]ib[/\\]python3|<frozen |node_modules[/\\]|[( ]node:|/gems/|/vendor/"
    r"|/pkg/mod/|/go/src/|/rustc/|\.cargo/registry"
    r"|^\s+at (?:java|javax|jakarta|jdk|sun|kotlin|scala"
    r"|org\.(?:apache|springframework|hibernate)|io\.netty|System|Microsoft)[./]"
)


def without_libraries(lines: list[str]) -> list[str]:
    """The two ends of each stack stay, since one of them is where the error was raised."""
    kept: list[str] = []
    for is_a_stack, part in groupby(lines, key=_is_of_a_frame):
        frames = _frames(list(part))
        if not is_a_stack or len(frames) <= 2:
            kept += [line for frame in frames for line in frame]
            continue
        kept += frames[0]
        for is_foreign, some in groupby(frames[1:-1], key=lambda frame: bool(_OF_A_LIBRARY.search(frame[0]))):
            kept += [_LEFT_OUT] if is_foreign else [line for frame in some for line in frame]
        kept += frames[-1]
    return kept


def without_the_middle(lines: list[str]) -> list[str]:
    kept: list[str] = []
    for is_a_stack, part in groupby(lines, key=_is_of_a_frame):
        run = list(part)
        if is_a_stack and len(run) > 3 * _FRAMES_KEPT:
            run[_FRAMES_KEPT:-_FRAMES_KEPT] = [_LEFT_OUT]
        kept += run
    return kept


def _is_of_a_frame(line: str) -> bool:
    # PHP numbers its frames, and does not indent them.
    return line[:1].isspace() or re.match(r"#\d+ ", line) is not None


def _frames(lines: list[str]) -> list[list[str]]:
    """Python's have their source on the lines that follow."""
    frames: list[list[str]] = []
    for line in lines:
        if frames and _PYTHON_FRAME.match(frames[-1][0]) and not _PYTHON_FRAME.match(line):
            frames[-1].append(line)
        else:
            frames.append([line])
    return frames
