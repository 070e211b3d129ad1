"""What has changed in a source or a job: a deploy, or a version that had not been seen."""

from dataclasses import dataclass

from notif_router.model.said import Said
from notif_router.support.phrases import Phrase

# Two versions run side by side for a while, and that is one change.
_VERSIONS_KEPT = 8


@dataclass(frozen=True)
class Change:
    at: float
    what: Said


@dataclass(frozen=True)
class ChangeLog:
    latest: Change | None = None
    versions: tuple[str, ...] = ()

    def with_change(self, change: Change) -> "ChangeLog":
        if self.latest and self.latest.at > change.at:
            return self
        return ChangeLog(change, self.versions)

    def with_version(self, version: str, change: Change) -> "ChangeLog":
        """The first version that is seen is no change."""
        if version in self.versions:
            return self
        log = self.with_change(change) if self.versions else self
        return ChangeLog(log.latest, (*self.versions, version)[-_VERSIONS_KEPT:])

    def with_release(self, release: str, at: float) -> "ChangeLog":
        return self.with_version(release, Change(at, Phrase("new release {name}", name=release)))


def log_of_source(source: str) -> str:
    """A job's log goes by the job's key."""
    return f"source {source}"
