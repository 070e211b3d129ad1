"""What a watch with no patterns reports: the errors and the tracebacks of an ordinary log."""

import re

from notif_router.causes.python_traces import HEADER
from notif_router.causes.structured import read_entry
from notif_router.sources import Arguments
from notif_router.sources.logs.traces import without_prefix

# The first such word is the line's level. A later one is part of its message.
_LEVEL = re.compile(
    r"(?:(?<![\w./])(?<!\s0 )(?P<word>DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b"
    # Celery puts its process after the level, and structlog writes the level in lower case.
    r"(?:/[\w-]+\]|(?![./]\w))|\[(?P<padded>debug|info|warn|warning|error|critical|fatal) *\])[\s\]:|-]*"
)
_LEVEL_WITHIN = 80
_SEVERITIES = {"ERROR": None, "CRITICAL": "critical", "FATAL": "critical"}


def failure_in(text: str) -> Arguments | None:
    line = without_prefix(text)
    if line == HEADER:
        return {"event": "app_error", "message": ""}
    if (entry := read_entry(line)) and entry.level:
        severity = _SEVERITIES.get(entry.level.upper())
        return {"event": "app_error", "message": line, "severity": severity} if entry.is_error else None
    found = _LEVEL.search(line)
    if found is None or found.start() > _LEVEL_WITHIN or line[0].isspace():
        return None
    level = found["word"] or found["padded"].upper()
    if level not in _SEVERITIES:
        return None
    return {"event": "app_error", "message": line[found.end() :] or line, "severity": _SEVERITIES[level]}


def has_a_level(text: str) -> bool:
    return bool(_LEVEL.search(text, 0, 2 * _LEVEL_WITHIN))
