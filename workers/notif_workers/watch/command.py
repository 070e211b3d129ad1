"""Run a shell command as if we were not there, and alert when it fails."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from notif_router.causes import Cause, reader
from notif_router.causes.lines import says_what_went_wrong
from notif_router.masking import mask_text
from notif_router.producer.dispatch import dispatch, dispatch_runs
from notif_router.producer.envelope import Envelope, seal
from notif_router.producer.runs.context import RUN_VARIABLE
from notif_router.producer.runs.run import Run
from notif_router.producer.wrapper import REPORT_FILE
from notif_router.support.phrases import Phrase, labelled
from notif_router.support.swallow import swallow
from notif_router.support.text import shorten
from notif_workers.watch.output import Copier

_NOT_FOUND, _NOT_RUNNABLE = 127, 126
_SECONDS_FOR_LAST_OUTPUT = 2
_LONGEST_OUTPUT = 8000
# A shell reports death by a signal as this number plus the signal's.
_KILLED = 128
# Success is no failure, and nor is Ctrl-C or a reader such as `head` that has seen enough.
_NO_FAILURE = (0, _KILLED + signal.SIGINT, _KILLED + signal.SIGPIPE)
_SECONDS_TO_STOP = 120
# A program that exits this soon after it has reported a failure exits because of it.
_SECONDS_AFTER_ITS_REPORT = 10
_WORD = re.compile(r"\w{4,}")


class _Ending(NamedTuple):
    status: int
    message: str
    stderr: str = ""
    stdout: str = ""
    was_asked_for: bool = False


def run_watched(command: Sequence[str], variables: Mapping[str, str], run: Run) -> int:
    """Gives the status that a shell would. Arguments are never sent, since they often hold secrets."""
    is_manual = run.mode == "manual"
    if not is_manual:
        _report(run, "start")
    with _report_file() as path:
        ending = _run(command, {**variables, REPORT_FILE: path, RUN_VARIABLE: f"{run.job} {run.id} {run.source}"})
        reported = _read_report(path)
    if (ending.status not in _NO_FAILURE or _hides_a_failure(ending)) and not ending.was_asked_for:
        with swallow("reporting a command's failure"):
            alert = _alert(ending, reported, run)
            if not is_manual:
                _report(run, "failed", alert)
    elif ending.status == 0 and not ending.was_asked_for:
        _report(run, "ok")
    else:
        _report(run, "stopped")
    return ending.status


def _report(run: Run, says: str, failure: Envelope | None = None) -> None:
    with swallow("reporting a run"):
        dispatch_runs([run.report(says, failure)])


def _hides_a_failure(ending: _Ending) -> bool:
    """A pipeline's status is that of its last command, as in `pg_dump | gzip`."""
    return ending.status == 0 and reader.surely_names_a_failure(ending.stderr)


def _alert(ending: _Ending, report: dict[str, Any], run: Run) -> Envelope:
    """Gives the event that tells of the failure, which the program may have sent itself."""
    fields = {"workflow": run.name, "exit_code": ending.status, "seconds": round(time.monotonic() - run.since, 1)}
    output, cause = _output_with_the_cause(ending)
    if report and ending.status < _KILLED and _is_what_it_reported(cause, report):
        return Envelope(report["id"], json.dumps(report).encode(), "")
    message, error = ending.message, None
    if cause and cause.is_trace:
        # What else is on stdout is the program's work, and stays private.
        lines = reader.lines_of(output)[cause.start : cause.end]
        error = reader.excerpt(output if output is ending.stderr else "\n".join(lines), _LONGEST_OUTPUT)
    elif output:
        # A program's chatter varies from run to run, so one line alone names the fault.
        said = cause.line if cause else reader.last_words(output)
        message = labelled(message, mask_text(said))
        if ending.stderr not in ("", said):
            fields = fields | {"stderr": shorten(ending.stderr, _LONGEST_OUTPUT)}
    severity = None if ending.status else "warning"
    arguments = {"event": "workflow_error", "message": message, "severity": severity, "fields": fields, "error": error}
    alert = seal(arguments | {"source": run.source}, keep=run.marks | {"fails_its_run": True})
    dispatch([alert])
    return alert


