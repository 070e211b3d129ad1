"""What the detectors remember of a job's runs."""

from dataclasses import dataclass, field


@dataclass
class Rhythm:
    # Of its latest runs, oldest first.
    starts: list[int] = field(default_factory=list)
    # By the ordinal of each local day: one bit for each five minutes in which it started.
    days: dict[int, int] = field(default_factory=dict)
    first_start: float = 0
    # After a pause that nothing explained, it must keep time until then to be trusted again.
    trusted_from: float = 0
    # How far its host's clock is behind ours.
    lag: float = 0


@dataclass
class Streak:
    """Of the runs that went as usual. After each break, it takes a longer one to count."""

    length: int = 0
    since: float = 0
    breaks: int = 0
    # Not before then.
    counts_from: float = 0
    # The unusual runs since it ended, and when the first of them was.
    misses: int = 0
    missed_at: float = 0


@dataclass
class Reached:
    # In the order in which they first ran.
    nodes: dict[str, Streak] = field(default_factory=dict)
    node_count: int = 0
    items: Streak = field(default_factory=Streak)


@dataclass
class Durations:
    # Of its latest usual runs, in seconds, and for each item where they had some.
    usual: list[float] = field(default_factory=list)
    per_item: list[float] = field(default_factory=list)
    # The slow runs since the last of those.
    slow: list[float] = field(default_factory=list)
    # How often it was told as slow lately, and when last.
    times_told: int = 0
    told_at: float = 0
