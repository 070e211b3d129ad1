"""For the tests of programs that call `emit()`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from notif_router.producer import dispatch

__all__ = ["CapturedEvent", "capture"]

_UNSET = {
    "message": "",
    "error": "",
    "severity": None,
    "mode": "production",
    "event_id": None,
    "fingerprint": None,
    "post_to": None,
}


class CapturedEvent(dict[str, Any]):
    """An event as it would have left the process. Keys also read as attributes: `event.fields`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


@contextmanager
def capture() -> Iterator[list[CapturedEvent]]:
    """Collect the events of every thread in a list, masked and shortened as usual, and send none."""
    events: list[CapturedEvent] = []

    def collect(payload: bytes) -> None:
        events.append(CapturedEvent({**_UNSET, "fields": {}, **json.loads(payload)}))

    dispatch.collectors.append(collect)
    try:
        yield events
    finally:
        dispatch.collectors.remove(collect)
