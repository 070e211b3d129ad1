"""A sender's word that a failure is over."""

from dataclasses import dataclass

from notif_router.limits import RECOVERIES_OF_ONE_KEY
from notif_router.model.events import Event
from notif_router.model.said import Said


@dataclass(frozen=True)
class Recovery:
    at: float
    message: Said = ""
    # One for each field that a failure must share with it.
    digests: tuple[str, ...] = ()
    # Its fields that say where. It says nothing of a case that has another value for one of them.
    place: tuple[tuple[str, str], ...] = ()
    # For a monitor's alert: when the alert that it ends began.
    firing_since: float | None = None

    def ends_an_earlier_alert_than(self, failure: Event) -> bool:
        if self.firing_since and failure.firing_since:
            return self.firing_since < failure.firing_since
        return False

    def replaces(self, earlier: "Recovery") -> bool:
        return (earlier.digests, earlier.place) == (self.digests, self.place) and earlier.at <= self.at


@dataclass(frozen=True)
class Recoveries:
    """The latest under one key. They are kept for failures that arrive late, as from another program's spool."""

    latest: tuple[Recovery, ...] = ()

    def with_one_more(self, recovery: Recovery) -> "Recoveries":
        others = [earlier for earlier in self.latest if not recovery.replaces(earlier)]
        return Recoveries((recovery, *others)[:RECOVERIES_OF_ONE_KEY])
