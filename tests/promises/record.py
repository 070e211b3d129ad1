"""What was sent and what was posted. The checker sees nothing else of the router."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

RANK = {"info": 0, "warning": 1, "error": 2, "critical": 3}
# Any other is loud.
COLOURS = {"#2da44e": "green", "#8b949e": "grey"}


class Step(NamedTuple):
    after: float
    channel: str
    mention: str = ""
    every: float | None = None


class Escalation(NamedTuple):
    after: int
    within: float
    mention: str


class Rule(NamedTuple):
    """What the routing file asks for one failure. It is written out beside the file, and not read from the router."""

    channel: str
    severity: str
    mention: str = ""
    # Those that apply at this severity.
    steps: tuple[Step, ...] = ()
    escalation: Escalation | None = None
    resolve_after: float = 3600
    digest_every: float = 300


class Post(NamedTuple):
    at: float
    channel: str
    # The same for the posts and edits of one conversation.
    thread: str
    title: str
    text: str
    mentions: frozenset[str]
    # "loud", "grey" or "green".
    colour: str
    is_edit: bool = False


@dataclass
class Failure:
    at: float
    sent_at: float
    # A word that only this case's events hold, so a post that has it names the case.
    case: str
    # The same for the cases that fail in the same words.
    fault: str
    # All that a recovery or a silence can choose it by.
    fields: dict
    rule: Rule
    lasts: bool = False
    # What it says is unreachable.
    thing: str | None = None


@dataclass
class Recovery:
    at: float
    sent_at: float
    fields: dict


@dataclass
class Click:
    """Someone acknowledges, resolves, silences or snoozes from a post, having read the first `posts_seen` posts."""

    at: float
    action: str
    thread: str
    posts_seen: int
    until: float = 0
    by: str = "alice"


@dataclass
class Hold:
    """A silence by matcher, a mute, an inhibition or quiet hours. One that may be in force excuses as one that is."""

    at: float
    until: float
    fields: dict
    is_a_silence: bool = False
    spares_criticals: bool = False
    # Of a snooze: whom its end must ping. The steps then count anew.
    reminds: str = ""


@dataclass
class Outage:
    """From when a channel could not be posted in, until the router must have tried again."""

    at: float
    until: float = math.inf
    channel: str | None = None


@dataclass
class Record:
    # Failures, recoveries and clicks, in their order.
    inputs: list = field(default_factory=list)
    holds: list = field(default_factory=list)
    outages: list = field(default_factory=list)
    posts: list = field(default_factory=list)
    end: float = 0


def has_all(fields, wanted):
    return wanted.items() <= fields.items()
