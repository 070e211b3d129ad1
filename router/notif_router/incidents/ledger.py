"""The incidents of one turn: what was prefetched, and what the turn has made of it."""

from collections import Counter
from collections.abc import Mapping

from notif_router.incidents.batch import NotPrefetchedError, Revision
from notif_router.incidents.clock import mended_for_a_clock_set_back
from notif_router.incidents.groups.membership import progress_of
from notif_router.incidents.inputs import Input
from notif_router.incidents.origins import Listing, listings_that_change
from notif_router.incidents.step import step
from notif_router.model.incident import Incident


class Ledger:
    def __init__(self, prefetched: Mapping[str, Incident | None], live: int, now: float) -> None:
        self.live = live
        self.changed: dict[str, Incident] = {}
        # By share of the reserve: how many more live incidents it has than before the turn.
        self.reserve: Counter[str] = Counter()
        self._prefetched = {key: it and mended_for_a_clock_set_back(it, now) for key, it in prefetched.items()}
        self._now = now
        # By incident and episode, since one turn can end an episode and begin the next.
        self._episodes: dict[tuple[str, int], Incident] = {}

    def get(self, key: str) -> Incident | None:
        if incident := self.changed.get(key):
            return incident
        if key not in self._prefetched:
            raise NotPrefetchedError(key)
        return self._prefetched[key]

    def get_live(self, key: str) -> Incident | None:
        incident = self.get(key)
        if incident and incident.is_live:
            return incident
        return None

    def step(self, key: str, input: Input) -> Incident:
        was_live = self.get_live(key) is not None
        incident = step(self.get(key), input, self._now)
        if not incident.is_group:
            self.live += incident.is_live - was_live
        if incident.reserve:
            self.reserve[incident.reserve] += incident.is_live - was_live
        self.put(incident)
        return incident

    def put(self, incident: Incident) -> None:
        self.changed[incident.id] = self._episodes[incident.id, incident.episode] = incident

    def moved_groups(self) -> list[str]:
        """Those whose members have something to follow."""
        groups = [(group, self._prefetched.get(key)) for key, group in self.changed.items() if group.is_group]
        return [group.id for group, before in groups if before is None or progress_of(before) != progress_of(group)]

    def listings(self) -> list[Listing]:
        return [
            it for key, after in self.changed.items() for it in listings_that_change(self._prefetched.get(key), after)
        ]

    def past_episodes(self) -> list[Incident]:
        """Those that a later episode has replaced in this turn."""
        episodes = {(key, it.episode): it for key in self.changed if (it := self._prefetched.get(key))} | self._episodes
        return [it for it in episodes.values() if it.episode != self.changed[it.id].episode]

    def reworded(self) -> set[str]:
        """Those in which a search would find other words than before."""
        return {key for key, it in self.changed.items() if not _reads_alike(self._prefetched.get(key), it)}

    def revisions(self) -> list[Revision]:
        """The episodes that have changed in a way that a channel may need to hear of."""
        revisions = []
        for (key, episode), after in self._episodes.items():
            before = self._prefetched.get(key)
            if before and before.episode != episode:
                before = None
            if not after.group and after.revision > (before.revision if before else 0):
                revisions.append(Revision(before, after))
        return revisions


def _reads_alike(before: Incident | None, after: Incident) -> bool:
    if before is None or before.event is not after.event or after.roster:
        return False
    return (before.state, before.severity, before.group) == (after.state, after.severity, after.group)
