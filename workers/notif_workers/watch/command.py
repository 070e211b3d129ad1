"""Run a shell command as if we were not there, and alert when it fails."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import IO

from notif_router import emit
from notif_router.producer.deadlines import is_manual, seal_heartbeat
from notif_router.producer.dispatch import dispatch_beat

_TAIL_BYTES = 8000
_NOT_FOUND, _NOT_RUNNABLE = 127, 126
_READ_BYTES = 65536
_SECONDS_FOR_LAST_OUTPUT = 2
# A shell reports death by a signal as this number plus the signal's.
_KILLED = 128
# Success is no failure, and nor is Ctrl-C or a reader such as `head` that has seen enough.
_NO_FAILURE = (0, _KILLED + signal.SIGINT, _KILLED + signal.SIGPIPE)


def run_watched(
    command: Sequence[str], variables: Mapping[str, str], *, name: str, source: str, every: float | None
) -> int:
    """Gives the status that a shell would. Arguments are never sent, since they often hold secrets."""
    if every and not is_manual():
        # So that a first run which never ends is noticed too.
        dispatch_beat(seal_heartbeat(name, every, action="arm", source=source))
    started, tail = time.monotonic(), bytearray()
    try:
        process = subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, close_fds=False)
    except OSError as error:
        status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
        message = f"{os.path.basename(command[0])} could not be started: {error.strerror}"
        print(f"notif-router: {message}", file=sys.stderr)
    else:
        status, message = _wait(process, tail)
    if every:
        # A failed run beats too, because its failure has an alert of its own.
        dispatch_beat(seal_heartbeat(name, every, source=source))
    if status not in _NO_FAILURE:
        fields: dict[str, object] = {"workflow": name, "exit_code": status}
        fields["seconds"] = round(time.monotonic() - started, 1)
        _alert(message, tail.decode(errors="replace").strip(), source, fields)
    return status


def _alert(message: str, stderr: str, source: str, fields: dict[str, object]) -> None:
    error = None
    if "Traceback (most recent" in stderr:
        error = stderr
    elif stderr:
        # A program's earlier chatter varies from run to run, so the last line alone names the fault.
        last_line = stderr.replace("\r", "\n").rpartition("\n")[2].strip()
        message = f"{message}: {last_line}"
        if stderr != last_line:
            fields = fields | {"stderr": stderr}
    emit("workflow_error", message, source=source, fields=fields, error=error)


def _wait(process: subprocess.Popen[bytes], tail: bytearray) -> tuple[int, str]:
    def pass_on(received: int, _frame: object) -> None:
        # A terminal sends Ctrl-C to the command itself.
        if received != signal.SIGINT or not os.isatty(0):
            process.send_signal(received)

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    signal.signal(signal.SIGINT, pass_on)
    copier = threading.Thread(target=_copy, args=(process.stderr, tail), daemon=True)
    copier.start()
    status = process.wait()
    # A daemon that the command started may keep the pipe open for ever.
    copier.join(_SECONDS_FOR_LAST_OUTPUT)
    if status >= 0:
        return status, f"exit code {status}"
    return _KILLED - status, f"killed by signal {-status} ({signal.strsignal(-status)})"


def _copy(pipe: IO[bytes], tail: bytearray) -> None:
    while chunk := os.read(pipe.fileno(), _READ_BYTES):
        tail += chunk
        if len(tail) > _TAIL_BYTES:
            # From the start of a line, so that a secret is not cut off from the name that gives it away.
            del tail[: max(tail.find(b"\n", -_TAIL_BYTES, -1) + 1, len(tail) - _TAIL_BYTES)]
        with contextlib.suppress(OSError):
            while chunk:
                chunk = chunk[os.write(2, chunk) :]
