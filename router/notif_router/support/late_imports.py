"""Keep a fork from falling in the middle of one of the imports that we put off until first use.

The child would inherit a module that is half loaded, and a lock on it that no thread will ever release.
"""

import os
import time
from _thread import get_ident

# A bound on each wait, since the other thread may itself be waiting for something that ours holds.
_LONGEST_WAIT = 5.0


class _LateImports:
    """A context manager around such imports. A fork waits for them to end, and they wait for a fork."""

    def __init__(self) -> None:
        self._importing: list[int] = []
        self._forking: list[int] = []
        self._is_first_use = True
        self._hold_up_forks()

    def __enter__(self) -> None:
        self._importing.append(get_ident())
        while self._forking and self._importing.count(get_ident()) == 1:
            self._importing.remove(get_ident())
            has_ended = _wait_for_others(self._forking)
            self._importing.append(get_ident())
            if not has_ended or get_ident() in self._forking:
                break
        if self._is_first_use:
            self._is_first_use = False
            self._get_ahead_of_other_hooks()

    def __exit__(self, *_: object) -> None:
        self._importing.remove(get_ident())

    def _get_ahead_of_other_hooks(self) -> None:
        """These modules take a lock at each fork, which our imports need. The hook that came last runs first."""
        self._hold_up_forks()
        try:
            import concurrent.futures.thread  # noqa: F401
        except RuntimeError:
            # The main thread has ended.
            return
        self._hold_up_forks()

    def _hold_up_forks(self) -> None:
        os.register_at_fork(before=self._before_fork, after_in_parent=self._after_fork, after_in_child=self._in_child)

    def _before_fork(self) -> None:
        if get_ident() not in self._forking:
            self._forking.append(get_ident())
            _wait_for_others(self._importing)

    def _after_fork(self) -> None:
        if get_ident() in self._forking:
            self._forking.remove(get_ident())

    def _in_child(self) -> None:
        self._forking.clear()
        self._importing[:] = [thread for thread in self._importing if thread == get_ident()]


def _wait_for_others(threads: list[int]) -> bool:
    """False if they have not ended in time."""
    give_up_at = time.monotonic() + _LONGEST_WAIT
    while set(threads) - {get_ident()}:
        if time.monotonic() > give_up_at:
            return False
        time.sleep(0.001)
    return True


late_imports = _LateImports()
