"""The stream of LLM calls that wait to be recorded."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import redis

from notif_router import limits
from notif_router.store import keys
from notif_router.store.scripts import run

_BATCH = 500
_WAIT_FOR_COUNTING = 0.05


class StoredCall(NamedTuple):
    position: bytes
    payload: bytes


class CallStream:
    def __init__(self, client: redis.Redis, worker_name: str) -> None:
        self._client: Any = client
        self._name = worker_name

    def hold_lease(self, seconds: float = limits.RECORD_LEASE_SECONDS) -> bool:
        """One writer at a time, since a table that existed before us may have no unique call id."""
        return bool(run(self._client, "spending/record_lease", self._name, int(seconds * 1000)))

    def read(self, wait: float) -> list[StoredCall]:
        """Only those that the budgets have counted, since a call is deleted once it is written."""
        if not self._client.xread({keys.CALLS: 0}, count=1, block=int(wait * 1000)):
            return []
        entries = self._client.xrange(keys.CALLS, max=self._client.get(keys.CALLS_COUNTED) or "0-0", count=_BATCH)
        if not entries:
            time.sleep(_WAIT_FOR_COUNTING)
        return [StoredCall(position, fields.get(b"call", b"")) for position, fields in entries]

    def finish(self, calls: Sequence[StoredCall], refused: Sequence[StoredCall]) -> None:
        """Only once the database has committed. `refused` are among `calls`, and are kept apart."""
        positions = b" ".join(call.position for call in calls)
        run(self._client, "spending/finish_calls", positions, *(call.payload for call in refused))

    def retry_refused(self) -> None:
        run(self._client, "spending/retry_calls")
