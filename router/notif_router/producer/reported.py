"""Remember on an exception that the team has been told of it, so that one failure makes one alert."""

import math
import time

_ATTRIBUTE = "_notif_router_reported_at"
_LONGEST_CHAIN = 20


def mark_reported(error: BaseException, *, for_good: bool = False) -> None:
    # Every exception has a `__dict__`, whereas a frozen dataclass refuses `setattr`.
    vars(error)[_ATTRIBUTE] = math.inf if for_good else time.monotonic()


def was_reported(error: BaseException | None, since: float = -math.inf, depth: int = 0) -> bool:
    """`since` lets the same exception object be reported again when a later run raises it.

    An exception raised `from` a reported one is the same failure. One raised while handling it is another.
    """
    if error is None or depth > _LONGEST_CHAIN:
        return False
    marked_at = vars(error).get(_ATTRIBUTE)
    if marked_at is not None and marked_at >= since:
        return True
    if isinstance(error, BaseExceptionGroup):
        return all(was_reported(member, since, depth + 1) for member in error.exceptions)
    if isinstance(error, SystemExit):
        # `except …: sys.exit(1)` adds no fault of its own.
        return was_reported(error.__context__, since, depth + 1)
    return was_reported(error.__cause__, since, depth + 1)
