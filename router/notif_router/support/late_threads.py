"""Background work that also runs once the main thread has ended: in `atexit`, or in a thread that outlives it."""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def start_daemon(work: Callable[[], object], name: str) -> threading.Thread | None:
    """Start `work` in a thread. Gives None when no thread can start, as on Python 3.12 while it shuts down."""
    thread = threading.Thread(target=work, name=f"notif-router-{name}", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread


def outcome_within(seconds: float | None, work: Callable[[], T], ended: threading.Event | None = None) -> T | Exception:
    """What `work` returns or raises, or a TimeoutError once `seconds` have passed or the caller has set `ended`.

    Its thread is then left behind, because a name lookup obeys no timeout and a handshake is several waits.
    """
    over = ended or threading.Event()
    outcome: list[T | Exception] = []

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            # This hides nothing: the waiting thread is handed the exception.
            outcome.append(error)
        finally:
            over.set()

    if not start_daemon(attempt, "connect"):
        attempt()
    over.wait(seconds)
    return outcome[0] if outcome else TimeoutError()
