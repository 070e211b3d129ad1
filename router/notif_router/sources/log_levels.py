"""What a watch with no patterns reports: the errors and the tracebacks of an ordinary log."""

import re

from notif_router.causes.python_traces import HEADER
from notif_router.causes.structured import read_entry
from notif_router.sources import Arguments
from notif_router.sources.log_traces import without_prefix

# The first such word is the line's level. A later one is part of its message.
_LEVEL = re.compile(r"(?<![\w./])(DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL)\b(?![./]\w)[\s\]:|-]*")
_LEVEL_WITHIN = 80
_SEVERITIES = {"ERROR": None, "CRITICAL": "critical", "FATAL": "critical"}


def failure_in(text: str) -> Arguments | None:
    line = without_prefix(text)
    if line == HEADER:
        return {"event": "app_error", "message": ""}
    if (entry := read_entry(line)) and entry.is_error is not None:
        return {"event": "app_error", "message": line} if entry.is_error else None
    level = _LEVEL.search(line)
    if level is None or level.start() > _LEVEL_WITHIN or level[1] not in _SEVERITIES or line[0].isspace():
        return None
    return {"event": "app_error", "message": line[level.end() :] or line, "severity": _SEVERITIES[level[1]]}
