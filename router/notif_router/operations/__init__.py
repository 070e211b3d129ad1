"""What operators ask and do. Each operation gives a typed report, which is also its `--json` output."""

import time
from functools import lru_cache
from typing import overload


class OperationError(Exception):
    """It could not be done. The message says why, and what to do."""


class NotFoundError(OperationError):
    """Nothing has that id."""


class Time(str):
    """In UTC, as JSON has it. A person is shown it in the routing file's zone."""


class Verbatim(str):
    """A text that programs match on, so that JSON keeps it in English. A person is shown it translated."""

    def __init__(self, said: str) -> None:
        self.said = said


@overload
def iso(moment: float) -> Time: ...
@overload
def iso(moment: float | None) -> Time | None: ...
def iso(moment: float | None) -> Time | None:
    return None if moment is None else _in_utc(int(moment))


@lru_cache(maxsize=256)
def _in_utc(second: int) -> Time:
    return Time(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second)))
