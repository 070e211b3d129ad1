"""Background work that also runs once the main thread has ended: in `atexit`, or in a thread that outlives it."""

import threading
from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

T = TypeVar("T")


def start_daemon(work: Callable[[], object], name: str) -> threading.Thread | None:
    """None when no thread can start, as on Python 3.12 while it shuts down."""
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
    over, outcome = ended or threading.Event(), list[T | Exception]()

    def attempt() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            outcome.append(error)
        finally:
            over.set()

    if not start_daemon(attempt, "connect"):
        attempt()
    over.wait(seconds)
    return outcome[0] if outcome else TimeoutError()


def import_thread_pools() -> None:
    """redis-py imports them, and that import fails once it is too late to register their exit handler."""
    try:
        import_module("concurrent.futures.thread")
    except RuntimeError:
        # The handler runs at once instead, which leaves pools closed as an earlier import would have.
        private = vars(threading)
        register, private["_register_atexit"] = private["_register_atexit"], lambda handler: handler()
        try:
            import_module("concurrent.futures.thread")
        finally:
            private["_register_atexit"] = register
