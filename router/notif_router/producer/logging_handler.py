"""Turn a program's own error logs into events."""

import logging
import threading

from notif_router.producer import api
from notif_router.producer.reported import mark_reported, was_reported
from notif_router.producer.runs.context import current_mode
from notif_router.support.swallow import swallow

_OUR_LOGGERS = ("notif_router", "notif_workers")
_state = threading.local()


class LoggingHandler(logging.Handler):
    """Emits `event` for each record at or above `level`, with the logger's name as its `workflow`."""

    def __init__(self, level: int | str = logging.ERROR, *, event: str = "workflow_error", source: str | None = None):
        super().__init__(level)
        self._event = event
        self._source = source

    def handle(self, record: logging.LogRecord) -> bool:
        # Without the handler's lock: emit() is safe under threads, and one slow call must not queue the others.
        is_wanted = bool(self.filter(record))
        if is_wanted:
            self.emit(record)
        return is_wanted

    def emit(self, record: logging.LogRecord) -> None:
        # What is logged while we send, by us or by a library of ours, must not be sent in turn.
        is_ours = record.name.partition(".")[0] in _OUR_LOGGERS or str(record.threadName).startswith("notif-router")
        if is_ours or getattr(_state, "is_sending", False):
            return
        _state.is_sending = True
        try:
            with swallow("sending a log record"):
                self._send(record)
        finally:
            _state.is_sending = False

    def _send(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if current_mode() == "manual" or was_reported(error):
            return
        if error:
            mark_reported(error)
        message: object = record.msg
        with swallow("formatting a log record", foreign=True):
            message = record.getMessage()
        severity = _severity_of(record.levelno)
        workflow = None if record.name in ("root", "__main__") else record.name
        api.emit(self._event, message, source=self._source, severity=severity, error=error, workflow=workflow)


def _severity_of(level: int) -> str:
    if level >= logging.CRITICAL:
        return "critical"
    if level >= logging.ERROR:
        return "error"
    if level >= logging.WARNING:
        return "warning"
    return "info"
