"""Logs go to stderr: readable on a terminal, JSON otherwise, and with secrets masked either way."""

import logging
import sys

import structlog
from structlog.typing import EventDict, WrappedLogger

from notif_router.masking import mask_text
from notif_router.support import swallow
from notif_router.support.display import printable


def configure(role: str, level: int = logging.INFO) -> None:
    on_terminal = sys.stderr.isatty()

    def prepare(_logger: WrappedLogger, _method: str, line: EventDict) -> EventDict:
        # `watch` knows our own lines by this.
        line["process"] = f"notif-router.{role}"
        return {
            key: printable(mask_text(value)) if isinstance(value, str) else value
            for key, value in line.items()
            if value is not None
        }

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S" if on_terminal else "iso", utc=not on_terminal),
            # Tracebacks as plain text: the richer kinds print local variables, which hold tokens.
            structlog.processors.format_exc_info,
            prepare,
            # The width of the event's column is given by position, because structlog renamed that argument.
            structlog.dev.ConsoleRenderer(20, sort_keys=False, exception_formatter=structlog.dev.plain_traceback)
            if on_terminal
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    # What the libraries would say is either said here in our own words or, for urllib3, holds the hook's URL.
    logging.getLogger().addHandler(logging.NullHandler())
    logging.captureWarnings(True)
    logging.getLogger(swallow.LOGGER).addHandler(_INTERNAL_ERRORS)


class _InternalErrors(logging.Handler):
    """Puts the bugs that `swallow` reports through `logging` in the worker's own log."""

    def emit(self, record: logging.LogRecord) -> None:
        cause, _, frames = record.getMessage().partition("\n")
        structlog.get_logger().error("internal_error", cause=cause, exception=frames)


# There is one instance, so that configuring twice does not log each error twice.
_INTERNAL_ERRORS = _InternalErrors(logging.ERROR)


class _Stderr:
    """A closed pipe or a full disk under the log must not stop the alerts."""

    def write(self, line: str) -> None:
        try:
            sys.stderr.write(line + "\n")
            sys.stderr.flush()
        except (OSError, ValueError):
            return

    debug = info = warning = error = critical = exception = write
