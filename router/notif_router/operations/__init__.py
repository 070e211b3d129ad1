"""What operators ask and do. Each operation gives plain data, which is also its `--json` output."""

from datetime import UTC, datetime
from typing import Any

Report = dict[str, Any]


class OperationError(Exception):
    """It could not be done. The message says why, and what to do."""


class NotFoundError(OperationError):
    """Nothing has that id."""


def iso(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
