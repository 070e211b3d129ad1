"""What a sender's parser is given, and what it answers with."""

from collections.abc import Mapping
from typing import NamedTuple

from notif_router.sources import Arguments


class Request(NamedTuple):
    # Already unpacked.
    body: bytes
    content_type: str = ""
    query: Mapping[str, str] = {}
    now: float = 0


class Firing(NamedTuple):
    # Those of `emit`, without the source: the URL says who is speaking.
    arguments: Arguments
    # For an alert that lasts until its recovery: when it began, or 0 if the tool does not say.
    since: float | None = None
    # Keeps apart events that say the same.
    variant: str = ""


class Recovery(NamedTuple):
    event: str
    fingerprint: str
    message: str = ""
    since: float | None = None


class Beat(NamedTuple):
    name: str
    # In seconds. None when the tool gives no schedule, so that only a heartbeat which is already watched is renewed.
    every: float | None = None
    grace: float = 0


class Ignored(NamedTuple):
    reason: str


Item = Firing | Recovery | Beat | Ignored


def notice_of_a_test(message: str, now: float) -> Firing:
    """Each press of a test button is posted, and none stays open."""
    return Firing({"event": "webhook_message", "message": message, "severity": "info", "fingerprint": f"test {now}"})
