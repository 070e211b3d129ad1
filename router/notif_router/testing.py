"""For the tests of programs that call `emit()`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from notif_router.producer import dispatch
from notif_router.producer.attribute_dict import AttributeDict

__all__ = ["capture"]

_UNSET = {
    "message": "",
    "error": "",
    "severity": None,
    "mode": "production",
    "event_id": None,
    "fingerprint": None,
    "post_to": None,
    "recovered": False,
}


@contextmanager
def capture() -> Iterator[list[AttributeDict]]:
    """Collect the events of every thread in a list, masked and shortened as usual, and send none."""
    events: list[AttributeDict] = []

    def collect(payload: bytes) -> None:
        events.append(AttributeDict({**_UNSET, "fields": {}, **json.loads(payload)}))

    dispatch.collectors.append(collect)
    try:
        yield events
    finally:
        dispatch.collectors.remove(collect)
