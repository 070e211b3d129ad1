"""Run the command in a fork of a process that has imported it already.

Importing takes most of a second each time, which was most of the suite's time. The fork is a real process all the same.
"""

import atexit
import importlib
import multiprocessing
import os
import signal
import subprocess
import sys

_CLI = ("connecting", "health", "incidents", "reports", "running", "sending", "trials", "watching")
_ROLES = ("route", "deliver", "record", "web.server", "gateway.server")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [__name__, *(f"notif_workers.cli.{name}" for name in _CLI), *(f"notif_workers.{name}" for name in _ROLES)]
)
# These commands start others or hand their signals on, and these variables are read as an interpreter starts.
_NEED_A_REAL_START = ("up", "demo", "run")
_READ_AT_START = ("LD_", "PYTHON", "LANG", "LC_", "TZ")


def can_fork(arguments, environment):
    differing = [name for name, value in environment.items() if os.environ.get(name) != value]
    is_special = any(name.startswith(_READ_AT_START) for name in differing)
    return bool(arguments) and arguments[0] not in _NEED_A_REAL_START and not is_special


class Forked:
    """As much of `subprocess.Popen` as the tests use. `streams` are the paths of stdin, stdout and stderr."""

    def __init__(self, command, folder, environment, streams):
        self.args = [str(word) for word in command]
        self._process = _CONTEXT.Process(target=_run, args=(self.args, folder, environment, streams))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(command, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    for number, (path, flags) in enumerate(zip(streams, (os.O_RDONLY, appending, appending), strict=True)):
        os.dup2(os.open(path, flags), number)
    sys.stdin, sys.stdout, sys.stderr = (open(n, mode, 1, closefd=False) for n, mode in enumerate("rww"))  # noqa: SIM115
    sys.argv = command
    try:
        importlib.import_module("notif_workers.cli").main()
    finally:
        # multiprocessing leaves without this, and a producer sends its last batch there.
        atexit._run_exitfuncs()
