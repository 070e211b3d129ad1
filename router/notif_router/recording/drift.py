"""Compare calls with their sources' habits."""

import time
from collections.abc import Collection, Sequence

import redis

from notif_router.detectors.drift.follow import Finding, follow, look
from notif_router.model.calls import Call
from notif_router.model.drift import Habits
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import seal, seal_recovery
from notif_router.store.spending import habits


def follow_calls(client: redis.Redis, calls: Sequence[Call]) -> None:
    known = habits.read(client, {(call.source, model): None for call in calls for model in ("", call.model)})
    now = time.time()
    # A producer's clock may be ahead of ours.
    dated = [call if call.at <= now else call.model_copy(update={"at": now}) for call in calls]
    _tell(client, follow(dated, lambda source, model: known[source, model]), known.values())


def look_at_spending(client: redis.Redis) -> None:
    overspending = habits.overspending(client)
    _tell(client, look(overspending, time.time()), overspending)


def _tell(client: redis.Redis, findings: Sequence[Finding], changed: Collection[Habits]) -> None:
    """If this worker dies in between, the next call tells again, in the same incident."""
    if findings:
        dispatch([seal_recovery(it) if has_passed else seal(it, keep={"ongoing": True}) for it, has_passed in findings])
    habits.save(client, changed)
