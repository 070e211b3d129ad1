"""Thirty varied jobs over eight weeks, with no configuration. Their habits and faults are made up, from a seed."""

import math
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from notif_router.limits import DAY, HOUR
from tests.support.jobs import JobTimeline

ZONE = ZoneInfo("Europe/Paris")
WEEKS = 8
# A Monday. The eight weeks have two month ends and a change to summer time.
START = datetime(2027, 2, 15, tzinfo=ZONE)


@dataclass
class Habits:
    name: str
    # In minutes. For a job on demand it is the mean.
    gap: float
    at: float = 0
    hours: range = range(24)
    days: range = range(7)
    trigger: str = "schedule"
    # "always", "mostly", "seldom", "by day" or "on weekdays". None when it counts none.
    has_items: str | None = "always"
    # How much its duration varies, as the sigma of a log-normal.
    spread: float = 0.25
    # The share of its runs that a scheduler skips.
    skips: float = 0.005
    is_heavier_at_month_end: bool = False
    only_at_month_end: bool = False
    comes_in_bursts: bool = False
    has_a_branch: bool = False
    faults: list = field(default_factory=list)


class Fault(NamedTuple):
    kind: str
    start: float
    end: float


class Figures(NamedTuple):
    runs: int
    false_warnings: list
    found: int
    missed: list


def _jobs():
    office = {"hours": range(9, 18), "days": range(5)}
    return [
        Habits("poll orders", 5),
        Habits("poll inbox", 10, has_items="seldom"),
        Habits("sync stock", 15, has_items="by day"),
        Habits("sync prices", 15, spread=0.6),
        Habits("check feeds", 30, has_items="mostly"),
        Habits("refresh cache", 20, has_items=None),
        Habits("hourly export", 60, has_a_branch=True),
        Habits("hourly metrics", 60, 17, has_items=None, spread=0.5),
        Habits("hourly leads", 60, has_items="on weekdays"),
        Habits("reindex", 240, 30),
        Habits("replicate", 360, has_items=None),
        Habits("twice a day", 720, 360),
        Habits("office tickets", 15, **office),
        Habits("office calls", 30, has_items="mostly", **office),
        Habits("office digest", 60, **office),
        Habits("shop hours", 60, hours=range(8, 21), days=range(6)),
        Habits("weekday feed", 120, days=range(5)),
        Habits("backup", 1440, 150, has_items=None),
        Habits("nightly import", 1440, 200),
        Habits("invoices", 1440, 420, is_heavier_at_month_end=True),
        Habits("weekday report", 1440, 480, days=range(5)),
        Habits("weekday standup", 1440, 540, days=range(5), has_items=None),
        Habits("weekly report", 1440, 500, days=range(1)),
        Habits("month end", 1440, 1200, only_at_month_end=True),
        Habits("batch in bursts", 2, comes_in_bursts=True, trigger="unknown", has_items=None),
        Habits("webhook orders", 30, trigger="demand", has_a_branch=True),
        Habits("webhook support", 20, trigger="demand", spread=0.9, **office),
        Habits("agent chat", 45, trigger="demand", spread=1.1, has_items=None),
        Habits("form", 600, trigger="demand", has_items="mostly"),
        Habits("by hand", 4000, has_items=None, trigger="unknown", comes_in_bursts=False, skips=0.6),
    ]


def _starts(job, rng):
    minute, burst_left = job.at, 0
    while minute < WEEKS * 7 * 1440:
        local = START + timedelta(minutes=minute)
        is_on = (
            local.hour in job.hours and local.weekday() in job.days and (local.day > 25 or not job.only_at_month_end)
        )
        if is_on and rng.random() > job.skips:
            yield local.timestamp() + rng.uniform(0, min(90, job.gap * 3))
        if job.comes_in_bursts and burst_left == 0:
            minute, burst_left = minute + rng.uniform(600, 6000), rng.randint(3, 25)
        burst_left -= 1
        minute += rng.expovariate(1 / job.gap) if job.trigger == "demand" else job.gap


def _plant(job, starts, rng):
    """One or two faults in each job that has the runs to show them, from the third week on. Each lasts eight runs."""
    is_regular = job.trigger == "schedule" and not job.only_at_month_end
    kinds = (
        ["missed_heartbeat"] * is_regular + ["no_items"] * (job.has_items == "always") + ["slow"] * (job.spread < 0.7)
    )
    later = [index for index, start in enumerate(starts[:-9]) if start > START.timestamp() + 16 * DAY and index > 15]
    halves = [later] if job.gap >= 1440 else [later[: len(later) // 3], later[len(later) * 2 // 3 :]]
    for half in filter(None, halves if kinds and not job.comes_in_bursts else []):
        first = rng.choice(half)
        job.faults.append(Fault(rng.choice(kinds), starts[first], starts[first + 8]))


def _run(job, start, rng):
    local = datetime.fromtimestamp(start, ZONE)
    fault = next((it.kind for it in job.faults if it.start <= start < it.end), None)
    if fault == "missed_heartbeat":
        return None
    load = 6 if job.is_heavier_at_month_end and local.day > 26 else 1
    seconds = min(job.gap, 40) * load * math.exp(rng.gauss(0, job.spread)) * (8 if rng.random() < 0.01 else 1)
    details = {"seconds": seconds * (6 if fault == "slow" else 1), "trigger": job.trigger}
    if job.has_items:
        chances = {"always": 1, "mostly": 0.85, "seldom": 0.1}
        chances |= {"by day": 7 <= local.hour < 22, "on weekdays": local.weekday() < 5}
        items = rng.randint(15, 25) * load if rng.random() < chances[job.has_items] and fault != "no_items" else 0
        branch = ["Alert sales"] if job.has_a_branch and rng.random() < 0.7 else []
        details |= {"items": items, "nodes": ("Start", "Fetch", *(["Save", *branch] if items else []))}
    return start + details["seconds"], job.name, details


def simulate(seed):
    rng, jobs, runs = random.Random(seed), _jobs(), []
    for job in jobs:
        starts = list(_starts(job, rng))
        _plant(job, starts, rng)
        runs += filter(None, (_run(job, start, rng) for start in starts))
    timeline = JobTimeline({"timezone": ZONE.key}, start=START.timestamp())
    timeline.store.copy_job = lambda job: job
    for ended_at, name, details in sorted(runs, key=lambda run: run[:2]):
        timeline.at(ended_at - timeline.start).report(name, source="n8n", **details)
    warnings = [(it.fields["workflow"], it.fields["kind"], it.at) for it in timeline.events if not it.recovered]
    planted = [(job.name, fault) for job in jobs for fault in job.faults]

    def is_about(warning, name, fault):
        return warning[:2] == (name, fault.kind) and fault.start <= warning[2] <= fault.end + HOUR

    false = [warning for warning in warnings if not any(is_about(warning, *it) for it in planted)]
    missed = [it for it in planted if not any(is_about(warning, *it) for warning in warnings)]
    return Figures(len(runs), false, len(planted) - len(missed), missed)
