"""The routing file's `inhibit` rules, ready to match."""

from notif_router.model.events import Event, as_text
from notif_router.routing.matching import Matcher, folded
from notif_router.routing.schema import Inhibit
from notif_router.support.digests import digest


class InhibitRule:
    def __init__(self, section: Inhibit) -> None:
        self.cause = Matcher(section.cause)
        self.held = Matcher(section.hold)
        self._equal = section.equal
        self._written = section.model_dump_json()

    def key_for(self, event: Event) -> str:
        """A cause and what it holds have the same key. An edit of the rule changes it."""
        values = [folded(as_text(event.value_of(key))) for key in self._equal]
        return digest(repr((self._written, values)), 6)
