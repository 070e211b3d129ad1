"""Recognise an exception that the host raised from a signal handler, as the time limits of RQ and Celery do."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType


def is_from_signal_handler(error: BaseException) -> bool:
    """Such an exception surfaces wherever the main thread happens to be, so only its traceback tells."""
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        if _is_handler_for(entry.tb_next.tb_frame, interrupted=entry.tb_frame):
            return True
        entry = entry.tb_next
    return False


def _is_handler_for(frame: FrameType, *, interrupted: FrameType) -> bool:
    """Python passes a signal handler the frame that it interrupts, which a handler may take in `*args`."""
    for value in frame.f_locals.values():
        if value is interrupted:
            return True
        if type(value) is tuple and value and value[-1] is interrupted:
            return True
    return False
