"""The layouts of Hermes's lines: a record of its logger, or a status that it prints on its console."""

import hashlib
import re
from typing import NamedTuple

from notif_router.sources.logs.traces import without_prefix

_LOGGER = r"(?:(?:agent|cron|gateway)\.[\w.]+|run_agent)"
_LEVEL_AND_SESSION = r"(?P<level>INFO|WARNING|ERROR|CRITICAL)(?: \[(?P<session>[^\]]{1,200})\])?"
_SUBAGENT = r"(?:\[subagent-\d+\] ?)?"
# Each is matched from the start of the line, so that a user or a model who quotes a failure raises no alert.
_LAYOUTS = (
    # The log files have a date and a time. The gateway's stderr has neither.
    re.compile(rf"(?:[\d-]{{10}} [\d:,.]{{8,15}} )?{_LEVEL_AND_SESSION} +{_LOGGER}: {_SUBAGENT}"),
    # This is the console under --verbose.
    re.compile(rf"[\d:]{{8}} - {_LOGGER} - {_LEVEL_AND_SESSION} - {_SUBAGENT}"),
    # A status opens with a symbol, which is kept. Only the line that names the provider is indented.
    re.compile(rf"{_SUBAGENT}(?=[❌⚠⏳🔁]|   🔌)"),
)
# Only Hermes writes these. Its log has errors that it mends itself, and its console has what people and models wrote.
_ONLY_HERMES = re.compile(
    r"Initializing agent\.\.\."
    r"|.{0,250}?\b(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b.{0,210}? (?:run_agent|model_tools|hermes\w*[\w.]*"
    r"|gateway\.(?:run|platforms[\w.]*)|cron\.scheduler|tools\.(?:\w+_tools?|registry)"
    r"|agent\.(?:conversation_loop|turn_\w+|auxiliary_client|context_compressor|tool_executor|credential_pool"
    r"|chat_completion_helpers|message_sanitization|stream_diag)): "
)
_MOST_WORDS_IN_A_NAME = 3


class Said(NamedTuple):
    text: str
    session: str | None


def said_by_hermes(line: str) -> Said | None:
    """What Hermes itself says in this line, without the time, the level and the logger."""
    line = without_prefix(line)
    for layout in _LAYOUTS:
        found = layout.match(line)
        if found is None:
            continue
        text, record = line[found.end() :], found.groupdict()
        # At this level, only the summary of a turn can tell of a failure.
        if record.get("level") == "INFO" and not text.startswith("Turn ended: "):
            return None
        return Said(text, record.get("session"))
    return None


def shows_that_it_is_hermes(line: str, *, in_a_log_with_levels: bool) -> bool:
    """Its console opens with the query and has no levels. An ordinary log may quote a query too."""
    line = without_prefix(line)
    return bool(_ONLY_HERMES.match(line)) or (line.startswith("Query: ") and not in_a_log_with_levels)


def job_label(name: str) -> str:
    """A job's name if it is short, or else a digest of it. Hermes names an unnamed job after its prompt."""
    if len(name.split()) <= _MOST_WORDS_IN_A_NAME:
        return name
    return "job-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
