"""What became of an event."""

from typing import Literal, NamedTuple

OutcomeName = Literal[
    "queued", "opened", "counted", "held", "dropped", "suppressed", "dead", "resent", "recovered", "unmatched"
]


class Outcome(NamedTuple):
    """An event has one for each of its channels, or one as a whole."""

    outcome: OutcomeName
    channel: str | None = None
    route: str | None = None
    incident: str | None = None
    delivery: str | None = None
    reason: str | None = None
    group: str | None = None
