"""What became of an event."""

from typing import Literal, NamedTuple


class Outcome(NamedTuple):
    """An event has one for each of its channels, or one as a whole."""

    outcome: Literal[
        "queued", "opened", "counted", "held", "dropped", "suppressed", "dead", "resent", "recovered", "unmatched"
    ]
    channel: str | None = None
    route: str | None = None
    incident: str | None = None
    delivery: str | None = None
    reason: str | None = None
    group: str | None = None
