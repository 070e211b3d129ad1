"""What `emit()` gives back."""

import os

from notif_router.support.phrases import plain


class UnusableEventError(Exception):
    """Nothing can be made of the arguments. The message is the receipt's reason."""


def new_id() -> str:
    return os.urandom(8).hex()


class Receipt:
    """`status` is "queued" (in Redis), "spooled" (on this disk only) or "rejected" (see `reason`)."""

    # Not a dataclass: importing that module would double the cost of importing the package.
    __slots__ = ("id", "reason", "status")

    def __init__(self, id: str, status: str, reason: str | None = None) -> None:
        self.id = id
        self.status = status
        self.reason = reason and plain(reason)

    def __repr__(self) -> str:
        reason = f", reason={self.reason!r}" if self.reason else ""
        return f"Receipt(id={self.id!r}, status={self.status!r}{reason})"
