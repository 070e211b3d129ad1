"""The one reader of failure output: it finds the cause in a trace, a log or whatever a program printed. Pure."""

from typing import NamedTuple

# A producer puts this line between an exception's traceback and the output of the command that failed.
COMMAND_OUTPUT = "The command printed:"


class Cause(NamedTuple):
    # One line, for a title.
    line: str
    # The words of the root cause alone, which other programs would say too.
    root: str
    # What tells this fault from others, for a fingerprint. It leaves out callers and chatter.
    identity: str
    # The lines of the text that the failure takes.
    start: int = 0
    end: int = 0
    is_trace: bool = False
