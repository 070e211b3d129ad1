"""Keep working once the main thread has ended: in `atexit`, or in a thread that outlives it."""

import threading
from collections.abc import Callable
from importlib import import_module


def start_daemon(work: Callable[[], object], name: str) -> threading.Thread | None:
    """None when no thread can start, as on Python 3.12 while it shuts down."""
    thread = threading.Thread(target=work, name=f"notif-router-{name}", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread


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
