"""The one way to go on after an exception that nobody foresaw."""

from __future__ import annotations

LOGGER = "notif_router.swallowed"


class swallow:
    """Log an exception that leaves the block, and go on after the block. `error` then holds it.

    Such an exception is a bug of ours. It is logged as an error, and the test that reaches it fails.
    With `foreign=True` the block runs someone else's code, such as a `__str__` or a callback. That code may
    fail as it likes, so it is logged for debugging only.
    """

    def __init__(self, doing: str, *, foreign: bool = False, catch: type[BaseException] = Exception) -> None:
        self.error: BaseException | None = None
        self._doing = doing
        self._is_foreign = foreign
        self._catch = catch

    def __enter__(self) -> swallow:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if not isinstance(error, self._catch) or isinstance(error, KeyboardInterrupt):
            return False
        self.error = error
        try:
            self._log(error)
        except Exception:
            # The host's log handlers may raise, and nothing is left to tell.
            return True
        return True

    def _log(self, error: BaseException) -> None:
        # Imported here, so that a producer pays for them only when something has gone wrong.
        import logging
        import traceback

        logger = logging.getLogger(LOGGER)
        level = logging.DEBUG if self._is_foreign else logging.ERROR
        if logger.isEnabledFor(level):
            # The exception's own text is left out, since it may quote a secret or a prompt.
            frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            logger.log(level, "notif-router met %s while %s\n%s", type(error).__name__, self._doing, frames)
