"""Move runs from Redis to the SQL database."""

from collections.abc import Mapping

import redis

from notif_router.routing.llm_schema import Price
from notif_router.store.jobs import lookup
from notif_router.telemetry.past_runs import PastRuns, row_of

_BATCH = 2000


def record_runs(client: redis.Redis, table: PastRuns, prices: Mapping[str, Price]) -> bool:
    """Gives whether there may be more. Raises DatabaseError."""
    unrecorded = lookup.unrecorded_runs(client, _BATCH)
    if unrecorded.runs:
        table.save([row_of(run, prices) for run in unrecorded.runs])
    lookup.finish_recording(client, unrecorded)
    return len(unrecorded.entries) == _BATCH
