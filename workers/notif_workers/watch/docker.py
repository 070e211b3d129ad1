"""Follow a container's log by its name, through its restarts and ours, without replaying old lines."""

import hashlib
import re
import subprocess
import threading
import time
from datetime import UTC, datetime

import structlog

from notif_router.sources.logs.events import Place
from notif_router.support.phrases import Phrase
from notif_router.support.text import clip
from notif_workers.watch.lines import Feed, Position, StoppedError, all_lines, pause

log = structlog.get_logger()

_COMPLAINT_HOLDS_FOR = 4
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?Z ")


class DockerFollower:
    def __init__(self, container: str, source: str) -> None:
        self._container = container
        self._position = Position("docker", container, source)
        self._complaint = ""
        self._complained_at = 0.0

    @property
    def why_unreadable(self) -> str | None:
        """A failure is repeated at each try, so an old one has ended."""
        is_recent = time.monotonic() - self._complained_at < _COMPLAINT_HOLDS_FOR
        return clip(self._complaint, 200) if self._complaint and is_recent else None

    def skip_the_past(self) -> None:
        if self._position.load() is None:
            self._position.save(since=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z"), last="")

    def follow(self, feed: Feed) -> None:
        self.skip_the_past()
        while not feed.stopping():
            try:
                self._follow_once(feed)
            except StoppedError:
                return
            except OSError as error:
                self._complain(Phrase("docker cannot be run: {cause}", cause=error.strerror))
            pause(1, feed.stopping)

    def _follow_once(self, feed: Feed) -> None:
        saved = self._position.load() or {}
        since, seen = saved["since"], saved["last"]
        command = ["docker", "logs", "--follow", "--timestamps", "--since", seen or since, self._container]
        last, saved_at = seen, time.monotonic()
        stamp_above, goes_on = "", False
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as docker:
            threading.Thread(target=_end_when_stopping, args=(docker, feed), daemon=True).start()
            for line in all_lines(docker.stdout) if docker.stdout else ():
                if line is None:
                    feed.flush()
                elif not (stamp := _stamp_of(line, stamp_above if goes_on else "")):
                    self._complain(line.decode(errors="replace").strip())
                # `--since` includes the line at that very time.
                elif stamp > seen:
                    name = hashlib.sha256(stamp.encode() * goes_on + line).hexdigest()[:32]
                    feed.take(line, Place(name, last))
                    last, self._complaint = max(last, stamp), ""
                if line:
                    # Docker stamps only what follows a line feed.
                    stamp_above, goes_on = stamp, line.endswith(b"\r")
                if time.monotonic() - saved_at > 1:
                    self._position.save(since=since, last=feed.resume_at(last))
                    saved_at = time.monotonic()
        if docker.returncode > 0 and not (feed.stopping() or self.why_unreadable):
            self._complain(Phrase("docker logs ended with status {status}", status=docker.returncode))
        feed.flush(at_the_end=True)
        self._position.save(since=since, last=last)

    def _complain(self, text: str) -> None:
        # Only Docker's own words are logged: any other text without a timestamp may be the container's.
        if not re.match(r"docker |[Ee]rror|Cannot connect|permission denied|failed to", text):
            return
        if text != self._complaint:
            log.warning("container_unreadable", container=self._container, cause=clip(text, 200))
        self._complaint, self._complained_at = text, time.monotonic()


def _stamp_of(line: bytes, default: str) -> str:
    found = _STAMP.match(line)
    return f"{found[1].decode()}.{(found[2] or b'').decode():0<9}Z" if found else default


def _end_when_stopping(docker: subprocess.Popen[bytes], feed: Feed) -> None:
    while docker.poll() is None:
        if feed.stopping():
            docker.terminate()
        time.sleep(0.2)
