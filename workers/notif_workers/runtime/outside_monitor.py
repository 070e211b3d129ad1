"""Call ROUTER_HEARTBEAT_URL each minute while all is well. Its silence is how people learn that it is not."""

import threading
import time

import redis
import structlog

from notif_router.operations.health.problems import of_a_channel
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.support.bounded_http import BoundedSession, NetworkError
from notif_router.support.environment import Environment

log = structlog.get_logger()

_EVERY = 60
_DEADLINE = 10


class OutsideMonitor:
    def __init__(self, client: redis.Redis, environment: Environment) -> None:
        self._client = client
        self._environment = environment
        self._due = 0.0

    def routing_runs(self) -> None:
        """Called after each turn that went well, so a route worker that is stuck falls silent too."""
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 2
        url = self._environment.current().get("ROUTER_HEARTBEAT_URL")
        if url and not any(
            any(of_a_channel(it, connection.now(self._client))) for it in Records(self._client).channels()
        ):
            self._due = time.monotonic() + _EVERY
            threading.Thread(target=_call, args=(url,), daemon=True).start()


def _call(url: str) -> None:
    try:
        session = BoundedSession(url)
        try:
            status = session.request("GET", url, deadline=_DEADLINE, max_bytes=1024).status
        finally:
            session.close()
    except (NetworkError, ValueError) as error:
        log.warning("heartbeat_failed", cause=str(error) if isinstance(error, NetworkError) else "bad address")
    else:
        if status >= 300:
            log.warning("heartbeat_failed", cause=f"HTTP {status}")
