"""Read the events that were routed, in their order."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from notif_router.model.events import Event
from notif_router.store import codec, keys

_PAGE = 2000


class PastEvent(NamedTuple):
    routed_at: float
    event: Event
    # The record's first line. Few need it, so it is not parsed until they do.
    header: bytes

    @property
    def table_digest(self) -> str:
        return str(json.loads(self.header)["table"])

    @property
    def went_to_a_channel(self) -> bool:
        outcomes = json.loads(self.header)["outcomes"]
        return any(it["outcome"] in ("queued", "opened", "counted") and "delivery" in it for it in outcomes)


class PastEvents:
    def __init__(self, client: Any, since: float) -> None:
        self._client = client
        # An event that `replay` has routed anew is listed twice.
        routed_at: dict[bytes, float] = {}
        for commit in self._client.lrange(keys.HISTORY_ORDER, 0, -1):
            at, *ids = commit.split()
            if float(at) >= int(since):
                routed_at |= dict.fromkeys(ids, float(at))
        self._order = sorted(routed_at.items(), key=lambda pair: pair[1])

    def __len__(self) -> int:
        """With the commands, and with what cannot be read. Those are left out when it is read."""
        return len(self._order)

    def __iter__(self) -> Iterator[PastEvent]:
        for start in range(0, len(self._order), _PAGE):
            page = self._order[start : start + _PAGE]
            records = self._client.hmget(keys.HISTORY, [event_id for event_id, _ in page])
            for (_, routed_at), record in zip(page, records, strict=True):
                header, _, payload = (record or b"").partition(b"\n")
                if event := codec.decode_or_none(Event, payload or None):
                    yield PastEvent(routed_at, event, header)
