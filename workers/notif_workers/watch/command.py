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
from notif_router.producer.deadlines import seal_heartbeat
from notif_router.producer.dispatch import dispatch_beat

_TAIL_BYTES = 8000
_NOT_FOUND, _NOT_RUNNABLE = 127, 126
# Ctrl-C, and a reader such as `head` that has seen enough.
_NO_FAILURE = (0, 128 + signal.SIGINT, 128 + signal.SIGPIPE)


def run_watched(
    command: Sequence[str], variables: Mapping[str, str], *, name: str, source: str, every: float | None
) -> int:
    """Gives the status that a shell would. Arguments are never sent, since they often hold secrets."""
    if every:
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
        # After a failure too: that has its own alert.
        dispatch_beat(seal_heartbeat(name, every, source=source))
    if status not in _NO_FAILURE:
        text = tail.decode(errors="replace").strip()
        last_line = "" if "Traceback (most recent" in text else text.replace("\r", "\n").rpartition("\n")[2].strip()
        emit(
            "workflow_error",
            f"{message}: {last_line}" if last_line else message,
            source=source,
            # A program's earlier chatter varies from run to run, so the last line alone names the fault.
            fields={"workflow": name, "exit_code": status, "seconds": round(time.monotonic() - started, 1)}
            | ({"stderr": text} if last_line and text != last_line else {}),
            error=None if last_line else text or None,
        )
    return status


def _wait(process: subprocess.Popen[bytes], tail: bytearray) -> tuple[int, str]:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: process.send_signal(received))
    # A terminal sends Ctrl-C to the command itself.
    signal.signal(signal.SIGINT, lambda received, _: None if os.isatty(0) else process.send_signal(received))
    copier = threading.Thread(target=_copy, args=(process.stderr, tail), daemon=True)
    copier.start()
    status = process.wait()
    # A daemon that the command started may keep the pipe open for ever.
    copier.join(2)
    if status >= 0:
        return status, f"exit code {status}"
    return 128 - status, f"killed by signal {-status} ({signal.strsignal(-status)})"


def _copy(pipe: IO[bytes], tail: bytearray) -> None:
    while chunk := os.read(pipe.fileno(), 65536):
        tail += chunk
        if len(tail) > _TAIL_BYTES:
            # From the start of a line, so that a secret is not cut off from the name that gives it away.
            del tail[: max(tail.find(b"\n", -_TAIL_BYTES, -1) + 1, len(tail) - _TAIL_BYTES)]
        with contextlib.suppress(OSError):
            while chunk:
                chunk = chunk[os.write(2, chunk) :]
