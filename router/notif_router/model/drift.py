"""What the detectors remember of a source's LLM calls."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["spending", "cache", "slow", "model"]


@dataclass
class Spending:
    first_at: float = 0
    # By the number of each five minutes since 1970, for the latest hour.
    recent: dict[int, float] = field(default_factory=dict)
    # By the number of each day: the most that any hour in it has cost.
    peaks: dict[int, float] = field(default_factory=dict)
    # While a warning stands: the amount that it had passed.
    told_above: float | None = None


@dataclass
class Streaks:
    """Of calls that were unusual, and of those that have been usual since."""

    unusual: int = 0
    usual: int = 0
    # The longest unusual one that has passed by itself.
    longest: int = 0
    is_told: bool = False


@dataclass
class Cache:
    last_at: float = 0
    # Of the calls that could have hit it: how many were seen, and the moving share of their prompts that was cached.
    calls: int = 0
    share: float = 0
    streaks: Streaks = field(default_factory=Streaks)


@dataclass
class Speed:
    # Of its latest usual calls: milliseconds, prompt tokens and output tokens.
    calls: list[tuple[int, int, int]] = field(default_factory=list)
    streaks: Streaks = field(default_factory=Streaks)


@dataclass
class Answerers:
    # The models that have answered for this name, the first one first, and how many calls that one has answered.
    known: list[str] = field(default_factory=list)
    calls: int = 0
    # Another one, which has answered the latest calls.
    newcomer: str = ""
    # How often one has come and gone before it could be told.
    short_spells: int = 0
    streaks: Streaks = field(default_factory=Streaks)


@dataclass
class Habits:
    """Of one source with one model. With no model, it has the source's spending."""

    source: str
    model: str = ""
    spending: Spending = field(default_factory=Spending)
    cache: Cache = field(default_factory=Cache)
    speed: Speed = field(default_factory=Speed)
    answerers: Answerers = field(default_factory=Answerers)
