"""Read a log line in JSON or logfmt."""

import json
import re
from typing import Any, NamedTuple

from notif_router.support.loose_json import as_dict

_MESSAGE_KEYS = ("msg", "message", "event", "@m", "@mt", "Message")
_ERROR_KEYS = ("err", "error", "exception", "cause", "reason", "detail", "error.message")
_TRACE_KEYS = ("stack", "stacktrace", "stack_trace", "traceback", "exc_info", "error.stack_trace", "@x", "Exception")
_CODE_KEYS = ("code", "status", "status_code", "statusCode")
_LEVEL_KEYS = ("level", "lvl", "severity", "levelname", "log.level", "@l")
# The numbers are pino's and Bunyan's.
_MILD_LEVELS = ("trace", "debug", "info", "information", "notice", "warn", "warning", "10", "20", "30", "40")
_PAIR = re.compile(r'(?<!\S)([\w.@-]{1,40})=(?:"((?:[^"\\]|\\.)*+)"|(\S*))')
_LOGFMT = re.compile(r"[\w.@-]{1,40}=")


class Entry(NamedTuple):
    # The message, then the error.
    text: str
    # A trace that it holds, or the error's whole text.
    trace: str
    codes: str
    # In lower case. It may be empty.
    level: str

    @property
    def is_error(self) -> bool:
        return bool(self.level) and self.level not in _MILD_LEVELS


def read_entry(line: str) -> Entry | None:
    """None for any other line, and for one that has neither a message nor an error."""
    record = _record_of(line)
    if not record:
        return None
    # Rust's tracing puts the message under "fields", and Loguru under "record".
    record = record | as_dict(record.get("fields")) | as_dict(record.get("record"))
    inner = [value for key in _ERROR_KEYS if isinstance(value := record.get(key), dict)]
    message = _first([record], _MESSAGE_KEYS)
    error = _first([record], _ERROR_KEYS) or _first(inner, _MESSAGE_KEYS)
    if not (message or error):
        return None
    level = _first([record, as_dict(record.get("log"))], _LEVEL_KEYS)
    level = (level or _first([as_dict(record.get("level"))], ("name",))).lower()
    trace = _first([record, *inner], _TRACE_KEYS) or error or message
    error = error.partition("\n")[0]
    text = message if error in message else ": ".join(filter(None, (message, error)))
    return Entry(text, trace, _first([record, *inner], _CODE_KEYS), level)


def _record_of(line: str) -> dict[str, Any]:
    if line.startswith("{"):
        try:
            return as_dict(json.loads(line))
        except (ValueError, RecursionError):
            return {}
    if _LOGFMT.match(line) and not _PAIR.sub("", line).strip():
        return {key: _unescaped(quoted) or bare for key, quoted, bare in _PAIR.findall(line)}
    return {}


def _unescaped(text: str) -> str:
    return text.replace('\\"', '"').replace("\\n", "\n").replace("\\t", "\t")


def _first(records: list[dict[str, Any]], keys: tuple[str, ...]) -> str:
    for record in records:
        for key in keys:
            value = record.get(key)
            if value and type(value) in (str, int):
                # JSON can spell a lone surrogate, which nothing could store.
                return str(value).encode(errors="replace").decode().strip()
    return ""