def _output_with_the_cause(ending: _Ending) -> tuple[str, Cause | None]:
    is_text = "\ufffd" not in ending.stdout[-200:]
    stdout = ending.stdout if is_text else ""
    output = reader.output_with_the_cause(ending.stderr, stdout)
    if output and (cause := reader.find_failure(output)):
        return output, cause
    # What a program was printing when it was killed says nothing of why.
    return ending.stderr or (stdout if ending.status < _KILLED else ""), None


def _is_what_it_reported(cause: Cause | None, report: dict[str, Any]) -> bool:
    reported = f"{report.get('message')}\n{report.get('error')}"
    if cause and cause.root.strip().rpartition("\n")[2] in reported:
        return True
    if cause and str(report.get("message")) not in cause.root and _is_another_failure(cause, reported):
        return False
    return bool(time.time() - report["at"] < _SECONDS_AFTER_ITS_REPORT)


def _is_another_failure(cause: Cause, reported: str) -> bool:
    words = set(_WORD.findall(cause.line.lower()))
    words_in_common = words.intersection(_WORD.findall(reported.lower()))
    return cause.is_trace or (says_what_went_wrong(cause.line) and 2 * len(words_in_common) < len(words))


@contextlib.contextmanager
def _report_file() -> Iterator[str]:
    with contextlib.ExitStack() as stack:
        path = ""
        # A full disk must not keep the command from running.
        with contextlib.suppress(OSError):
            path = stack.enter_context(tempfile.NamedTemporaryFile(prefix="notif-router-run-")).name
        yield path
        with contextlib.suppress(OSError):
            stack.close()


def _read_report(path: str) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        return dict(json.load(file))
    return {}


def _run(command: Sequence[str], variables: Mapping[str, str]) -> _Ending:
    # On a terminal the command keeps its colours and its prompts, and a person is reading anyway.
    stdout = None if os.isatty(1) else subprocess.PIPE
    try:
        process = subprocess.Popen(command, env=variables, stdout=stdout, stderr=subprocess.PIPE, close_fds=False)
    except OSError as error:
        message = Phrase("{name} could not be started: {why}", name=os.path.basename(command[0]), why=error.strerror)
        print(f"notif-router: {message}", file=sys.stderr)
        return _Ending(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE, message)

    received = _pass_on_signals(process)
    out, err = Copier(process.stdout, 1, must_arrive=True), Copier(process.stderr, 2, must_arrive=False)
    status = process.wait()
    until = time.monotonic() + _SECONDS_FOR_LAST_OUTPUT
    for copier in (out, err):
        copier.finish(until)
    if out.error and not isinstance(out.error, BrokenPipeError):
        message = Phrase("its output could not be written: {said}", said=out.error.strerror)
        print(f"notif-router: {message}", file=sys.stderr)
        return _Ending(1, message)
    if status == 0:
        return _Ending(0, Phrase("exit code {number}", number=0), err.tail, was_asked_for=_was_asked_for(0, received))
    message = Phrase("exit code {number}", number=status)
    if status < 0:
        message = Phrase("killed by signal {number} ({name})", number=-status, name=signal.strsignal(-status))
        status = _KILLED - status
    return _Ending(status, message, err.tail, out.tail, _was_asked_for(status, received))


def _pass_on_signals(process: subprocess.Popen[bytes]) -> dict[int, float]:
    """Gives a dict that fills with the time at which each signal last came."""
    received: dict[int, float] = {}

    def pass_on(number: int, _frame: object) -> None:
        received[number] = time.monotonic()
        # A terminal sends Ctrl-C to the command itself.
        if number != signal.SIGINT or not os.isatty(0):
            process.send_signal(number)

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    signal.signal(signal.SIGINT, pass_on)
    return received


def _was_asked_for(status: int, received: Mapping[int, float]) -> bool:
    if status - _KILLED in received:
        return True
    # Many programs take SIGHUP to mean "reload", and go on.
    stops = [at for number, at in received.items() if number != signal.SIGHUP]
    return any(time.monotonic() - at < _SECONDS_TO_STOP for at in stops)
