"""A sender's word that a failure is over."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recovery:
    at: float
    message: str = ""
    # One for each field that a failure must share with it.
    digests: tuple[str, ...] = ()
    # Its fields that say where. It says nothing of a case that has another value for one of them.
    place: tuple[tuple[str, str], ...] = ()
    # For a monitor's alert: when the alert that it ends began.
    firing_since: float | None = None


@dataclass(frozen=True)
class Recoveries:
    """The latest under one key. They are kept for failures that arrive late, as from another program's spool."""

    latest: tuple[Recovery, ...] = ()
