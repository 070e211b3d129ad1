"""Ten healthy sources of LLM calls over eight weeks. Their habits are made up, from a seed."""

import math
import random
from typing import NamedTuple

from notif_router.detectors.drift.follow import follow, look
from notif_router.limits import DAY, HOUR
from notif_router.model.calls import Call
from notif_router.model.drift import Habits

WEEKS = 8
# A Monday.
START = 1_802_649_600


class Source(NamedTuple):
    name: str
    sessions_a_day: float
    # The median, which some sessions pass tenfold.
    turns: int
    dollars_per_million: float
    hours: range = range(8, 20)
    days: range = range(7)
    has_a_cache: bool = True
    # So many more calls on the first day of each four weeks, from the second week on.
    batch: int = 0
    answerers: tuple = ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20")


SOURCES = (
    Source("assistant", 12, 6, 3),
    Source("coder", 4, 25, 3, days=range(5)),
    Source("support", 40, 3, 0.3, range(24)),
    Source("research", 0.7, 40, 5),
    Source("personal", 3, 4, 1, range(18, 24)),
    Source("classifier", 150, 1, 0.15, range(24), has_a_cache=False),
    Source("invoices", 5, 1, 2.5, days=range(5), has_a_cache=False, batch=1500),
    Source("nightly", 8, 10, 1, range(2, 4)),
    Source("balanced", 15, 4, 1, answerers=("claude-sonnet-4-5", "gemini-2.5-pro")),
    Source("local", 10, 5, 0, has_a_cache=False, answerers=("qwen3:8b",)),
)


def _session(source, at, turns, slow_hours, rng):
    prompt, cached = rng.randint(2000, 9000), 0
    for _ in range(turns):
        output = round(200 * math.exp(rng.gauss(0, 1)))
        seconds = (0.6 + output / 60 + prompt / 40_000) * math.exp(rng.gauss(0, 0.35)) * slow_hours.get(at // HOUR, 1)
        cost = (prompt - 0.9 * cached + 5 * output) * source.dollars_per_million / 1e6
        counts = {"prompt_tokens": prompt, "completion_tokens": output, "cached_tokens": cached, "cost": cost}
        named = {"source": source.name, "model": "main", "answered_by": rng.choice(source.answerers)}
        yield Call(call="0" * 32, at=at, success=True, latency_ms=round(seconds * 1000), **counts, **named)
        pause = rng.expovariate(1 / 20) if rng.random() < 0.9 else rng.uniform(120, 1500)
        cached = prompt if source.has_a_cache and pause < 300 and rng.random() < 0.95 else 0
        at, prompt = at + seconds + pause, prompt + output + rng.randint(100, 3000)
        if prompt > 150_000:
            prompt, cached = 20_000, 0


def _calls(source, rng):
    # One hour in thirty, the provider is up to three times slower.
    hours = range(START // HOUR, START // HOUR + WEEKS * 7 * 24)
    slow_hours = {hour: rng.uniform(1.5, 3) for hour in hours if rng.random() < 1 / 30}
    for day in (day for day in range(WEEKS * 7) if day % 7 in source.days):
        midnight, sessions = START + day * DAY, source.sessions_a_day * math.exp(rng.gauss(0, 0.4))
        for _ in range(int(sessions + rng.random())):
            turns = 1 if source.turns == 1 else math.ceil(source.turns * math.exp(rng.gauss(0, 0.8)))
            yield from _session(
                source, midnight + (rng.choice(source.hours) + rng.random()) * HOUR, turns, slow_hours, rng
            )
        for number in range(source.batch if day % 28 == 7 else 0):
            yield from _session(source, midnight + 9 * HOUR + 3 * number, 1, slow_hours, rng)


def warnings_for(calls):
    habits, found, looked_at = {}, [], 0

    def habits_of(*caller):
        if caller not in habits:
            habits[caller] = Habits(*caller)
        return habits[caller]

    for call in sorted(calls, key=lambda call: call.at):
        if call.at > looked_at + 60:
            found += look([it for it in habits.values() if not it.model], looked_at := call.at)
        found += follow([call], habits_of)
    return found


def simulate(seed):
    """Gives how many calls there were, and the warnings."""
    rng = random.Random(seed)
    calls = [call for source in SOURCES for call in _calls(source, rng)]
    return len(calls), [(it["source"], it["message"]) for it, has_passed in warnings_for(calls) if not has_passed]
