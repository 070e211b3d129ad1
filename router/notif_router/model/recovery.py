"""A sender's word that a failure is over."""

from dataclasses import dataclass

from notif_router.model.record import Record


@dataclass(frozen=True)
class Recovery(Record):
    at: float
    source: str
    message: str = ""
    # One for each field that an incident must share with it.
    marks: tuple[str, ...] = ()
    # It names a fingerprint, so it speaks for every source of an incident.
    is_for_all_sources: bool = False
    # For a monitor's alert: when the alert that it ends began.
    firing_since: float | None = None


@dataclass(frozen=True)
class Recoveries(Record):
    """The latest of one origin. They are kept for failures that arrive late, as from another program's spool."""

    latest: tuple[Recovery, ...] = ()
