"""Which lines of a log go on with the entry above them, because they are part of its trace."""

import re
from collections.abc import Sequence

from notif_router.causes.lines import EXCEPTION
from notif_router.causes.python_traces import HEADER, RAISED_FROM, RAISED_WHILE_HANDLING
from notif_router.causes.traces import GO_FRAME, GOROUTINE, RAILS_FRAME, RAILS_HEADER

_OPENS_A_TRACE = re.compile(
    r"(?:panic|fatal error): |thread '.*panicked at |(?:\[.{,40}\] )?(?:PHP )?Fatal error: +Uncaught "
    r"|\S+:\d+:in [`'].*\)$"
)
# Node begins with the place, the line of code and a caret under it.
_NODE_PLACE = re.compile(r"(?:\S+\.[cm]?[jt]s|node:\S+|\[eval\]):\d+$")
# What Compose and syslog put before each line.
_PREFIX = re.compile(r"[\w.-]+ +\|(?: |$)|(?:[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d )?[\w.-]+ [\w.-]+\[\d+\]:(?: |$)")
_INSIDE_A_TRACE = re.compile(
    r"\s|$|Caused by:|#\d+ |(?:PHP )?Stack trace:|Next \S+: |[}\]]$|--- End of |\[signal |note: run with"
    r"|[Ss]tack backtrace:|Node\.js v\d|Require stack:|- /|(?:DETAIL|HINT|LINE \d+): "
)
_CONNECTORS = (RAISED_FROM, RAISED_WHILE_HANDLING)


def without_prefix(line: str) -> str:
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def goes_on(entry: Sequence[str], line: str) -> bool:
    if _INSIDE_A_TRACE.match(line) or line.startswith(_CONNECTORS) or RAILS_FRAME.match(line):
        return True
    above = next((it for it in reversed(entry) if it), "")
    if _NODE_PLACE.match(above) or above.endswith("^") or line.endswith("^"):
        return True
    if above.startswith(_CONNECTORS) or ("panicked at" in above and above.endswith(":")):
        return True
    if GOROUTINE.match(line) or (GO_FRAME.match(line) and (above[:1] == "\t" or GOROUTINE.match(above))):
        return True
    # Python names its exception below the frames, and Ruby its cause.
    if _ends_in_python_frames(entry) or (above.startswith("\tfrom ") and ":in " in line):
        return True
    return _opens_a_trace(line) and _has_one_line(entry) and not _opens_a_trace(above)


def _opens_a_trace(line: str) -> bool:
    return line == HEADER or any(it.match(line) for it in (_OPENS_A_TRACE, EXCEPTION, _NODE_PLACE, RAILS_HEADER))


def _has_one_line(entry: Sequence[str]) -> bool:
    return not any(entry[1:])


def _ends_in_python_frames(entry: Sequence[str]) -> bool:
    for line in reversed(entry):
        if line.startswith('  File "'):
            return True
        if not line.startswith(" "):
            return False
    return False
