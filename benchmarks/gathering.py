"""What finding its group costs a new incident, with few live incidents and with ten times as many."""

import statistics

import psutil

from benchmarks.rig import EVENT, rig
from benchmarks.storms import word
from notif_router import emit_many

_NEW = 1000
_ROUNDS = 3
_KINDS = {
    "all unrelated": lambda n: {
        "message": f"Cannot {word(n)} the {word(n + 7)} since {word(n * 3)} {word(n + 1)} broke"
    },
    "all in one group": lambda n: {"message": "connect ECONNREFUSED 10.0.0.5:5432", "source": word(n)},
}


def _cost(live, describe):
    """The processor time of Redis and the route worker for each of the last incidents, in microseconds."""
    with rig() as (service, mattermost):
        service.start(mattermost.as_webhook, {})
        processes = [psutil.Process(it.pid) for it in (service.server, service.route)]

        def seconds_after(numbers):
            emit_many(EVENT | describe(number) for number in numbers)
            service.wait_for(lambda status: not status["backlog"], 120)
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        start = seconds_after(range(live - _NEW))
        return (seconds_after(range(live - _NEW, live)) - start) / _NEW * 1e6


def gathering():
    for name, describe in _KINDS.items():
        rounds = [[_cost(live, describe) for live in (2000, 20_000)] for _ in range(_ROUNDS)]
        few, many = map(statistics.median, zip(*rounds, strict=True))
        result = f"{few:.0f} µs at 2,000 live, {many:.0f} µs at 20,000 ({many / few:.2f}×)"
        yield f"A new incident, {name}", result, "no more, within the noise of a tenth", many <= 1.1 * few


ALL = (gathering,)
