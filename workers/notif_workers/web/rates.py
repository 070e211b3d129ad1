"""Keep each source to its rate, so that one that floods takes nothing from the others."""

import threading
import time

from notif_router.limits import REQUESTS_PER_MINUTE

_SECONDS_PER_REQUEST = 60 / REQUESTS_PER_MINUTE


class Rates:
    """A source may send a whole minute's requests at once. Only sources that hold a key are kept, so they are few."""

    def __init__(self) -> None:
        # When each source's requests so far would have ended, had they been sent at the rate.
        self._busy_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def seconds_to_wait(self, source: str) -> float:
        return max(0, self._busy_until.get(source, 0) + _SECONDS_PER_REQUEST - 60 - time.monotonic())

    def count(self, source: str, requests: int) -> None:
        with self._lock:
            since = max(self._busy_until.get(source, 0), time.monotonic())
            self._busy_until[source] = since + requests * _SECONDS_PER_REQUEST
