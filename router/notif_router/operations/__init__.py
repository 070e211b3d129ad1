"""What operators ask and do. Each operation gives plain data, which is also its `--json` output."""

import time
from typing import Any

Report = dict[str, Any]


class OperationError(Exception):
    """It could not be done. The message says why, and what to do."""


class NotFoundError(OperationError):
    """Nothing has that id."""


def iso(moment: float | None) -> str | None:
    if moment is None:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
