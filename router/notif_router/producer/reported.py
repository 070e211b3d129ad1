"""Remember on an exception that the team has been told of it, so that one failure makes one alert."""

import contextlib
import math
import time

_ATTRIBUTE = "_notif_router_reported_at"


def mark_reported(error: BaseException, *, for_good: bool = False) -> None:
    with contextlib.suppress(Exception):
        # Not setattr, which a frozen dataclass refuses.
        vars(error)[_ATTRIBUTE] = math.inf if for_good else time.monotonic()


def was_reported(error: BaseException | None, since: float = -math.inf, depth: int = 0) -> bool:
    """`since` lets the same exception object be reported again when a later run raises it.

    An exception raised `from` a reported one is the same failure. One raised while handling it is another.
    """
    if error is None or depth > 20:
        return False
    if (marked_at := vars(error).get(_ATTRIBUTE)) is not None and marked_at >= since:
        return True
    if isinstance(error, BaseExceptionGroup):
        return all(was_reported(member, since, depth + 1) for member in error.exceptions)
    # `except …: sys.exit(1)` adds no fault of its own.
    return was_reported(error.__context__ if isinstance(error, SystemExit) else error.__cause__, since, depth + 1)
