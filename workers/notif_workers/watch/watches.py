"""Run the watches that the routing file lists, and follow its changes."""

import os
import threading
from pathlib import Path

import structlog

from notif_router.model.finding import Finding
from notif_router.operations.health.watches import trouble_of
from notif_router.routing.schema import Watch
from notif_router.sources.logs.events import LogReader
from notif_router.store import connection
from notif_router.store.routing.source import RoutingSource
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow
from notif_workers.runtime.lifecycle import Stop
from notif_workers.runtime.witness import Witness
from notif_workers.watch.docker import DockerFollower
from notif_workers.watch.file import FileFollower
from notif_workers.watch.lines import Feed

log = structlog.get_logger()

_SECONDS_BEFORE_RESTART = 5
_SECONDS_TO_STOP = 3
_SECONDS_BETWEEN_CHECKS = 0.5


def source_of(watch: Watch) -> str:
    return watch.source or watch.docker or Path(watch.file or "").stem


def follower_for(watch: Watch) -> FileFollower | DockerFollower:
    source = source_of(watch)
    if watch.docker:
        return DockerFollower(watch.docker, source)
    return FileFollower(watch.file or "", source)


class _Running(threading.Thread):
    def __init__(self, watch: Watch) -> None:
        super().__init__(daemon=True)
        self.watch = watch
        self.cancelled = threading.Event()
        self._follower = follower_for(watch)
        self._failure: str | None = None
        self.start()

    @property
    def trouble(self) -> Finding | None:
        cause = self._failure or self._follower.why_unreadable
        return trouble_of(self.watch, cause) if cause else None

    def run(self) -> None:
        source = source_of(self.watch)
        log.info("watching", log=self.watch.docker or self.watch.file, source=source)
        with swallow("following a log") as following:
            try:
                self._follower.skip_the_past()
                self._follower.follow(Feed(LogReader(source, self.watch.patterns), self.cancelled.is_set))
                return
            except OSError:
                log.exception("watch_failed", source=source)
        if following.error is not None:
            log.error("watch_failed", source=source, error=type(following.error).__name__)
        self._failure = Phrase("its watch has failed")
        # `run_listed` starts the watch again once this thread has ended.
        self.cancelled.wait(_SECONDS_BEFORE_RESTART)


def run_listed(stop: Stop) -> None:
    # The programs that write these logs are not run by hand because the watch is.
    os.environ.pop("ROUTER_MODE", None)
    running: list[_Running] = []
    witness, source = Witness("watch"), RoutingSource(connection.connect())
    while running or not stop.requested:
        wanted = () if stop.requested else source.watches()
        for thread in [thread for thread in running if thread.watch not in wanted or not thread.is_alive()]:
            thread.cancelled.set()
            thread.join(_SECONDS_TO_STOP)
            running.remove(thread)
        running += [_Running(watch) for watch in wanted if all(thread.watch != watch for thread in running)]
        witness.tell(filter(None, (thread.trouble for thread in running)))
        stop.sleep(_SECONDS_BETWEEN_CHECKS)
