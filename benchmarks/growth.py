"""What ten times as much costs: the route worker's processor time, and Redis's memory."""

import psutil

from benchmarks.rig import EVENT, rig
from benchmarks.storms import word
from notif_router import emit_many

_BASE = {"events": 20_000, "incidents": 1000, "routes": 20, "channels": 10}


def _cost(events, incidents, routes, channels):
    # No event matches these, so each is tried for every event.
    misses = [{"match": {"source": f"other-{number}"}, "drop": True} for number in range(routes)]
    declared = {f"event-{number}": {"channel": f"channel-{number}"} for number in range(channels)}
    with rig() as (service, _):
        worker = psutil.Process(service.start({}, {"routes": misses, "events": declared}, deliver=0).route.pid)
        seconds, size = sum(worker.cpu_times()[:2]), service.status()["redis"]["used_bytes"]
        emit_many(EVENT | {"event": f"event-{n % channels}", "message": word(n % incidents)} for n in range(events))
        status = service.wait_for(lambda status: not status["backlog"], 120)
        return sum(worker.cpu_times()[:2]) - seconds, status["redis"]["used_bytes"] - size


def growth():
    base = _cost(**_BASE)
    for name, number in _BASE.items():
        time, memory = (large / small for large, small in zip(_cost(**_BASE | {name: 10 * number}), base, strict=True))
        result = f"{time:.1f}× the time, {memory:.1f}× the memory"
        yield f"From {number:,} to {10 * number:,} {name}", result, "10× at most", max(time, memory) <= 10


ALL = (growth,)
