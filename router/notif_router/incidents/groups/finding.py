"""Find the incident or the group that a new incident shares its cause with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from notif_router.incidents.groups import wording
from notif_router.incidents.groups.signs import Sign, fits
from notif_router.incidents.ledger import Ledger
from notif_router.model.incident import Incident
from notif_router.model.roster import Sighting

_MOST_PER_SIGN = 8
# That a name and an address are one host is guessed only of failures this close in time.
_GUESS_WITHIN = 600


def candidates(signs: Iterable[Sign], sightings: Mapping[str, Sequence[Sighting]]) -> set[str]:
    """The incidents that `Finder` may need to read."""
    return {it.incident for sign in signs for it in sightings[sign.key] if sign.kind == "port" or fits(sign, it)}


class Finder:
    def __init__(self, sightings: Mapping[str, Sequence[Sighting]], ledger: Ledger, now: float) -> None:
        self.changed: dict[str, Sequence[Sighting]] = {}
        self._stored = sightings
        self._ledger = ledger
        self._now = now

    def threads(self, signs: Sequence[Sign], key: str) -> Iterator[Incident]:
        """Live groups and lone incidents with the same cause, the surest first."""
        for sign in signs:
            fitting = [it for it in self._under(sign) if fits(sign, it)]
            threads = [(thread, it) for it in fitting if (thread := self._thread_of(it, key))]
            for thread, _ in threads:
                forms = {form for other, it in threads if other.id == thread.id for form in it.detail}
                if sign.kind != "port" or self._may_be_one_host(sign, thread, forms):
                    yield thread

    def remember(self, signs: Sequence[Sign], key: str) -> None:
        for sign in signs:
            if not sign.is_kept:
                continue
            detail, others = sign.detail, [it for it in self._under(sign) if it.incident != key]
            if sign.kind == "wording":
                detail, others = _learn(detail, others)
            elif sign.kind == "port":
                others = self._one_for_each_thread_and_form(others, key)
            self.changed[sign.key] = [Sighting(key, detail), *others][:_MOST_PER_SIGN]

    def _under(self, sign: Sign) -> Sequence[Sighting]:
        return self.changed.get(sign.key) or self._stored[sign.key]

    def _thread_of(self, sighting: Sighting, key: str) -> Incident | None:
        """A member that has closed still leads to its group."""
        incident = self._ledger.get(sighting.incident)
        if incident and incident.group:
            return self._ledger.get_live(incident.group)
        return incident if incident and incident.is_live and incident.id != key else None

    def _may_be_one_host(self, sign: Sign, thread: Incident, its_forms: set[str]) -> bool:
        """If the thread had a host in the same form, it would have been found by that."""
        return its_forms.isdisjoint(sign.detail) and self._now - thread.touched_at < _GUESS_WITHIN

    def _one_for_each_thread_and_form(self, sightings: list[Sighting], key: str) -> list[Sighting]:
        """Otherwise many clients that give the address would push out the one that gave the name."""
        kept: dict[tuple[str, tuple[str, ...]], Sighting] = {}
        for sighting in sightings:
            if thread := self._thread_of(sighting, key):
                kept.setdefault((thread.id, sighting.detail), sighting)
        return list(kept.values())


def _learn(words: tuple[str, ...], sightings: list[Sighting]) -> tuple[tuple[str, ...], list[Sighting]]:
    """The newcomer takes the place of the one that it is like, with a template that fits both."""
    for sighting in sightings:
        if template := wording.merged(sighting.detail, words):
            return template, [other for other in sightings if other is not sighting]
    return words, sightings
