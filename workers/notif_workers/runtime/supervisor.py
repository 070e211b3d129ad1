"""Start processes, restart those that end, and stop them all in order.

On Linux a child is a fork, so it starts at once and shares the memory of all that the supervisor has imported.
"""

import contextlib
import ctypes
import fcntl
import gc
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO

import structlog

from notif_router import settings
from notif_router.support.phrases import Phrase
from notif_workers.runtime.lifecycle import STOP_SIGNALS, SUPERVISOR_VARIABLE

log = structlog.get_logger()

# On macOS the system's libraries do not survive a fork.
_NEW_PROCESS = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_LONGEST_RESTART_WAIT = 10.0
_STOP_WITHIN = 30.0
_SAY_WHY_AFTER = 4.0
# A process that ends so often, each time within this long of its start, is in a loop.
_EARLY_ENDS_OF_A_LOOP = 3
_EARLY_SECONDS = 300


@contextlib.contextmanager
def sole_owner_of_home() -> Iterator[None]:
    """The lock ends with its process, however that ends, so there is never a stale one to remove."""
    try:
        home = settings.make_private_folder(settings.home())
        os.chmod(home, 0o700)
        lock = open(os.path.join(home, "up.lock"), "a+")  # noqa: SIM115
    except OSError as error:
        raise settings.SettingError(
            Phrase("ROUTER_HOME ({path}) cannot be used: {cause}", path=settings.home(), cause=error.strerror)
        ) from None
    with lock:
        if not _lock_within(lock, 1.0):
            lock.seek(0)
            raise settings.SettingError(
                Phrase("notif-router is already running on {home}, as process {pid}", home=home, pid=lock.read())
            )
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        # A gateway that finishes its calls after we were killed must not hold up the next start.
        os.register_at_fork(after_in_child=lock.close)
        yield


def _lock_within(file: IO[str], seconds: float) -> bool:
    """A process that was just killed may take a moment to let go."""
    for _ in range(int(seconds * 10)):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.1)
    return False


class Child:
    def __init__(
        self,
        name: str,
        run: Callable[[], object],
        variables: Mapping[str, str],
        *,
        own_group: bool = False,
        stop_within: float = _STOP_WITHIN,
    ) -> None:
        """In a group of its own a child misses the terminal's Ctrl-C, so it can be stopped last."""
        self.name = name
        self._run = run
        self._variables = {**variables, SUPERVISOR_VARIABLE: str(os.getpid())}
        self._own_group = own_group
        self._stop_within = stop_within
        self._restart_wait = 0.1
        self._restart_at: float | None = None
        self._short_runs: deque[float] = deque(maxlen=_EARLY_ENDS_OF_A_LOOP)
        self._start()

    @property
    def has_ended(self) -> bool:
        return self._process.exitcode is not None

    @property
    def keeps_restarting(self) -> bool:
        """True until it has run for clearly longer than it did between its last ends."""
        if len(self._short_runs) < _EARLY_ENDS_OF_A_LOOP:
            return False
        long_enough = max(_LONGEST_RESTART_WAIT, 2 * max(self._short_runs))
        return self.has_ended or time.monotonic() - self._started_at < long_enough

    def restart_if_ended(self) -> int | None:
        """Gives the id of its process, when it finds that this has ended."""
        now, ended = time.monotonic(), None
        if self._restart_at is None and self.has_ended:
            has_run_a_while = now - self._started_at > _LONGEST_RESTART_WAIT
            self._restart_wait = 0.1 if has_run_a_while else min(2 * self._restart_wait, _LONGEST_RESTART_WAIT)
            self._restart_at = now + self._restart_wait
            if now - self._started_at < _EARLY_SECONDS:
                self._short_runs.append(now - self._started_at)
            else:
                self._short_runs.clear()
            ended = self._process.pid
            log.warning("process_ended", name=self.name, status=self._process.exitcode, restart_in=self._restart_wait)
        if self._restart_at is not None and now >= self._restart_at:
            self._restart_at = None
            self._process.close()
            self._start()
        return ended

    def ask_to_stop(self) -> None:
        if self._process.pid and not self.has_ended:
            self._process.terminate()
            os.kill(self._process.pid, signal.SIGCONT)

    def wait_or_kill(self, asked_at: float) -> None:
        self._wait_until(asked_at + _SAY_WHY_AFTER)
        if not self.has_ended:
            log.info("waiting_for_work_in_hand", name=self.name, seconds_at_most=self._stop_within)
            self._wait_until(asked_at + self._stop_within)
        if not self.has_ended:
            log.warning("process_killed", name=self.name)
            self._process.kill()
            self._process.join()

    def _wait_until(self, moment: float) -> None:
        while not self.has_ended and time.monotonic() < moment:
            time.sleep(0.02)

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._process = _NEW_PROCESS.Process(
            target=_run_as_child, args=(self.name, self._run, self._variables, self._own_group)
        )
        # A collection writes to every object that it looks at, which would copy the shared pages.
        gc.freeze()
        # Until the child has dropped our handlers, they would swallow a signal that is meant for it.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _run_as_child(name: str, run: Callable[[], object], variables: Mapping[str, str], own_group: bool) -> None:
    if own_group:
        os.setpgid(0, 0)
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    if sys.platform == "linux":
        # The kernel stops the child if the supervisor is killed. Elsewhere workers watch for that themselves,
        # and the next start stops the orphaned Redis.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
        # For `top` and `ps -e`.
        ctypes.CDLL(None).prctl(_PR_SET_NAME, f"notif-{name}".encode())
    os.umask(0o077)
    os.environ.clear()
    os.environ.update(variables)
    run()


def stop_all(children: Sequence[Child]) -> None:
    asked_at = time.monotonic()
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_or_kill(asked_at)
