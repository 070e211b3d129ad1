"""Find the cause in a failure's text."""

import re
from collections.abc import Sequence
from functools import lru_cache

from notif_router.causes import COMMAND_OUTPUT, Cause, frames, python_traces, traces
from notif_router.causes.lines import (
    Weight,
    chained,
    first_line,
    only_gives_up,
    says_what_went_wrong,
    the_point,
    weight_of,
    weightiest,
)
from notif_router.causes.structured import Entry, read_entry
from notif_router.support.text import COLOUR_CODE, one_line, shorten

_LONGEST_LINE = 4000
# A line in JSON may hold a whole trace.
_LONGEST_ENTRY = 64 * 1024
_LINES_OF_CONTEXT = 5


def of_message(text: str) -> Cause:
    """A message starts with its point, unless it is a trace or a structured line."""
    if "\n" not in text and "\x1b" not in text and not text.startswith("{") and "=" not in text[:41]:
        return Cause(one_line(text[:1000]), text, text)
    return _of_long_message(text)


def of_error(text: str) -> Cause:
    """For a trace, or whatever a program printed. Text in which no line names a failure is read as a message."""
    return (find_failure(text) if "\n" in text or "\r" in text else None) or of_message(text)


@lru_cache(maxsize=256)
def find_failure(text: str) -> Cause | None:
    """The last failure in a program's output, since an earlier one was handled. None if no line names one."""
    lines = lines_of(text)
    if COMMAND_OUTPUT in lines:
        return _of_failed_command(lines)
    trace = find_trace(lines)
    skipped = trace.end if trace else 0
    index, weight = weightiest(lines[skipped:])
    if weight < Weight.WORDS_OF_A_FAULT:
        return trace
    line = _of_line(lines, skipped + index)
    if trace is None:
        return line
    if weight == Weight.ERROR:
        went_on = any(weight_of(it) == Weight.CHATTER for it in lines[skipped : line.start])
        return trace if only_gives_up(line.line) and not went_on else line
    return line if says_what_went_wrong(line.line) else trace


def output_with_the_cause(stderr: str, stdout: str) -> str:
    """stderr, unless stdout names a failure more surely."""
    return stdout if _sureness(stdout) > _sureness(stderr) else stderr or stdout


def surely_names_a_failure(output: str) -> bool:
    """By a trace, a level of error, or a tool's own complaint."""
    return _sureness(output) == Weight.ERROR


def _sureness(output: str) -> int:
    cause = find_failure(output) if output else None
    if cause is None:
        return 0
    return Weight.ERROR if cause.is_trace else weight_of(lines_of(output)[cause.start])


def last_words(text: str) -> str:
    """For output in which no line names a failure."""
    lines = lines_of(text)
    return _of_line(lines, weightiest(lines)[0]).line


def find_trace(lines: Sequence[str]) -> Cause | None:
    # Python reports errors of its own shutdown after the one that ended the program.
    shutdown = next((at for at, line in enumerate(lines) if at and line.startswith("Exception ignored in")), None)
    lines = [line[:_LONGEST_LINE] for line in lines]
    if shutdown and (trace := find_trace(lines[:shutdown])):
        return trace._replace(end=len(lines))
    found = [trace for read in (python_traces.read, *traces.READERS) if (trace := read(lines))]
    return max(found, key=lambda trace: trace.end, default=None)


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in re.split(r"\r\n?|\n", re.sub(COLOUR_CODE, "", text).rstrip())]


def excerpt(text: str, limit: int) -> str:
    """Shorten a text around its failure. Chatter goes first, then libraries' frames, then the middle of a stack."""
    if len(text) <= limit:
        return text
    if failure := find_failure(text):
        kept = frames.without_libraries(lines_of(text)[max(0, failure.start - _LINES_OF_CONTEXT) :])
        if sum(map(len, kept)) + len(kept) > limit:
            kept = frames.without_the_middle(kept)
        start = min(failure.start, _LINES_OF_CONTEXT)
        # One line can be so long that neither end of the text would hold the cause.
        kept = [shorten(line, limit // (4 if index >= start else 40)) for index, line in enumerate(kept)]
        text = "\n".join(kept)
    return shorten(text, limit)


@lru_cache(maxsize=256)
def _of_long_message(text: str) -> Cause:
    lines = lines_of(text)
    if len(lines) == 1 and (entry := read_entry(lines[0].strip()[:_LONGEST_ENTRY])):
        return _of_entry(entry)
    if len(lines) > 1 and find_trace(lines) and (failure := find_failure(text)):
        return failure
    plain = "\n".join(lines)
    return Cause(first_line(plain), plain, plain)


def _of_failed_command(lines: list[str]) -> Cause | None:
    marker = lines.index(COMMAND_OUTPUT)
    raised = find_trace(lines[:marker])
    output = "\n".join(line for line in lines[marker + 1 :] if line != COMMAND_OUTPUT)
    said = last_words(output)
    cause = find_failure(output) or Cause(said, said, said)
    line = chained(cause.line, raised.line) if raised else cause.line
    return cause._replace(line=line, start=0, end=len(lines), is_trace=True)


def _of_line(lines: Sequence[str], index: int) -> Cause:
    if entry := read_entry(lines[index][:_LONGEST_ENTRY]):
        return _of_entry(entry)._replace(start=index, end=index + 1)
    line = the_point("\n".join(lines[index : index + 2]))
    return Cause(line, line, line, index, index + 1)


def _of_entry(entry: Entry) -> Cause:
    line = first_line(entry.text)
    trace = find_trace(lines_of(entry.trace))
    if trace is None:
        return Cause(line, entry.text, f"{entry.text} code {entry.codes}" if entry.codes else entry.text)
    return Cause(chained(trace.line, line), trace.root, f"{line}\n{trace.identity}")
