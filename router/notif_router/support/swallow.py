"""The one way to go on after an exception that nobody foresaw."""

from __future__ import annotations

from notif_router.support.signals import is_from_signal_handler

LOGGER = "notif_router.swallowed"
_MOST_FRAMES = 30


class swallow:
    """Log an exception that leaves the block, and go on after the block. `error` then holds it.

    Such an exception is a bug of ours. It is logged as an error, and the test that reaches it fails.
    With `foreign=True` the block runs someone else's code, such as a `__str__` or a callback. That code may
    fail as it likes, so it is logged for debugging only. So is an exception from the host's signal handler.
    """

    def __init__(
        self,
        doing: str,
        *,
        foreign: bool = False,
        catch: type[BaseException] = Exception,
        let_through: tuple[type[BaseException], ...] = (),
    ) -> None:
        self.error: BaseException | None = None
        self._doing = doing
        self._is_foreign = foreign
        self._catch = catch
        self._let_through = let_through

    def __enter__(self) -> swallow:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if not isinstance(error, self._catch) or isinstance(error, (KeyboardInterrupt, *self._let_through)):
            return False
        self.error = error
        try:
            self._log(error)
        except Exception:
            # The host's log handlers may raise, and nothing is left to tell.
            return True
        return True

    def raise_if_interrupted(self) -> None:
        """Raise the exception again if it came from the host's signal handler, which means to stop the work."""
        if self.error is not None and is_from_signal_handler(self.error):
            raise self.error

    def _log(self, error: BaseException) -> None:
        # Imported here, so that a producer pays for them only when something has gone wrong.
        import logging
        import traceback

        level = logging.ERROR
        if self._is_foreign or is_from_signal_handler(error):
            level = logging.DEBUG
        logger = logging.getLogger(LOGGER)
        if not logger.isEnabledFor(level):
            return
        # The exception's text and the lines of source are left out, since they may quote a secret or a prompt.
        places = [
            f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        frames = "\n".join(places[-_MOST_FRAMES:])
        logger.log(level, "notif-router met %s while %s\n%s", type(error).__name__, self._doing, frames)
