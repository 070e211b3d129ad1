"""Start processes, restart those that end, and stop them all in order."""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import structlog

from notif_router import settings
from notif_router.support.phrases import Phrase
from notif_workers.runtime.lifecycle import SUPERVISOR_VARIABLE

log = structlog.get_logger()

_PR_SET_PDEATHSIG = 1
_LONGEST_RESTART_WAIT = 10.0
_STOP_WITHIN = 30.0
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
        command: Sequence[str],
        variables: Mapping[str, str],
        *,
        own_group: bool,
        stop_within: float = _STOP_WITHIN,
    ) -> None:
        """In a group of its own a child misses the terminal's Ctrl-C, so it can be stopped last."""
        self.name = name
        self._command = command
        self._variables = {**variables, SUPERVISOR_VARIABLE: str(os.getpid())}
        self._own_group = own_group
        self._stop_within = stop_within
        self._restart_wait = 0.1
        self._restart_at: float | None = None
        self._short_runs: deque[float] = deque(maxlen=_EARLY_ENDS_OF_A_LOOP)
        self._start()

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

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
            log.warning("process_ended", name=self.name, status=self._process.returncode, restart_in=self._restart_wait)
        if self._restart_at is not None and now >= self._restart_at:
            self._restart_at = None
            self._start()
        return ended

    def ask_to_stop(self) -> None:
        self._process.terminate()
        self._process.send_signal(signal.SIGCONT)

    def wait_or_kill(self, asked_at: float) -> None:
        try:
            self._process.wait(max(0, asked_at + self._stop_within - time.monotonic()))
        except subprocess.TimeoutExpired:
            log.warning("process_killed", name=self.name)
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        # On Linux the kernel stops the child if the supervisor is killed. Elsewhere workers watch for that
        # themselves, and the next start stops the orphaned Redis.
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        self._started_at = time.monotonic()
        self._process = subprocess.Popen(
            self._command,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            umask=0o077,
            process_group=0 if self._own_group else None,
            preexec_fn=(lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))) if prctl else None,
        )


def stop_all(children: Sequence[Child]) -> None:
    asked_at = time.monotonic()
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_or_kill(asked_at)
